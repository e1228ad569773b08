"""From a trace to one of the three verdicts."""

from collections.abc import Sequence
from dataclasses import replace

from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.model.scenario import Scenario
from partita.model.trace import Event, Failure, Invoke, Report, Return, Send, Stall, Trouble
from partita.model.verdict import Judgement, Verdict, Violation


def judge(algorithm: Algorithm, scenario: Scenario, events: Sequence[Event]) -> Judgement:
    history = History(scenario, events)

    def verdict(
        word: Verdict, violations: Sequence[Violation] = (), why: str = "", *, retry: bool = False
    ) -> Judgement:
        messages, operations = len(history.peer_sends), len(history.all(Return))
        return Judgement(word, tuple(violations), why, messages, operations, retry)

    troubles = history.all(Trouble)
    for position, failure in history.all(Failure)[:1]:
        if not troubles or position < troubles[0][0]:
            return verdict("fail", [blamed(position, failure)])
    if troubles:
        return verdict("inconclusive", why=troubles[0][1].message, retry=True)
    if violations := list(algorithm.violations(history)):
        if stall := _broken_bound(algorithm, history):
            return verdict("inconclusive", why=stall, retry=True)
        return verdict("fail", violations)
    if not history.settled:
        return verdict("inconclusive", why="the run ended before the cluster had settled")
    finished = len(history.all(Return)) + len(history.all(Report))
    if not finished and (history.all(Invoke) or not history.all(Send)):
        nothing = verdict("inconclusive", why="no call finished and nothing was reported")
        return replace(nothing, empty=True)
    return verdict("pass")


def blamed(position: int, failure: Failure) -> Violation:
    blame = failure.blame
    place = f"{blame.frames[-1]}: " if blame.frames else ""
    node = "" if blame.kind == "load-error" or not failure.node else f" (on node {failure.node})"
    return Violation(blame.kind, f"{place}{blame.message}{node}", (position,), blame.frames)


def _broken_bound(algorithm: Algorithm, history: History) -> str:
    """A solution that relies on a delay bound is not to blame if the machine broke it."""
    if not algorithm.model.round_trip:
        return ""
    bound_s = history.scenario.params[algorithm.model.round_trip]
    worst_s = max((stall.seconds for _, stall in history.all(Stall)), default=0)
    # A scenario that breaks the bound itself leaves the machine half of it.
    slack_s = bound_s / 2 - history.scenario.longest_delay_s
    if worst_s < (slack_s if slack_s > 0 else bound_s / 2):
        return ""
    return f"the machine stalled for {worst_s:.3f}s, too long for a {bound_s:g}s round trip"
