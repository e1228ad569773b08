"""When a host must speak, and when it must not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import inf
from typing import NamedTuple

from partita.kit import Finding
from partita.problems.igmp.run import GENERAL, RESPONSE, UNSOLICITED, Run, only
from partita.problems.routing.lives import Act, Life

_UNSOLICITED_REPORTS = 3
_ALIKE, _ALIKE_ROUNDS = 0.1, 6
"""Two random delays are that close in one round of fifty."""


class Stay(NamedTuple):
    """A host's time in a group."""

    group: int
    join: Act
    leave: Act | None = None

    @property
    def left_s(self) -> float:
        return self.leave.time if self.leave else inf


def stays(life: Life) -> list[Stay]:
    over, present = [], dict[int, Stay]()
    for call in life.calls:
        group = call.body.group
        if call.name == "Join":
            present.setdefault(group, Stay(group, call))
        elif stay := present.pop(group, None):
            over.append(stay._replace(leave=call))
    return [*over, *present.values()]


def _punctual(life: Life) -> list[Act]:
    """What it sent before any pause, after which its calls are served late."""
    return [act for act in life.sent if act.time <= life.punctual_s]


def _queries(run: Run, life: Life, group: int) -> Iterator[tuple[Act, float]]:
    """Those that ask about the group, each with the time by which it must be answered."""
    for query in only(life.heard, "Query"):
        if query.body.group in (GENERAL, group):
            wait_s = run.lasts(query.body.max_response or RESPONSE)
            yield query, query.time + wait_s + run.timer_slack_s


def silences(run: Run) -> Iterator[Finding]:
    if run.stuck:
        yield run.stuck
    for life in run.hosts:
        for stay in stays(life):
            group, join, until_s = stay.group, stay.join, min(stay.left_s, life.punctual_s)
            own, due_s = only(life.sent, "Report", group), join.time + run.slack_s
            if due_s < until_s and not any(join.at < r.at and r.time <= due_s for r in own):
                yield Finding(
                    f"host {life.node} joined group {group}, and did not send a Report at once",
                    (join.at,),
                )
            reports = [*own, *only(life.heard, "Report", group)]
            for query, due_s in _queries(run, life, group):
                owes = query.time > join.time + run.slack_s and due_s < until_s
                if owes and not any(query.time <= r.time <= due_s for r in reports):
                    yield Finding(
                        f"host {life.node} is in group {group} and heard router "
                        f"{query.others[0]}'s Query, but neither sent nor heard a Report in the "
                        f"{query.body.max_response or RESPONSE} protocol seconds that it allowed",
                        (query.at,),
                    )


def _purposes(run: Run, life: Life, group: int) -> Iterator[tuple[Act, Act | Finding | None]]:
    """Each Report, with the Query that it answers, or why it is needless. None is unsolicited."""
    queries, others = list(_queries(run, life, group)), only(life.heard, "Report", group)
    joins = [*only(life.calls, "Join", group)] * _UNSOLICITED_REPORTS
    repeats_s = run.lasts((_UNSOLICITED_REPORTS - 1) * UNSOLICITED)
    repeats_s += _UNSOLICITED_REPORTS * run.slack_s
    joins.sort()
    for report in only(_punctual(life), "Report", group):
        queries = [(query, due_s) for query, due_s in queries if report.time <= due_s]
        joins = [join for join in joins if report.time <= join.time + repeats_s]
        asked = [pair for pair in queries if pair[0].at < report.at]
        heard = [other for other in others if other.time < report.time - run.timer_slack_s][-1:]
        if unmet := [pair for pair in asked if not heard or heard[0].at < pair[0].at]:
            queries.remove(unmet[0])
            yield report, unmet[0][0]
        elif joins and joins[0].at < report.at:
            del joins[0]
            yield report, None
        elif asked:
            words = (
                f"host {life.node} sent a Report for group {group}, though it had heard host "
                f"{heard[0].others[0]} answer that Query {run.say(report.time - heard[0].time)} "
                "before"
            )
            yield report, Finding(words, (asked[-1][0].at, heard[0].at, report.at))
        else:
            words = (
                f"host {life.node} sent a Report for group {group} that nothing called for: it had "
                "not just joined, and had answered each Query whose time was still running"
            )
            yield report, Finding(words, (report.at,))


def chatter(run: Run) -> Iterator[Finding]:
    answers = defaultdict[tuple[str, int], dict[float, dict[int, tuple[float, Act]]]](dict)
    asked = sorted(act for port in run.ports for act in only(port.sent, "Query", GENERAL))
    for life in run.hosts:
        for group in sorted({act.body.group for act in only(life.sent, "Report")}):
            for report, purpose in _purposes(run, life, group):
                if isinstance(purpose, Finding):
                    yield purpose
                elif purpose and purpose.body.group == GENERAL:
                    sent = [q.at for q in asked if q.link == report.link and q.at < purpose.at]
                    delays = answers[report.link, group].setdefault(max(sent, default=0), {})
                    delays[life.node] = report.time - purpose.time, report
    for (_, group), rounds in answers.items():
        streaks: dict[tuple[int, int], int] = {}
        for _, delays in sorted(rounds.items()):
            streaks = {
                (a, b): streaks.get((a, b), 0) + 1
                for a, b in combinations(sorted(delays), 2)
                if abs(delays[a][0] - delays[b][0]) < run.lasts(_ALIKE)
            }
            for a, b in (pair for pair, count in streaks.items() if count >= _ALIKE_ROUNDS):
                yield Finding(
                    f"hosts {a} and {b} both answered {_ALIKE_ROUNDS} general queries in a row "
                    f"for group {group}, each time after the same delay. Only random delays let "
                    "one Report suppress the other",
                    (delays[a][1].at, delays[b][1].at),
                )


def farewells(run: Run) -> Iterator[Finding]:
    for life in run.hosts if run.version == 2 else ():
        for stay in stays(life):
            if not (leave := stay.leave) or leave.time + run.slack_s >= life.punctual_s:
                continue
            due_s, group = leave.time + run.slack_s, stay.group
            own = [r for r in only(life.sent, "Report", group) if stay.join.at < r.at < leave.at]
            others = only(life.heard, "Report", group)
            said = only(life.sent, "LeaveGroup", group)
            if (
                own
                and not any(own[-1].time - run.slack_s <= r.time <= due_s for r in others)
                and not any(leave.at < act.at and act.time <= due_s for act in said)
            ):
                yield Finding(
                    f"host {life.node} left group {group}, for which it had sent the last Report, "
                    "and did not send a LeaveGroup at once",
                    (own[-1].at, leave.at),
                )


def falsehoods(run: Run) -> Iterator[Finding]:
    for life in run.hosts:
        who, leaves, own = f"host {life.node}", only(life.calls, "Leave"), stays(life)
        for act in life.reports[:1]:
            yield Finding(f"{who} reported a Listing, as only routers do", (act.at,))
        for act in _punctual(life):
            group = act.body.group
            if act.name == "Query":
                yield Finding(f"{who} sent a Query, as only routers do", (act.at,))
            elif act.name == "Report":
                if not any(
                    s.group == group
                    and s.join.at < act.at
                    and act.time <= s.left_s + run.timer_slack_s
                    for s in own
                ):
                    words = f"{who} sent a Report for group {group}, but was no member"
                    yield Finding(words, (act.at,))
            elif run.version == 1:
                yield Finding(f"{who} sent a LeaveGroup, which version 1 lacks", (act.at,))
            elif calls := [call for call in only(leaves, "Leave", group) if call.at < act.at]:
                leaves.remove(calls[0])
            else:
                words = f"{who} sent a LeaveGroup for group {group} without a Leave from its client"
                yield Finding(words, (act.at,))


def any_member(run: Run) -> bool:
    """Returns True if a host was in a group for long enough that routers had to list it."""
    return any(
        stay.join.time + 3 * run.slack_s < min(stay.left_s, life.punctual_s)
        for life in run.hosts
        for stay in stays(life)
    )


def any_report(run: Run) -> bool:
    return any(only(life.sent, "Report") for life in run.hosts)


def any_leave(run: Run) -> bool:
    return run.version == 2 and any(stay.leave for life in run.hosts for stay in stays(life))
