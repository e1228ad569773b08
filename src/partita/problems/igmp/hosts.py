"""Finds where a host failed to speak, or spoke when it must not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import inf
from operator import attrgetter
from typing import NamedTuple

from partita.kit import Finding, group_by, in_order, last_before
from partita.problems.igmp.run import GENERAL, RESPONSE, UNSOLICITED, Run, named
from partita.problems.routing.node_logs import NodeEvent, NodeLog

_UNSOLICITED_REPORTS = 3
_SAME_DELAY = 0.1
"""In the protocol's seconds. Two random delays are that close in one round of fifty."""
_SAME_DELAY_ROUNDS = 6


class Membership(NamedTuple):
    """A host's time in a group."""

    group: int
    join: NodeEvent
    leave: NodeEvent | None = None

    @property
    def left_s(self) -> float:
        return self.leave.time if self.leave else inf


def memberships(log: NodeLog) -> list[Membership]:
    """Returns a host's times in groups: those that ended, and then the others."""
    ended = []
    current: dict[int, Membership] = {}
    for call in log.calls:
        group = call.body.group
        if call.name == "Join":
            current.setdefault(group, Membership(group, call))
        elif membership := current.pop(group, None):
            ended.append(membership._replace(leave=call))
    return [*ended, *current.values()]


def _sent_while_punctual(log: NodeLog) -> list[NodeEvent]:
    """Returns what it sent before any pause, after which its calls are served late."""
    return [event for event in log.sent if event.time <= log.punctual_until_s]


def _queries_about(log: NodeLog, group: int) -> list[NodeEvent]:
    return [query for query in named(log.heard, "Query") if query.body.group in (GENERAL, group)]


def _answer_due_s(run: Run, query: NodeEvent) -> float:
    return query.time + run.lasts(query.body.max_response or RESPONSE) + run.timer_slack_s


def missing_reports(run: Run) -> Iterator[Finding]:
    """Finds a Join, or a Query about a host's group, that no Report followed in time."""
    for log in run.hosts:
        for membership in memberships(log):
            group, join = membership.group, membership.join
            until_s = min(membership.left_s, log.punctual_until_s)
            own = named(log.sent, "Report", group)
            joined_s = join.time + run.slack_s
            reported = any(join.at < report.at and report.time <= joined_s for report in own)
            if joined_s < until_s and not reported:
                text = f"host {log.node} joined group {group}, and did not send a Report at once"
                yield Finding(text, (join.at,))
            reports = [*own, *named(log.heard, "Report", group)]
            for query in _queries_about(log, group):
                due_s = _answer_due_s(run, query)
                must_answer = query.time > joined_s and due_s < until_s
                if must_answer and not any(query.time <= each.time <= due_s for each in reports):
                    yield Finding(
                        f"host {log.node} is in group {group} and heard router "
                        f"{query.sender}'s Query, but neither sent nor heard a Report in the "
                        f"{query.body.max_response or RESPONSE} protocol seconds that it allowed",
                        (query.at,),
                    )


class _Answer(NamedTuple):
    """A host's Report, with the Query that it answers."""

    query: NodeEvent
    report: NodeEvent

    @property
    def delay_s(self) -> float:
        return self.report.time - self.query.time


def _answers(run: Run, log: NodeLog, group: int) -> Iterator[_Answer | Finding]:
    """Yields each Report that answers a Query, and a finding for each that nothing called for."""
    queries, others = _queries_about(log, group), named(log.heard, "Report", group)
    # A Join is listed once for each Report that it allows.
    joins = [join for join in named(log.calls, "Join", group) for _ in range(_UNSOLICITED_REPORTS)]
    repeats_s = run.lasts((_UNSOLICITED_REPORTS - 1) * UNSOLICITED)
    repeats_s += _UNSOLICITED_REPORTS * run.slack_s
    for report in named(_sent_while_punctual(log), "Report", group):
        queries = [query for query in queries if report.time <= _answer_due_s(run, query)]
        joins = [join for join in joins if report.time <= join.time + repeats_s]
        asked = [query for query in queries if query.at < report.at]
        heard = [other for other in others if other.time < report.time - run.timer_slack_s]
        if unanswered := [query for query in asked if not heard or heard[-1].at < query.at]:
            queries.remove(unanswered[0])
            yield _Answer(unanswered[0], report)
        elif joins and joins[0].at < report.at:
            del joins[0]
        elif asked:
            yield Finding(
                f"host {log.node} sent a Report for group {group}, though it had heard host "
                f"{heard[-1].sender} answer that Query "
                f"{run.in_words(report.time - heard[-1].time)} before",
                (asked[-1].at, heard[-1].at, report.at),
            )
        else:
            yield Finding(
                f"host {log.node} sent a Report for group {group} that nothing called for: it had "
                "not just joined, and had answered each Query whose time was still running",
                (report.at,),
            )


def needless_reports(run: Run) -> Iterator[Finding]:
    """Finds a Report that was not due or not suppressed, and delays that are not random."""
    queries = in_order(*(named(each.sent, "Query", GENERAL) for each in run.interfaces))
    queries_by_link = group_by(queries, attrgetter("link"))
    # By link and group, then by the position at which the query was sent, and then by host.
    rounds = defaultdict[tuple[str, int], dict[int, dict[int, _Answer]]](dict)
    for log in run.hosts:
        for group in sorted({report.body.group for report in named(log.sent, "Report")}):
            for answer in _answers(run, log, group):
                if isinstance(answer, Finding):
                    yield answer
                elif answer.query.body.group == GENERAL:
                    link = answer.report.link
                    query = last_before(queries_by_link[link], answer.query.at)
                    sent_at = query.at if query else 0
                    rounds[link, group].setdefault(sent_at, {})[log.node] = answer
    for (_, group), by_query in rounds.items():
        yield from _same_delays(run, group, [by_query[at] for at in sorted(by_query)])


def _same_delays(run: Run, group: int, rounds: list[dict[int, _Answer]]) -> Iterator[Finding]:
    """Finds two hosts that answer query after query with the same delay."""
    streaks: dict[tuple[int, int], int] = {}
    for answers in rounds:
        streaks = {
            (a, b): streaks.get((a, b), 0) + 1
            for a, b in combinations(sorted(answers), 2)
            if abs(answers[a].delay_s - answers[b].delay_s) < run.lasts(_SAME_DELAY)
        }
        for (a, b), streak in streaks.items():
            if streak >= _SAME_DELAY_ROUNDS:
                yield Finding(
                    f"hosts {a} and {b} both answered {_SAME_DELAY_ROUNDS} general queries in a "
                    f"row for group {group}, each time after the same delay. Only random delays "
                    "let one Report suppress the other",
                    (answers[a].report.at, answers[b].report.at),
                )


def missing_leaves(run: Run) -> Iterator[Finding]:
    """Finds a host that left in silence, though it surely had sent the group's last Report."""
    if run.version != 2:
        return
    for log in run.hosts:
        for group, join, leave in memberships(log):
            if not leave or leave.time + run.slack_s >= log.punctual_until_s:
                continue
            own = [
                each for each in named(log.sent, "Report", group) if join.at < each.at < leave.at
            ]
            if not own:
                continue
            since_s, due_s = own[-1].time - run.slack_s, leave.time + run.slack_s
            if any(since_s <= each.time <= due_s for each in named(log.heard, "Report", group)):
                continue
            said = named(log.sent, "LeaveGroup", group)
            if not any(leave.at < each.at and each.time <= due_s for each in said):
                yield Finding(
                    f"host {log.node} left group {group}, for which it had sent the last Report, "
                    "and did not send a LeaveGroup at once",
                    (own[-1].at, leave.at),
                )


def false_messages(run: Run) -> Iterator[Finding]:
    """Finds what a host said that only routers may, or that its client gave it no cause for."""
    for log in run.hosts:
        who, own = f"host {log.node}", memberships(log)
        unused_leaves = named(log.calls, "Leave")
        if log.reports:
            yield Finding(f"{who} reported a Listing, as only routers do", (log.reports[0].at,))
        for event in _sent_while_punctual(log):
            group = event.body.group
            if event.name == "Query":
                yield Finding(f"{who} sent a Query, as only routers do", (event.at,))
            elif event.name == "Report":
                if not any(
                    each.group == group
                    and each.join.at < event.at
                    and event.time <= each.left_s + run.timer_slack_s
                    for each in own
                ):
                    text = f"{who} sent a Report for group {group}, but was no member"
                    yield Finding(text, (event.at,))
            elif run.version == 1:
                yield Finding(f"{who} sent a LeaveGroup, which version 1 lacks", (event.at,))
            elif calls := [
                each for each in named(unused_leaves, "Leave", group) if each.at < event.at
            ]:
                unused_leaves.remove(calls[0])
            else:
                text = f"{who} sent a LeaveGroup for group {group} without a Leave from its client"
                yield Finding(text, (event.at,))
