"""Finds where a router failed to ask, asked when it must not, or listed the wrong groups."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from partita.kit import Finding, in_order
from partita.kit.text import quoted
from partita.problems.igmp.hosts import memberships
from partita.problems.igmp.run import (
    CHECK,
    GENERAL,
    LAST_MEMBER,
    MEMBERSHIP,
    OTHER_QUERIER,
    QUERY,
    RESPONSE,
    ROBUSTNESS,
    STARTUP,
    Interface,
    Run,
    named,
)
from partita.problems.routing.node_logs import NodeEvent, TableEntry


def _table(interface: Interface) -> defaultdict[int, TableEntry]:
    """Returns what the router listed on this link, by group."""
    entries = defaultdict[int, TableEntry](TableEntry)
    for report in interface.log.reports:
        if report.body.link == interface.link.name:
            entries[report.body.group].set(report, report.body.listed)
    return entries


def _silenced_by(run: Run, interface: Interface, time_s: float) -> NodeEvent | None:
    """Returns the Query by which it is surely not the querier at that time, if any.

    One that comes while it asks after a group's last member need not count.
    """
    since_s = time_s - run.lasts(OTHER_QUERIER)
    leaves = named(interface.heard, "LeaveGroup")
    queries: list[NodeEvent] = named(interface.lower_queries, "Query", GENERAL)
    for query in queries[::-1]:
        if since_s + run.slack_s < query.time < time_s - run.timer_slack_s and not any(
            0 <= query.time - leave.time <= run.lasts(CHECK) + run.timer_slack_s for leave in leaves
        ):
            return query
    return None


def _is_surely_querier(run: Run, interface: Interface, time_s: float) -> bool:
    """Returns True if no lower id can have silenced it at that time."""
    since_s = time_s - run.lasts(OTHER_QUERIER) - run.timer_slack_s
    if since_s < run.known_s:  # It may have heard a lower id before the load began.
        return interface.log.node == min(run.network.routers_on(interface.link))
    return not any(
        since_s <= query.time <= time_s + run.slack_s for query in interface.lower_queries
    )


def malformed_messages(run: Run) -> Iterator[Finding]:
    """Finds a message that was not for the whole link, or that a router may not send so."""
    for log in (*run.hosts, *run.routers):
        for event in log.sent:
            link = run.links.get(event.link)
            cut_short_by_crash = event is log.sent[-1] and log.crashed_s < inf
            if link and len(event.receivers) < len(link.members) - 1 and not cut_short_by_crash:
                yield Finding(
                    f"node {log.node} sent a {event.name} to node {event.receivers[0]} alone. "
                    f"Send it on {link}, so that all there hear it",
                    (event.at,),
                )
    for log in run.routers:
        who = f"router {log.node}"
        for event in log.sent:
            if event.name != "Query":
                yield Finding(f"{who} sent a {event.name}, as only hosts do", (event.at,))
                continue
            group, wait = event.body.group, event.body.max_response
            right = LAST_MEMBER if group else RESPONSE
            if run.version == 1:
                right = 0
            if group and run.version == 1:
                yield Finding(f"{who} sent a group query, which version 1 lacks", (event.at,))
            elif wait != right:
                kind = f"version {run.version}'s {'group' if group else 'general'} query"
                text = f"{who} sent a max_response of {wait}, but {kind} has {right}"
                yield Finding(text, (event.at,))
        for event in log.reports:
            if not (link := run.links.get(event.body.link)) or log.node not in link.members:
                text = f"{who} reported a Listing for {quoted(event.body.link)}, no link of its own"
                yield Finding(text, (event.at,))


def needless_queries(run: Run) -> Iterator[Finding]:
    """Finds a general query that came too soon after the last, or from a silenced router."""
    for interface in run.interfaces:
        last: NodeEvent | None = None
        starting_up = False
        for query in named(interface.sent, "Query", GENERAL):
            gap_s = query.time - last.time if last else inf
            interval = int(STARTUP) if starting_up else QUERY
            if lower := _silenced_by(run, interface, query.time):
                yield Finding(
                    f"{interface} sent a general query on {interface.link} only "
                    f"{run.in_words(query.time - lower.time)} after it had heard one from router "
                    f"{lower.sender}. A lower id silences it for {OTHER_QUERIER}",
                    (lower.at, query.at),
                )
            elif last and gap_s < run.lasts(interval) - run.timer_slack_s:
                yield Finding(
                    f"{interface} sent general queries on {interface.link} only "
                    f"{run.in_words(gap_s)} apart. The interval is {QUERY}, and {STARTUP} between "
                    "a querier's first two",
                    (last.at, query.at),
                )
            last = query
            starting_up = gap_s > run.lasts(OTHER_QUERIER) - run.slack_s


def missing_queries(run: Run) -> Iterator[Finding]:
    """Finds a general query that was due and not sent."""
    for interface in run.interfaces:
        due_s, end_s = interface.log.booted_s, interface.log.punctual_until_s
        cause: NodeEvent | None = None
        lower = {query.at for query in interface.lower_queries}
        for event in in_order(named(interface.sent, "Query", GENERAL), interface.lower_queries):
            if event.time > due_s + run.timer_slack_s:
                end_s = min(end_s, event.time)
                break
            wait_s = run.lasts(OTHER_QUERIER if event.at in lower else QUERY)
            if event.time + wait_s > due_s:
                due_s, cause = event.time + wait_s, event
        if due_s + run.timer_slack_s >= end_s:
            continue
        if not cause:
            why = "when it started, though every router starts as the querier"
        elif cause.at in lower:
            why = f"when router {cause.sender} had been silent for {OTHER_QUERIER} protocol seconds"
        else:
            why = f"{QUERY} protocol seconds after its last, though it had heard no lower id since"
        yield Finding(
            f"{interface} did not send a general query on {interface.link} {why}",
            (cause.at,) if cause else (),
        )


def _leaves_to_check(run: Run, interface: Interface, group: int) -> Iterator[NodeEvent]:
    """Yields the LeaveGroups on which it surely has to ask: the first after a Report that holds."""
    if run.version != 2:
        return
    report = None
    for event in interface.heard:
        if event.body.group != group:
            continue
        if event.name == "Report":
            report = event
            continue
        holds = report and event.time < report.time + run.lasts(MEMBERSHIP) - run.timer_slack_s
        if holds and event.name == "LeaveGroup" and _is_surely_querier(run, interface, event.time):
            yield event
        report = None


def wrong_group_queries(run: Run) -> Iterator[Finding]:
    """Finds a group query that no LeaveGroup called for, or that one did and was not sent."""
    for interface in run.interfaces:
        groups = {event.body.group for event in (*interface.heard, *interface.sent)}
        for group in sorted(groups - {GENERAL}):
            yield from _needless_group_queries(run, interface, group)
            yield from _missing_group_queries(run, interface, group)


def _needless_group_queries(run: Run, interface: Interface, group: int) -> Iterator[Finding]:
    # A LeaveGroup is listed once for each query that it allows.
    causes = [
        each for each in named(interface.heard, "LeaveGroup", group) for _ in range(ROBUSTNESS)
    ]
    for query in named(interface.sent, "Query", group):
        since_s = query.time - run.lasts(LAST_MEMBER) - run.timer_slack_s
        causes = [leave for leave in causes if leave.time >= since_s]
        if not causes or causes[0].at > query.at:
            yield Finding(
                f"{interface} sent a query for group {group} on {interface.link} that no "
                f"LeaveGroup called for. One gets {ROBUSTNESS}, {LAST_MEMBER} protocol second "
                "apart",
                (query.at,),
            )
        elif all(_silenced_by(run, interface, leave.time) for leave in causes):
            yield Finding(
                f"{interface} answered a LeaveGroup with a query on {interface.link}, where it is "
                "not the querier",
                (causes[0].at, query.at),
            )
        del causes[:1]


def _missing_group_queries(run: Run, interface: Interface, group: int) -> Iterator[Finding]:
    queries = named(interface.sent, "Query", group)
    reports = named(interface.heard, "Report", group)
    for leave in _leaves_to_check(run, interface, group):
        later = [query for query in queries if query.at > leave.at]
        answered_s = [report.time for report in reports if report.at > leave.at]
        until_s = min([interface.log.punctual_until_s, *answered_s])
        again_s = leave.time + run.lasts(LAST_MEMBER)
        for when, due_s, slack_s, candidates in [
            ("at once", leave.time, run.slack_s, later),
            (f"again {LAST_MEMBER} protocol second later", again_s, run.timer_slack_s, later[1:]),
        ]:
            latest_s = due_s + slack_s
            sent = any(due_s - run.slack_s <= query.time <= latest_s for query in candidates)
            if latest_s < until_s and not sent:
                yield Finding(
                    f"{interface}, the querier on {interface.link}, heard host {leave.sender} "
                    f"leave group {group}, and did not send a group query {when}",
                    (leave.at,),
                )


class _Expiry(NamedTuple):
    """When a group is dropped, if no other Report comes."""

    soonest_s: float
    latest_s: float
    cause: NodeEvent
    """What sets the latest."""


def _expiry(run: Run, interface: Interface, report: NodeEvent, checked: set[int]) -> _Expiry:
    """Returns when a Report runs out. `checked` has the positions of `_leaves_to_check`."""
    cause = report
    soonest_s = latest_s = report.time + run.lasts(MEMBERSHIP)
    after_report = bisect_right(interface.heard, report.at, key=lambda event: event.at)
    for event in interface.heard[after_report:]:
        if event.time > latest_s:
            break
        if event.body.group != report.body.group or event.name == "Report":
            continue
        end_s = event.time + run.lasts(CHECK)
        silenced = _silenced_by(run, interface, event.time)
        if event.name == "Query" or not silenced:
            soonest_s = min(soonest_s, end_s)
        surely_shortens = silenced if event.name == "Query" else event.at in checked
        if end_s < latest_s and surely_shortens:
            latest_s, cause = end_s, event
        elif event.name == "LeaveGroup" and not silenced and cause is report:
            latest_s = max(latest_s, end_s)  # A check may outlast the Report.
    return _Expiry(soonest_s, latest_s, cause)


def wrong_tables(run: Run) -> Iterator[Finding]:
    """Finds a group that was listed without a Report that holds, or not listed with one."""
    for interface in run.interfaces:
        entries = _table(interface)
        reported = {report.body.group for report in named(interface.heard, "Report")}
        for group in sorted(reported.union(entries)):
            yield from _wrong_entry(run, interface, group, entries[group])


def _wrong_entry(
    run: Run, interface: Interface, group: int, entry: TableEntry
) -> Iterator[Finding]:
    what = f"group {group} on {interface.link}"
    end_s = interface.log.punctual_until_s
    reports = named(interface.heard, "Report", group)
    checked = {leave.at for leave in _leaves_to_check(run, interface, group)}
    times_s = [*(report.time for report in reports), inf]
    if wrong := entry.first_other_than(None, -inf, times_s[0]):
        yield Finding(f"{interface} listed {what} before it heard a Report there", wrong.events)
    for report, next_s in zip(reports, times_s[1:], strict=True):
        soonest_s, latest_s, cause = _expiry(run, interface, report, checked)
        since_s, until_s = report.time + run.slack_s, min(soonest_s - run.slack_s, end_s)
        if wrong := entry.first_other_than(True, since_s, until_s):
            how = f"did not list {what} when it heard host {report.sender}'s Report"
            if wrong.was_reported_after(report.at):
                how = (
                    f"dropped {what} {run.in_words(soonest_s - wrong.since_s)} too soon. "
                    f"A Report holds for {MEMBERSHIP}, or for {CHECK} after a group query"
                )
            yield Finding(f"{interface} {how}", (report.at, *wrong.events))
        if entry.first_other_than(None, latest_s + run.timer_slack_s, min(next_s, end_s)):
            after = f"{CHECK} protocol seconds after the first unanswered {cause.name}"
            if cause is report:
                after = f"{MEMBERSHIP} protocol seconds after the last Report"
            yield Finding(f"{interface} still listed {what}, {after}", (cause.at,))


def _outran_the_answer(run: Run, interface: Interface, group: int, dropped_s: float) -> bool:
    """Returns True if a check ended just before a member's timely answer was dealt with."""
    reports = named(interface.heard, "Report", group)
    came_s = next((each.time for each in reports if each.time >= dropped_s - run.slack_s), inf)
    if came_s == inf and dropped_s + 4 * run.slack_s > interface.log.punctual_until_s:
        came_s = dropped_s  # The run ended first.
    answer_s = run.lasts(LAST_MEMBER) + 6 * run.slack_s
    return any(
        run.lasts(CHECK) - run.slack_s <= dropped_s - event.time and came_s - event.time <= answer_s
        for event in interface.heard
        if event.body.group == group and event.name != "Report"
    )


def lost_members(run: Run) -> Iterator[Finding]:
    """Finds a host's group that a router on its link did not list.

    After a querier's crash, the RFC's timers may drop a group just before the next one asks.
    """
    takeover_s = run.lasts(OTHER_QUERIER + RESPONSE) + 8 * run.slack_s
    members = [(log, membership) for log in run.hosts for membership in memberships(log)]
    for interface in run.interfaces:
        entries = _table(interface)
        crashes = [log.crashed_s for log in run.routers if log.node in interface.link.members]
        for log, membership in members:
            if log.node not in interface.link.members:
                continue
            since_s = max(membership.join.time, interface.log.booted_s) + 3 * run.slack_s
            if interface.log.booted_s:  # Its own first Query has to be answered.
                since_s = max(
                    since_s, interface.log.booted_s + run.lasts(RESPONSE) + 6 * run.slack_s
                )
            until_s = min(membership.left_s, log.crashed_s, interface.log.punctual_until_s)
            for held in entries[membership.group].during(since_s, until_s):
                time_s = held.since_s
                if held.value or any(0 <= time_s - each <= takeover_s for each in crashes):
                    continue
                if not _outran_the_answer(run, interface, membership.group, time_s):
                    yield Finding(
                        f"{interface} did not list group {membership.group} on {interface.link}, "
                        f"though host {log.node} had been a member for "
                        f"{run.in_words(time_s - membership.join.time)}",
                        (membership.join.at, *held.events),
                    )
