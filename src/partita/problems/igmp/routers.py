"""When a router must ask, and what it must list."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from math import inf

from partita.kit import Finding
from partita.kit.topology import HOST
from partita.problems.igmp.hosts import stays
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
    Port,
    Run,
    only,
)
from partita.problems.routing.lives import Act, Entry


def table(port: Port) -> defaultdict[int, Entry]:
    entries = defaultdict[int, Entry](Entry)
    for report in port.life.reports:
        if report.body.link == port.link.name:
            entries[report.body.group].set(report, report.body.listed)
    return entries


def _silenced_by(run: Run, port: Port, time_s: float) -> Act | None:
    """The Query by which it is surely not the querier. One that comes while it asks after a
    group's last member need not count."""
    since_s, leaves = time_s - run.lasts(OTHER_QUERIER), only(port.heard, "LeaveGroup")
    lower: list[Act] = only(port.lower, "Query", GENERAL)
    for query in lower[::-1]:
        if since_s + run.slack_s < query.time < time_s - run.timer_slack_s and not any(
            0 <= query.time - leave.time <= run.lasts(CHECK) + run.timer_slack_s for leave in leaves
        ):
            return query
    return None


def _is_querier(run: Run, port: Port, time_s: float) -> bool:
    """Beyond doubt."""
    since_s = time_s - run.lasts(OTHER_QUERIER) - run.timer_slack_s
    if since_s < run.known_s:  # It may have heard a lower id before the load began.
        return port.life.node == min(n for n in port.link.members if run.roles[n] != HOST)
    return not any(since_s <= query.time <= time_s + run.slack_s for query in port.lower)


def misfits(run: Run) -> Iterator[Finding]:
    for life in (*run.hosts, *run.routers):
        for act in life.sent:
            link = run.links.get(act.link)
            torn = act is life.sent[-1] and life.ended_s < inf
            if link and len(act.others) < len(link.members) - 1 and not torn:
                yield Finding(
                    f"node {life.node} sent a {act.name} to node {act.others[0]} alone. Send it "
                    f"on {link}, so that all there hear it",
                    (act.at,),
                )
    for life in run.routers:
        who = f"router {life.node}"
        for act in life.sent:
            if act.name != "Query":
                yield Finding(f"{who} sent a {act.name}, as only hosts do", (act.at,))
                continue
            group, wait = act.body.group, act.body.max_response
            right = 0 if run.version == 1 else LAST_MEMBER if group else RESPONSE
            if group and run.version == 1:
                yield Finding(f"{who} sent a group query, which version 1 lacks", (act.at,))
            elif wait != right:
                kind = f"version {run.version}'s {'group' if group else 'general'} query"
                words = f"{who} sent a max_response of {wait}, but {kind} has {right}"
                yield Finding(words, (act.at,))
        for act in life.reports:
            if not (link := run.links.get(act.body.link)) or life.node not in link.members:
                words = f"{who} reported a Listing for {act.body.link[:40]!r}, no link of its own"
                yield Finding(words, (act.at,))


def needless_queries(run: Run) -> Iterator[Finding]:
    for port in run.ports:
        last, opened = None, False
        for query in only(port.sent, "Query", GENERAL):
            gap_s = query.time - last.time if last else inf
            if lower := _silenced_by(run, port, query.time):
                yield Finding(
                    f"{port} sent a general query on {port.link} only "
                    f"{run.say(query.time - lower.time)} after it had heard one from router "
                    f"{lower.others[0]}. A lower id silences it for {OTHER_QUERIER}",
                    (lower.at, query.at),
                )
            elif last and gap_s < run.lasts(int(STARTUP) if opened else QUERY) - run.timer_slack_s:
                yield Finding(
                    f"{port} sent general queries on {port.link} only {run.say(gap_s)} apart. "
                    f"The interval is {QUERY}, and {STARTUP} between a querier's first two",
                    (last.at, query.at),
                )
            last, opened = query, gap_s > run.lasts(OTHER_QUERIER) - run.slack_s


def missing_queries(run: Run) -> Iterator[Finding]:
    for port in run.ports:
        due_s, cause, end_s = port.life.born_s, None, port.life.punctual_s
        lower = {query.at for query in port.lower}
        for act in sorted([*only(port.sent, "Query", GENERAL), *port.lower]):
            if act.time > due_s + run.timer_slack_s:
                end_s = min(end_s, act.time)
                break
            wait_s = run.lasts(OTHER_QUERIER if act.at in lower else QUERY)
            if act.time + wait_s > due_s:
                due_s, cause = act.time + wait_s, act
        if due_s + run.timer_slack_s >= end_s:
            continue
        if not cause:
            why = "when it started, though every router starts as the querier"
        elif cause.at in lower:
            why = f"when router {cause.others[0]} had been silent for {OTHER_QUERIER} protocol "
            why += "seconds"
        else:
            why = f"{QUERY} protocol seconds after its last, though it had heard no lower id since"
        yield Finding(
            f"{port} did not send a general query on {port.link} {why}",
            (cause.at,) if cause else (),
        )


def _checks(run: Run, port: Port, group: int) -> Iterator[Act]:
    """The LeaveGroups on which it surely has to ask: the first after a Report that still holds."""
    report = None
    for act in port.heard if run.version == 2 else ():
        if act.body.group != group:
            continue
        if act.name == "Report":
            report = act
            continue
        holds = report and act.time < report.time + run.lasts(MEMBERSHIP) - run.timer_slack_s
        if holds and act.name == "LeaveGroup" and _is_querier(run, port, act.time):
            yield act
        report = None


def last_members(run: Run) -> Iterator[Finding]:
    interval_s = run.lasts(LAST_MEMBER)
    for port in run.ports:
        for group in sorted({act.body.group for act in (*port.heard, *port.sent)} - {GENERAL}):
            asked, leaves = only(port.sent, "Query", group), only(port.heard, "LeaveGroup", group)
            causes = sorted(leaves * ROBUSTNESS)
            for query in asked:
                since_s = query.time - interval_s - run.timer_slack_s
                causes = [leave for leave in causes if leave.time >= since_s]
                if not causes or causes[0].at > query.at:
                    yield Finding(
                        f"{port} sent a query for group {group} on {port.link} that no LeaveGroup "
                        f"called for. One gets {ROBUSTNESS}, {LAST_MEMBER} protocol second apart",
                        (query.at,),
                    )
                elif all(_silenced_by(run, port, leave.time) for leave in causes):
                    yield Finding(
                        f"{port} answered a LeaveGroup with a query on {port.link}, where it is "
                        "not the querier",
                        (causes[0].at, query.at),
                    )
                del causes[:1]
            for leave in _checks(run, port, group):
                later = [query for query in asked if query.at > leave.at]
                ends = [r.time for r in only(port.heard, "Report", group) if r.at > leave.at]
                for index, due_s in enumerate((leave.time, leave.time + interval_s)):
                    latest_s = due_s + (run.timer_slack_s if index else run.slack_s)
                    if latest_s < min([port.life.punctual_s, *ends]) and not any(
                        due_s - run.slack_s <= query.time <= latest_s for query in later[index:]
                    ):
                        when = ("at once", f"again {LAST_MEMBER} protocol second later")[index]
                        yield Finding(
                            f"{port}, the querier on {port.link}, heard host {leave.others[0]} "
                            f"leave group {group}, and did not send a group query {when}",
                            (leave.at,),
                        )


def _expiry(run: Run, port: Port, report: Act, checks: set[int]) -> tuple[float, float, Act]:
    """If no other Report comes: the soonest and the latest that the group is dropped, and what sets
    the latest."""
    group, cause = report.body.group, report
    soonest_s = latest_s = report.time + run.lasts(MEMBERSHIP)
    for act in port.heard[bisect_right(port.heard, report.at, key=lambda act: act.at) :]:
        if act.time > latest_s:
            break
        if act.body.group == group and act.name != "Report":
            end_s, silenced = act.time + run.lasts(CHECK), _silenced_by(run, port, act.time)
            if act.name == "Query" or not silenced:
                soonest_s = min(soonest_s, end_s)
            if end_s < latest_s and (silenced if act.name == "Query" else act.at in checks):
                latest_s, cause = end_s, act
            elif act.name == "LeaveGroup" and not silenced and cause is report:
                latest_s = max(latest_s, end_s)  # A check may outlast the Report.
    return soonest_s, latest_s, cause


def wrong_tables(run: Run) -> Iterator[Finding]:
    for port in run.ports:
        entries, end_s = table(port), port.life.punctual_s
        for group in sorted({*entries, *(r.body.group for r in only(port.heard, "Report"))}):
            entry, what = entries[group], f"group {group} on {port.link}"
            reports = only(port.heard, "Report", group)
            checks = {leave.at for leave in _checks(run, port, group)}
            times = [*(report.time for report in reports), inf]
            if wrong := entry.unlike(None, -inf, times[0]):
                yield Finding(f"{port} listed {what} before it heard a Report there", wrong[1])
            for report, next_s in zip(reports, times[1:], strict=True):
                soonest_s, latest_s, cause = _expiry(run, port, report, checks)
                since_s, host = report.time + run.slack_s, report.others[0]
                if wrong := entry.unlike(True, since_s, min(soonest_s - run.slack_s, end_s)):
                    how = f"did not list {what} when it heard host {host}'s Report"
                    if wrong[1] and wrong[1][0] > report.at:
                        how = (
                            f"dropped {what} {run.say(soonest_s - wrong[0])} too soon. A Report "
                            f"holds for {MEMBERSHIP}, or for {CHECK} after a group query"
                        )
                    yield Finding(f"{port} {how}", (report.at, *wrong[1]))
                if entry.unlike(None, latest_s + run.timer_slack_s, min(next_s, end_s)):
                    after = f"{CHECK} protocol seconds after the first unanswered {cause.name}"
                    if cause is report:
                        after = f"{MEMBERSHIP} protocol seconds after the last Report"
                    yield Finding(f"{port} still listed {what}, {after}", (cause.at,))


def _outran_the_answer(run: Run, port: Port, group: int, dropped_s: float) -> bool:
    """Returns True if a check ended just before a member's timely answer was dealt with."""
    reports = only(port.heard, "Report", group)
    came_s = next((each.time for each in reports if each.time >= dropped_s - run.slack_s), inf)
    if came_s == inf and dropped_s + 4 * run.slack_s > port.life.punctual_s:
        came_s = dropped_s  # The run ended first.
    answer_s = run.lasts(LAST_MEMBER) + 6 * run.slack_s
    return any(
        run.lasts(CHECK) - run.slack_s <= dropped_s - act.time and came_s - act.time <= answer_s
        for act in port.heard
        if act.body.group == group and act.name != "Report"
    )


def lost_members(run: Run) -> Iterator[Finding]:
    """After a querier's crash, the RFC's timers may drop a group just before the next one asks."""
    takeover_s = run.lasts(OTHER_QUERIER + RESPONSE) + 8 * run.slack_s
    members = [(life, stay) for life in run.hosts for stay in stays(life)]
    for port in run.ports:
        entries = table(port)
        crashes = [life.ended_s for life in run.routers if life.node in port.link.members]
        for life, stay in members:
            if life.node not in port.link.members:
                continue
            since_s = max(stay.join.time, port.life.born_s) + 3 * run.slack_s
            if port.life.born_s:  # Its own first Query has to be answered.
                since_s = max(since_s, port.life.born_s + run.lasts(RESPONSE) + 6 * run.slack_s)
            until_s = min(stay.left_s, life.ended_s, port.life.punctual_s)
            for time_s, at, listed in entries[stay.group].during(since_s, until_s):
                if listed or any(0 <= time_s - each <= takeover_s for each in crashes):
                    continue
                if not _outran_the_answer(run, port, stay.group, time_s):
                    yield Finding(
                        f"{port} did not list group {stay.group} on {port.link}, though host "
                        f"{life.node} had been a member for {run.say(time_s - stay.join.time)}",
                        (stay.join.at, *filter(None, [at])),
                    )


def any_message(run: Run) -> bool:
    return any(life.sent for life in (*run.hosts, *run.routers))


def any_query(run: Run) -> bool:
    return any(port.sent for port in run.ports)


def any_report_heard(run: Run) -> bool:
    return any(
        report.time + run.slack_s < port.life.punctual_s
        for port in run.ports
        for report in only(port.heard, "Report")
    )
