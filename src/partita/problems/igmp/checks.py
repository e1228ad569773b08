"""The properties of IGMP. `hosts` and `routers` hold the rules of each side."""

from partita.kit import in_loads_too, kept_if
from partita.problems.igmp import hosts, routers
from partita.problems.igmp.run import Run, named, read_run
from partita.problems.routing.rules import Results, Rules

rule = Rules(read_run)


@rule("integrity")
def integrity(run: Run) -> Results:
    """Hosts and routers each send only their own messages, those of the run's version, and to the
    whole link. A host speaks only of groups that its client has joined or left."""
    yield from routers.malformed_messages(run)
    yield from hosts.false_messages(run)
    yield kept_if(any(log.sent for log in run.logs), "no message was sent")


def _any_member(run: Run) -> bool:
    """Returns True if a host was in a group for long enough that routers had to list it."""
    return any(
        each.join.time + 3 * run.slack_s < min(each.left_s, log.punctual_until_s)
        for log in run.hosts
        for each in hosts.memberships(log)
    )


@rule("reporting", at_end=True)
def reporting(run: Run) -> Results:
    """Every call returns. A host reports at once on joining, and answers each Query in time unless
    another member does."""
    yield run.unfinished_calls
    yield from hosts.missing_reports(run)
    yield kept_if(_any_member(run), "no host stayed in a group")


@rule("suppression", from_boot=True)
def suppression(run: Run) -> Results:
    """A host sends at most three Reports on joining and one for a Query, after a random delay, and
    not if it has heard another member's."""
    yield from hosts.needless_reports(run)
    yield kept_if(any(named(log.sent, "Report") for log in run.hosts), "no host sent a Report")


@rule("querier", from_boot=True)
def querier(run: Run) -> Results:
    """A router sends general queries at the RFC's intervals from its boot on, but none until a
    lower id on the link has been silent for 255 s."""
    yield from routers.needless_queries(run)
    yield from routers.missing_queries(run)
    yield kept_if(any(each.sent for each in run.interfaces), "no router was due to send a Query")


@rule("leave")
def leave(run: Run) -> Results:
    """In version 2, the last host to report says when it leaves. The querier, and no other router,
    then sends up to two group queries."""
    yield from hosts.missing_leaves(run)
    yield from routers.wrong_group_queries(run)
    left = any(each.leave for log in run.hosts for each in hosts.memberships(log))
    yield kept_if(run.version == 2 and left, "no host left a group in version 2")


def _any_report_heard(run: Run) -> bool:
    return any(
        report.time + run.slack_s < interface.log.punctual_until_s
        for interface in run.interfaces
        for report in named(interface.heard, "Report")
    )


@rule("expiry")
def expiry(run: Run) -> Results:
    """A router lists a group on a link from a Report there until its timer runs out, and at no
    other time."""
    yield from routers.wrong_tables(run)
    yield kept_if(_any_report_heard(run), "no router heard a Report")


@in_loads_too
@rule("membership")
def membership(run: Run) -> Results:
    """Every router lists the groups of the hosts on its links, except around a takeover or a
    check."""
    yield from routers.lost_members(run)
    tested = _any_member(run) and _any_report_heard(run)
    yield kept_if(tested, "no router had a member on its links")


PROPERTIES = (integrity, reporting, suppression, querier, leave, expiry, membership)
