"""The properties of a session directory: what is announced, passed on and listed."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from partita.kit import Finding, group_by, kept_if
from partita.kit.text import quoted
from partita.problems.routing.floods import threshold
from partita.problems.routing.node_logs import NodeEvent, NodeLog, TableValue
from partita.problems.routing.rules import Results, Rules
from partita.problems.session_directory.run import (
    LONGEST,
    SHORTEST,
    TIMEOUT,
    Run,
    SessionId,
    Version,
    announcement_of,
    read_run,
    session_of,
    within_scope,
)

_MOST_DELETIONS = 3

rule = Rules(read_run)


def _description_in(announcement: NodeEvent) -> str | None:
    """Returns the description that it gives its session, or None for a deletion."""
    return None if announcement.body.deletion else announcement.body.session.description


def _first_copies(events: list[NodeEvent]) -> list[NodeEvent]:
    """Returns the first of these events for each announcement."""
    return [copies[0] for copies in group_by(events, announcement_of).values()]


def _own_announcements(log: NodeLog) -> list[NodeEvent]:
    return _first_copies([event for event in log.sent if event.body.origin == log.node])


def _version_of(run: Run, log: NodeLog, sent: NodeEvent) -> Version | None:
    """Returns the version of its session for which an origin sent this announcement, if any."""
    said = _description_in(sent), sent.body.session.scope
    for version in reversed(run.versions.get(session_of(sent), ())):
        current = version.call.at < sent.at and sent.time <= version.until_s + run.timer_slack_s
        if version.log is log and current and said == (version.description, version.scope):
            return version
    return None


@rule("integrity")
def integrity(run: Run) -> Results:
    """An origin announces what its client last said, under rising numbers. Only routers pass
    announcements on, unchanged, and a node lists only what it has been told."""
    # Both outlast a restart, since a node may keep them on its disk.
    last_announced: dict[SessionId, NodeEvent] = {}
    told_at = defaultdict[int, dict[tuple[SessionId, str], int]](dict)
    for log in run.logs:
        yield from _false_announcements(run, log, last_announced)
        yield from _altered_announcements(run, log)
        yield from _invented_listings(log, told_at[log.node])
    tested = any(log.sent or log.reports for log in run.logs)
    yield kept_if(tested, "nothing was announced or listed")


def _false_announcements(
    run: Run, log: NodeLog, last_announced: dict[SessionId, NodeEvent]
) -> Iterator[Finding]:
    for sent in _own_announcements(log):
        session = session_of(sent)
        last = last_announced.get(session)
        if last and sent.body.number <= last.body.number:
            yield Finding(
                f"{session} was announced with the number {sent.body.number} after "
                f"{last.body.number}. Numbers must rise, across a restart too",
                (last.at, sent.at),
            )
        elif not _version_of(run, log, sent):
            said = "deleted"
            if (description := _description_in(sent)) is not None:
                said = f"{quoted(description)} with scope {sent.body.session.scope}"
            yield Finding(
                f"{session} was announced as {said}, which is not what its client last said of it",
                (sent.at,),
            )
        last_announced[session] = sent


def _altered_announcements(run: Run, log: NodeLog) -> Iterator[Finding]:
    heard_at: dict[bytes, int] = {}
    for heard in log.heard:
        heard_at.setdefault(heard.body.SerializeToString(), heard.at)
    for sent in log.sent:
        if sent.body.origin == log.node:
            continue
        if not run.intact.is_router(log.node):
            why = "as only routers may"
        elif heard_at.get(sent.body.SerializeToString(), inf) > sent.at:
            why = "but had heard none like it. Routers change nothing"
        else:
            continue
        text = f"node {log.node} passed on an announcement of {session_of(sent)}, {why}"
        yield Finding(text, (sent.at,))


def _invented_listings(
    log: NodeLog, told_at: dict[tuple[SessionId, str], int]
) -> Iterator[Finding]:
    """Adds to `told_at` where the node first learnt each description, and checks its listings."""
    for heard in log.heard:
        told_at.setdefault((session_of(heard), heard.body.session.description), heard.at)
    for call in log.calls:
        if call.name == "Announce":
            told = SessionId(log.node, call.body.name), call.body.description
            told_at[told] = min(told_at.get(told, call.at), call.at)
    for report in log.reports:
        session, description = session_of(report), report.body.description
        if description and told_at.get((session, description), inf) > report.at:
            yield Finding(
                f"node {log.node} listed {session} as {quoted(description)}, which it had not "
                "been told",
                (report.at,),
            )


@rule("scope")
def kept_in_scope(run: Run) -> Results:
    """No announcement takes a link that its scope may not cross."""
    for log in run.logs:
        for sent in log.sent:
            link, scope = run.links.get(sent.link), sent.body.session.scope
            if link and scope <= threshold(link):
                yield Finding(
                    f"node {log.node} sent an announcement of {session_of(sent)} on {link}. "
                    f"Its scope is {scope}, and only one above {threshold(link)} may cross there",
                    (sent.at,),
                )
    had = {(version.log.node, version.scope) for version in run.all_versions()}
    had |= {(log.node, heard.body.session.scope) for log in run.logs for heard in log.heard}
    links = run.intact.links
    tested = any(scope <= threshold(link) for node, scope in had for link in links[node].values())
    yield kept_if(tested, "no session came to a link that its scope may not cross")


@rule("period")
def period(run: Run) -> Results:
    """A session is announced at once and then every 200 to 400 s, until it is withdrawn. Its
    deletion is sent at once, and at most three times."""
    by_call = defaultdict[int, list[NodeEvent]](list)
    for log in run.logs:
        for sent in _own_announcements(log):
            if version := _version_of(run, log, sent):
                by_call[version.call.at].append(sent)
    for version in run.all_versions():
        links = run.intact.links[version.log.node].values()
        if any(version.scope > threshold(link) for link in links):
            yield from _wrong_pace(run, version, by_call[version.call.at])
    yield kept_if(any(log.sent for log in run.logs), "no announcement was sent")


def _wrong_pace(run: Run, version: Version, announced: list[NodeEvent]) -> Iterator[Finding]:
    session, call = version.session, version.call
    end_s = min(version.until_s, version.log.punctual_until_s)
    times_s = [*(sent.time for sent in announced), inf]
    if call.time + run.slack_s < min(end_s, times_s[0]):
        thing = "announcement" if version.description else "deletion"
        yield Finding(f"no {thing} of {session} was sent at once on {call.name}", (call.at,))
    if version.description is None:
        for sent in announced[_MOST_DELETIONS:]:
            yield Finding(f"{session} was deleted more than {_MOST_DELETIONS} times", (sent.at,))
        return
    for last, next_s in zip(announced, times_s[1:], strict=True):
        if min(next_s, end_s) - last.time > run.lasts(LONGEST) + run.timer_slack_s:
            yield Finding(
                f"{session} was live, but was not announced again within {LONGEST} protocol "
                "seconds",
                (last.at,),
            )
    for last, sent in pairwise(announced):
        if (gap_s := sent.time - last.time) < run.lasts(SHORTEST) - run.timer_slack_s:
            yield Finding(
                f"{session} was announced again after only {run.in_words(gap_s)}. "
                f"The period is from {SHORTEST} to {LONGEST}",
                (last.at, sent.at),
            )


@rule("expiry")
def expiry(run: Run) -> Results:
    """A node lists a session as its newest announcement describes it, until a deletion comes or
    3,600 s pass without another."""
    for log in run.logs:
        of_others = (heard for heard in _first_copies(log.heard) if heard.body.origin != log.node)
        for session, announcements in group_by(of_others, session_of).items():
            yield from _wrong_entry(run, log, session, announcements)
    yield kept_if(any(log.heard for log in run.logs), "no node heard an announcement")


def _wrong_entry(
    run: Run, log: NodeLog, session: SessionId, announcements: list[NodeEvent]
) -> Iterator[Finding]:
    entry = run.tables[log][session]
    ends_s = [*(heard.time for heard in announcements[1:]), inf]
    highest = -1
    for heard, next_s in zip(announcements, ends_s, strict=True):
        end_s = min(next_s, log.punctual_until_s)
        due_s = heard.time + run.lasts(TIMEOUT)
        if heard.body.number > highest:
            highest = heard.body.number
            since_s, until_s = heard.time + run.slack_s, min(end_s, due_s - run.slack_s)
            if wrong := entry.first_other_than(_description_in(heard), since_s, until_s):
                how = _how_misrecorded(run, heard, wrong)
                yield Finding(f"node {log.node} {how}", (heard.at, *wrong.events))
        # A late copy may start the timer again, so a session may stay for a crossing longer.
        if entry.first_other_than(None, due_s + run.crossing_s + run.timer_slack_s, end_s):
            yield Finding(
                f"node {log.node} still listed {session} {TIMEOUT:,} protocol seconds after the "
                "last announcement that it had heard",
                (heard.at,),
            )


def _how_misrecorded(run: Run, heard: NodeEvent, wrong: TableValue) -> str:
    session, told = session_of(heard), _description_in(heard)
    if told is None:
        return f"still listed {session} after it had heard of its deletion"
    if wrong.value:
        return f"listed {session} as {quoted(wrong.value)}, but had last heard {quoted(told)}"
    if wrong.was_reported_after(heard.at):
        return (
            f"dropped {session} {run.in_words(wrong.since_s - heard.time)} after its last "
            f"announcement, which holds for {TIMEOUT:,}"
        )
    return f"heard an announcement of {session}, and did not list it"


class _Duty(NamedTuple):
    """A node must know of a version of a session for this time."""

    version: Version
    log: NodeLog
    since_s: float
    until_s: float


def _who_must_know(run: Run, version: Version) -> Iterator[tuple[set[int], float, float]]:
    """Yields nodes that must know of it, from when and until when."""
    origin, began_s = version.log.node, version.call.time
    spread_s = 2 * run.crossing_s  # Each node on the way may act late.
    yield {origin}, began_s + run.slack_s, inf
    networks = [run.intact, *(change.network for change in run.changes)]
    times_s = [-inf, *(change.time for change in run.changes), inf]
    for network, (still_s, end_s) in zip(networks, pairwise(times_s), strict=True):
        if not network.consistent or end_s <= began_s:
            continue
        if still_s < began_s:
            sent_s = began_s
        elif version.description:  # After a fault, only the next period brings it.
            sent_s = still_s + run.lasts(LONGEST) + run.slack_s
        else:
            continue
        yield within_scope(network, origin, version.scope), sent_s + spread_s, end_s


def _duties(run: Run) -> Iterator[_Duty]:
    for version in run.all_versions():
        for nodes, since_s, end_s in _who_must_know(run, version):
            end_s = min(end_s, version.until_s, version.log.punctual_until_s)
            for log in run.logs:
                until_s = min(end_s, log.punctual_until_s)
                if log.node in nodes and log.booted_s <= since_s < until_s:
                    yield _Duty(version, log, since_s, until_s)


@rule("listing", at_end=True)
def listing(run: Run) -> Results:
    """Every call returns. On a still network, all nodes within a session's scope know of each call
    within two crossings. After a fault they list every live session within a period more."""
    yield run.unfinished_calls
    for version, log, since_s, until_s in _duties(run):
        session, description = version.session, version.description
        if wrong := run.tables[log][session].first_other_than(description, since_s, until_s):
            how = f"did not list {session}"
            if wrong.value:
                how = f"listed {session} as {quoted(wrong.value)}"
            call = f"announced as {description!r}" if description else "withdrawn"
            yield Finding(
                f"node {log.node} {how}, {run.in_words(wrong.since_s - version.call.time)} after "
                f"it was {call}. The node is within its scope, and the network was still",
                (version.call.at, *wrong.events),
            )
    yield kept_if(any(_duties(run)), "no node was due to list a session")


@rule("message-cost")
def message_cost(run: Run) -> Results:
    """No node sends an announcement twice on one link, or back on the link by which it came."""
    for log in run.logs:
        first_sent: dict[tuple[SessionId, int, str], NodeEvent] = {}
        copies = group_by(log.heard, announcement_of)
        for sent in log.sent:
            session, number, link = session_of(sent), sent.body.number, run.links.get(sent.link)
            came = [heard for heard in copies[session, number] if heard.at < sent.at]
            first = first_sent.setdefault((session, number, sent.link), sent)
            if first is not sent:
                how = f"twice on {link}"
            elif {heard.link for heard in came} == {sent.link}:
                how = f"back on {link}, by which it had come"
                first = came[0]
            else:
                continue
            text = f"node {log.node} sent announcement {number} of {session} {how}"
            yield Finding(text, (first.at, sent.at))
    yield kept_if(any(log.sent for log in run.logs), "no announcement was sent")


PROPERTIES = (integrity, kept_in_scope, period, expiry, listing, message_cost)
