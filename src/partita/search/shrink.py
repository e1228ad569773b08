"""Shrinks a failing run to the smallest one that can be found which breaks the same property."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from partita.model.choices import Stream, Tape, renamed_tape
from partita.model.faults import ANY_NODE, ROLES, Planned
from partita.model.routing import flaw
from partita.model.scenario import Scenario
from partita.model.shapes import no_way
from partita.model.trace import Drop, Invoke, Send
from partita.problems import find
from partita.runner.trial import Outcome, Trial, within_model
from partita.search.cut import cut_at_violation
from partita.search.generator import TrialGenerator
from partita.search.stages import Stage

_BUDGET_STEPS = 700_000
_STEPS_PER_START = 60
_RUNS_PER_SIZE = 120
_RETRIES = 6
_LATER_FACTOR, _LATER_S = 1.5, 0.5
"""A candidate run is stopped at this multiple of the best run's length, plus these seconds."""
_MOST_TO_COUNT_DOWN = 20


def size_of(outcome: Outcome) -> tuple[float, ...]:
    """Returns a key by which smaller runs are easier to read. Earlier parts count first."""
    scenario, tape = outcome.trial.scenario, outcome.tape or {}
    calls = sum(isinstance(event, Invoke) for event in outcome.events)
    length = max(outcome.judgement.violations[0].events, default=0)
    values = [value for stream in tape.values() for value in stream if value]
    lasting = sum((p.fault.lasts_s or 0) + (p.at_s or 0) for p in scenario.faults)
    lies = sum(
        (isinstance(event, Send) and event.meant is not None)
        or (isinstance(event, Drop) and event.reason == "withheld")
        for event in outcome.events
    )
    return (
        *(len(scenario.nodes), len(scenario.faults), bool(outcome.trial.schedule.preemption)),
        *(calls, outcome.judgement.messages),
        *(lies, sum(len(planned.fault.strategy) for planned in scenario.faults), length),
        *(sum(scenario.nodes), lasting, len(values), sum(values)),
    )


class Shrinker:
    """Tries smaller scenarios and plainer tapes until none helps, within a budget of steps."""

    def __init__(self, simulate: Callable[[Trial], Outcome], failure: Outcome) -> None:
        self._simulate, self._property = simulate, failure.judgement.violations[0].property
        self.best, self._cut = failure, cut_at_violation(failure, self._property)
        """The best run as it was made, and as it would be shown."""
        self._size = size_of(self._cut)
        self._algorithm = find(failure.trial.scenario.algorithm)
        self._steps_left = _BUDGET_STEPS
        self._seeds = Stream("shrink")
        self._stops_early = self._cut is not failure
        """Whether the failure shows before the end of its run, which then need not be made."""

    def shrink(
        self, stage: Stage | None, generator: Callable[[Stream], TrialGenerator] | None = None
    ) -> Iterator[Outcome]:
        """Yields each better run. `stage` and `generator` are those that found the failure."""
        yield from self._change_scenario()
        if stage:
            yield from self._search_smaller(
                stage, generator or partial(TrialGenerator, self._algorithm)
            )
        before = None
        while before != self._size and self._steps_left > 0:
            before = self._size
            yield from self._change_scenario()
            yield from self._flatten_tape()

    def _run(self, trial: Trial) -> Outcome:
        outcome = within_model(self._algorithm, self._simulate(trial))
        self._steps_left -= outcome.steps + _STEPS_PER_START
        if not outcome.survived:
            self._steps_left = 0
        violations = outcome.judgement.violations
        same = violations and violations[0].property == self._property
        if same:
            cut = cut_at_violation(outcome, self._property) if self._stops_early else outcome
            if size_of(cut) < self._size:
                self.best, self._cut, self._size = outcome, cut, size_of(cut)
        return outcome

    def _improves(self, trial: Trial) -> bool:
        if self._stops_early:
            stop_s = _LATER_FACTOR * self._cut.events[-1].time + _LATER_S
            trial = Trial(trial.scenario, replace(trial.schedule, stop_s=stop_s))
        return self._steps_left > 0 and self._run(trial) is self.best

    def _search_smaller(
        self, stage: Stage, draw: Callable[[Stream], TrialGenerator]
    ) -> Iterator[Outcome]:
        """Searches anew on few nodes, which often beats cutting a large run down."""
        for size in range(self._algorithm.search_nodes[0], len(self.best.trial.scenario.nodes) + 1):
            generator = draw(self._seeds).sized(size)
            stop_at = self._steps_left - _BUDGET_STEPS // 10
            for outcome in islice(stage.outcomes(generator, self._run), _RUNS_PER_SIZE):
                if outcome.trial is self.best.trial:
                    yield self.best
                if self._steps_left < stop_at:
                    break
            if len(self.best.trial.scenario.nodes) <= size:
                return

    def _change_scenario(self) -> Iterator[Outcome]:
        while any(map(self._improves_with_any_choices, self._smaller_trials(self.best.replay))):
            yield self.best

    def _improves_with_any_choices(self, trial: Trial) -> bool:
        """Tries a changed scenario with the old choices, which may not fit, then new ones."""
        if has_broken_topology(trial.scenario) or self._algorithm.model.departures(trial.scenario):
            return False
        seeds = (self._seeds.below(2**31) for _ in range(_RETRIES))
        fresh = (Trial(trial.scenario, replace(trial.schedule, seed=s, tape=None)) for s in seeds)
        return self._improves(trial) or any(map(self._improves, fresh))

    def _smaller_trials(self, trial: Trial) -> Iterator[Trial]:
        scenario, nodes = trial.scenario, trial.scenario.nodes
        if trial.schedule.preemption:
            yield Trial(scenario, replace(trial.schedule, preemption=None))
        if len(nodes) > self._algorithm.search_nodes[0]:
            # A program may count on the first node having the lowest id.
            removable = nodes[1:] if scenario.program else nodes
            yield from (without_node(trial, gone) for gone in removable)
        for index, planned in enumerate(scenario.faults):
            before, after = scenario.faults[:index], scenario.faults[index + 1 :]
            yield trial.changed(faults=(*before, *after))
            for plainer in _plainer(planned):
                yield trial.changed(faults=(*before, plainer, *after))
        for workload in scenario.workload.simpler():
            yield trial.changed(workload=workload)
        for shape in scenario.topology.thinner(nodes) if scenario.topology else ():
            yield trial.changed(topology=shape)
        if max(nodes) > len(nodes):
            yield renamed(trial, {node: rank for rank, node in enumerate(sorted(nodes), 1)})

    def _flatten_tape(self) -> Iterator[Outcome]:
        """Zeroes or cuts out stretches of each stream, long ones first, then lowers values."""
        for name in list(self.best.tape or ()):
            span = len(self._values(name))
            while span and self._steps_left > 0:
                for start in range(0, len(self._values(name)), span):
                    values = self._values(name)
                    end = start + span
                    head, middle, tail = values[:start], values[start:end], values[end:]
                    edits = [[0] * len(middle), []] if any(middle) else []
                    if span == 1 and any(middle):
                        (value,) = middle
                        edits.append([value // 2])
                        if value < _MOST_TO_COUNT_DOWN:
                            edits.append([value - 1])
                    if any(
                        self._improves(self._with_values(name, head + edit + tail))
                        for edit in edits
                    ):
                        yield self.best
                span //= 2

    def _values(self, name: str) -> list[int]:
        return list((self.best.tape or {}).get(name, ()))

    def _with_values(self, name: str, values: list[int]) -> Trial:
        trial = self.best.replay
        return _with_tape(trial, {**(trial.schedule.tape or {}), name: values})


def has_broken_topology(scenario: Scenario) -> bool:
    """Whether a node or edge that left has split the graph, or taken a fault's link with it."""
    if not scenario.topology:
        return False
    if scenario.topology.is_network and flaw(scenario.topology, scenario.nodes):
        return True
    peers, links = scenario.peers, [p.fault.link for p in scenario.faults if not p.fault.has_roles]
    return bool(no_way(peers)) or any(to not in peers[node] for node, to in filter(None, links))


def _with_tape(trial: Trial, tape: Tape) -> Trial:
    return Trial(trial.scenario, replace(trial.schedule, tape=tape))


def _plainer(planned: Planned) -> Iterator[Planned]:
    """Yields the fault with a shorter length, an earlier start or fewer lies."""
    fault = planned.fault
    if fault.lasts_s and fault.lasts_s > 0.01:
        for share in (0.01, 0.5):
            yield replace(planned, fault=replace(fault, lasts_s=round(fault.lasts_s * share, 3)))
    if planned.at_s and planned.at_s > 0.01:
        yield replace(planned, at_s=round(planned.at_s / 2, 3))
    if planned.after and planned.after.count > 1:
        yield replace(planned, after=replace(planned.after, count=planned.after.count // 2))
    for strategy in _milder(fault.strategy):
        yield replace(planned, fault=replace(fault, strategy=strategy))


def _milder(strategy: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Yields strategies with one move for every message, or the truth in place of one move."""
    if strategy not in ((), ("lie",), ("silent",)):
        yield from (("lie",), ("silent",))
    for index, move in enumerate(strategy if len(strategy) > 1 else ()):
        if move != "honest":
            yield (*strategy[:index], "honest", *strategy[index + 1 :])


def without_node(trial: Trial, gone: int) -> Trial:
    """Removes a node. Under a protocol of one's own, the ids stay 1 to N."""
    left = [node for node in trial.scenario.nodes if node != gone]
    ids = range(1, len(left) + 1) if trial.scenario.own_protocol else left
    return renamed(trial, dict(zip(left, ids, strict=True)))


def renamed(trial: Trial, ids: Mapping[int, int]) -> Trial:
    """Renames the nodes. Those that `ids` lacks go, with every fault and stream that names them."""
    scenario, faults = trial.scenario, []
    for planned in scenario.faults:
        fault, after = planned.fault, planned.after
        named = {*fault.nodes, *([after.node] if after else [])} - {ANY_NODE, *ROLES}
        if named <= ids.keys():
            after = after and replace(after, node=ids.get(after.node, ANY_NODE))
            faults.append(Planned(fault.renamed(ids), planned.at_s, after))
    tape = renamed_tape(trial.schedule.tape or {}, ids)
    nodes = tuple(ids[node] for node in scenario.nodes if node in ids)
    smaller = replace(
        scenario,
        nodes=nodes,
        faults=tuple(faults),
        workload=scenario.workload.renamed(ids),
        topology=scenario.topology and scenario.topology.renamed(ids),
    )
    return _with_tape(Trial(smaller, trial.schedule), tape)
