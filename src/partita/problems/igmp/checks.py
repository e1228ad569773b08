"""The properties of IGMP. `hosts` and `routers` hold the rules of each side."""

from collections.abc import Iterator

from partita.kit import Finding, in_loads_too
from partita.problems.igmp import hosts, routers
from partita.problems.igmp.run import Run, named, read_run
from partita.problems.routing.rules import Rules, evidence

rule = Rules(read_run)


@evidence("no message was sent")
def _any_message(run: Run) -> bool:
    return any(log.sent for log in run.logs)


@rule("integrity", _any_message)
def integrity(run: Run) -> Iterator[Finding]:
    """Hosts and routers each send only their own messages, those of the run's version, and to the
    whole link. A host speaks only of groups that its client has joined or left."""
    yield from routers.malformed_messages(run)
    yield from hosts.false_messages(run)


@evidence("no host stayed in a group")
def _any_member(run: Run) -> bool:
    """Returns True if a host was in a group for long enough that routers had to list it."""
    return any(
        each.join.time + 3 * run.slack_s < min(each.left_s, log.punctual_until_s)
        for log in run.hosts
        for each in hosts.memberships(log)
    )


@rule("reporting", _any_member, at_end=True)
def reporting(run: Run) -> Iterator[Finding]:
    """Every call returns. A host reports at once on joining, and answers each Query in time unless
    another member does."""
    if run.unfinished_calls:
        yield run.unfinished_calls
    yield from hosts.missing_reports(run)


@evidence("no host sent a Report")
def _any_report_sent(run: Run) -> bool:
    return any(named(log.sent, "Report") for log in run.hosts)


@rule("suppression", _any_report_sent, from_boot=True)
def suppression(run: Run) -> Iterator[Finding]:
    """A host sends at most three Reports on joining and one for a Query, after a random delay, and
    not if it has heard another member's."""
    return hosts.needless_reports(run)


@evidence("no router was due to send a Query")
def _any_query(run: Run) -> bool:
    return any(interface.sent for interface in run.interfaces)


@rule("querier", _any_query, from_boot=True)
def querier(run: Run) -> Iterator[Finding]:
    """A router sends general queries at the RFC's intervals from its boot on, but none until a
    lower id on the link has been silent for 255 s."""
    yield from routers.needless_queries(run)
    yield from routers.missing_queries(run)


@evidence("no host left a group in version 2")
def _any_leave(run: Run) -> bool:
    left = (each.leave for log in run.hosts for each in hosts.memberships(log))
    return run.version == 2 and any(left)


@rule("leave", _any_leave)
def leave(run: Run) -> Iterator[Finding]:
    """In version 2, the last host to report says when it leaves. The querier, and no other router,
    then sends up to two group queries."""
    yield from hosts.missing_leaves(run)
    yield from routers.wrong_group_queries(run)


@evidence("no router heard a Report")
def _any_report_heard(run: Run) -> bool:
    return any(
        report.time + run.slack_s < interface.log.punctual_until_s
        for interface in run.interfaces
        for report in named(interface.heard, "Report")
    )


@rule("expiry", _any_report_heard)
def expiry(run: Run) -> Iterator[Finding]:
    """A router lists a group on a link from a Report there until its timer runs out, and at no
    other time."""
    return routers.wrong_tables(run)


@evidence("no router had a member on its links")
def _any_member_heard(run: Run) -> bool:
    return _any_member.is_in(run) and _any_report_heard.is_in(run)


@in_loads_too
@rule("membership", _any_member_heard)
def membership(run: Run) -> Iterator[Finding]:
    """Every router lists the groups of the hosts on its links, except around a takeover or a
    check."""
    return routers.lost_members(run)


PROPERTIES = (integrity, reporting, suppression, querier, leave, expiry, membership)
