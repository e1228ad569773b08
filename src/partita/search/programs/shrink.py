"""Makes a program's failing run smaller, as far as some seconds of real time allow."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from time import monotonic

from partita.model.faults import Planned
from partita.model.trace import Inject
from partita.problems import find
from partita.runner.doubts import came_back
from partita.runner.programs import ProgramRunner
from partita.runner.trial import Outcome, Trial
from partita.search.programs.plan import is_sound
from partita.search.result import Explanation
from partita.search.shrink import without_node

USUAL_BUDGET_S = 20.0
_CANDIDATES = 6
_MARGIN_S = 0.5


def explain(runner: ProgramRunner, found: Outcome, budget_s: float = USUAL_BUDGET_S) -> Explanation:
    """Tries smaller scenarios side by side, for `budget_s` or at least for one round."""
    if found.judgement.verdict != "fail" or found.breaks("load-error") or budget_s <= 0:
        return Explanation(found, found)
    return runner.drive(_shrink(runner, found, budget_s))


async def _shrink(runner: ProgramRunner, found: Outcome, budget_s: float) -> Explanation:
    algorithm = find(found.trial.scenario.algorithm)
    property = found.judgement.violations[0].property
    best, repeats, tried = found, False, list[Trial]()
    deadline_s = monotonic() + max(budget_s, 1.3 * found.events[-1].time)

    def keep_if_smaller(outcome: Outcome) -> bool:
        nonlocal best, repeats
        if came_back(outcome) and outcome.judgement.violations[0].property == property:
            best, repeats = min(best, outcome, key=_size), True
        return False

    runner.status.doing = lambda: (
        f"shrinking: {len(best.trial.scenario.nodes)} nodes, {best.judgement.messages:,} messages"
    )
    while not tried or monotonic() + best.events[-1].time < deadline_s:
        fresh = (each for each in _smaller(best) if each not in tried and is_sound(algorithm, each))
        if not (candidates := list(islice(fresh, _CANDIDATES))):
            break
        tried += candidates
        try:
            async with asyncio.timeout(deadline_s - monotonic()):
                await runner.until(keep_if_smaller, candidates)
        except TimeoutError:
            break
    return Explanation(found, best, repeats=repeats or not tried)


def _size(outcome: Outcome) -> tuple[int, ...]:
    scenario = outcome.trial.scenario
    return len(scenario.nodes), len(scenario.faults), outcome.judgement.messages


def _smaller(outcome: Outcome) -> Iterator[Trial]:
    """Yields smaller trials that may fail in the same way, the boldest first."""
    trial = _trimmed(outcome)
    scenario = trial.scenario
    groups = [tuple(group) for _, group in groupby(scenario.faults, _moment)]
    simpler = [trial.changed(workload=each) for each in scenario.workload.simpler()]
    fewer_nodes = []
    if len(scenario.nodes) > find(scenario.algorithm).search_nodes[0]:
        fewer_nodes = [_without_node(trial, gone) for gone in reversed(scenario.nodes[1:])]
    yield trial
    yield from fewer_nodes[:1]
    if groups:
        yield trial.changed(faults=())
    if len(groups) > 1:
        yield from (_sooner(trial, group) for group in (groups[-1], groups[-2] + groups[-1]))
    yield from simpler[:1]
    for gone in groups:
        yield trial.changed(faults=tuple(each for each in scenario.faults if each not in gone))
    yield from simpler[1:]
    yield from fewer_nodes[1:]


def _trimmed(outcome: Outcome) -> Trial:
    """Returns the trial without faults that came after the violation or never, and ends it soon."""
    violation, scenario = outcome.judgement.violations[0], outcome.trial.scenario
    shown_s = outcome.events[max(violation.events, default=-1)].time
    until_s = outcome.events[-1].time if violation.at_end else shown_s
    injected = [e.fault for e in outcome.events if isinstance(e, Inject) and e.time <= until_s]
    faults = tuple(
        planned
        for planned in scenario.faults
        if _moment_s(planned) <= until_s and any(map(planned.fault.may_become, injected))
    )
    duration_s = scenario.duration_s
    if duration_s:
        needed_s = max([shown_s, *map(_moment_s, faults)]) + _MARGIN_S
        duration_s = min(duration_s, round(needed_s, 2))
    return outcome.trial.changed(faults=faults, duration_s=duration_s)


def _without_node(trial: Trial, gone: int) -> Trial:
    return Trial(without_node(trial, gone).scenario, trial.schedule)


def _sooner(trial: Trial, faults: tuple[Planned, ...]) -> Trial:
    """Returns the trial with only these faults, moved to when its first one came."""
    scenario = trial.scenario
    gain_s = _moment_s(faults[0]) - _moment_s(scenario.faults[0])

    def moved(planned: Planned) -> Planned:
        time_s = round(_moment_s(planned) - gain_s, 3)
        if planned.after:
            return replace(planned, after=replace(planned.after, since_s=time_s))
        return replace(planned, at_s=time_s)

    duration_s = scenario.duration_s and round(scenario.duration_s - gain_s, 2)
    return trial.changed(faults=tuple(map(moved, faults)), duration_s=duration_s)


def _moment(planned: Planned) -> object:
    return planned.after or planned.at_s


def _moment_s(planned: Planned) -> float:
    """Returns the earliest time at which the fault can come."""
    return planned.after.since_s if planned.after else planned.at_s or 0.0
