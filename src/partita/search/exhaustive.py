"""Tries every order of deliveries and client calls, on small clusters.

The search is depth first and makes each run from the start. Sleep sets leave out an order that
differs from a visited one only by swapping steps that cannot affect each other or a checker. Where
that leaves too many, it visits those with at most 1, 2, ... steps taken out of turn.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count, islice, permutations, product
from math import inf

from partita.engine.assumptions import views
from partita.engine.spec import Algorithm
from partita.model.choices import Schedule, Steps
from partita.model.errors import InputError
from partita.model.faults import Network
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.shapes import Shape
from partita.model.trace import Deliver, Event, Invoke, Report, Return
from partita.problems import find
from partita.runner.pool import LocalCallback, PoolFactory, local_pool, threads_for
from partita.runner.simulator import SimulatorRunner
from partita.runner.simulator_worker import SimulatorDied, SimulatorWorker
from partita.runner.trial import Outcome, Trial
from partita.search.tally import Tally
from partita.sim.stepper import Action

DEFAULT_RUNS = 5_000
# So quick that no timer fires while something waits.
_SCHEDULE = Schedule(steps=Steps(every_s=1e-8), idle_laps=1)
_RUNS_PER_REPORT = 200

Key = tuple[Hashable, int]


@dataclass(frozen=True, slots=True)
class _Footprint:
    """What one step touched."""

    nodes: frozenset[int]
    visible: bool
    """Checkers compare such steps across nodes, so their order matters everywhere."""

    def commutes_with(self, other: "_Footprint") -> bool:
        return not (self.visible and other.visible) and self.nodes.isdisjoint(other.nodes)


@dataclass(slots=True)
class _Fork:
    """A point in the current run at which the search has a choice of steps."""

    asleep: dict[Key, _Footprint]
    untried: list[Key]
    """The last is the one being tried."""
    footprint: _Footprint | None = None


class _Covered(Exception):
    """Every way on from here is covered by another run."""


class Explorer:
    def __init__(
        self, runner: SimulatorRunner, scenario: Scenario, bound: int | None = None
    ) -> None:
        """With a `bound`, only that many steps pass over the oldest, and nothing is left out."""
        self._runner, self._trial, self._bound = runner, Trial(scenario, _SCHEDULE), bound
        self._local_calls = find(scenario.algorithm).problem.workload.local_calls
        self._forks: list[_Fork] = []

    def outcomes(self) -> Iterator[Outcome | None]:
        """Yields each run's outcome, or None for a run that was broken off as covered."""
        while True:
            simulator, orchestrator = self._runner.open(
                self._trial, detailed=False, picker=self._pick
            )
            self._events = simulator.events
            self._depth = self._seen = self._out_of_turn = 0
            try:
                outcome = self._runner.finish(self._trial, simulator, orchestrator)
                self._measure()
                yield outcome
            except _Covered:
                yield None
            while self._forks:
                fork = self._forks[-1]
                done, footprint = fork.untried.pop(), fork.footprint
                fork.footprint = None
                if footprint and self._bound is None:
                    fork.asleep[done] = footprint
                if fork.untried:
                    break
                self._forks.pop()
            else:
                return

    def _pick(self, options: list[Action]) -> int:
        """Returns the index of the step to take next."""
        keys = [(action.actor, action.number) for action in options]
        self._measure()
        if self._depth == len(self._forks):
            asleep = {}
            if self._forks and (taken := self._forks[-1].footprint):
                asleep = {k: f for k, f in self._forks[-1].asleep.items() if f.commutes_with(taken)}
            if not (awake := [key for key in reversed(keys) if key not in asleep]):
                raise _Covered
            self._forks.append(
                _Fork(asleep, awake[-1:] if self._out_of_turn == self._bound else awake)
            )
        wanted = self._forks[self._depth].untried[-1]
        self._depth += 1
        if wanted not in keys:
            raise NotRepeatable
        if wanted != keys[0]:
            self._out_of_turn += 1
        return keys.index(wanted)

    def _measure(self) -> None:
        """Records the footprint of the step that has just been taken."""
        if self._depth and self._forks[self._depth - 1].footprint is None:
            self._forks[self._depth - 1].footprint = self._footprint(self._events[self._seen :])
        self._seen = len(self._events)

    def _footprint(self, events: list[Event]) -> _Footprint:
        nodes = frozenset(event.node for event in events if isinstance(event, Deliver | Invoke))
        seen = any(
            isinstance(event, Return | Report)
            or (isinstance(event, Invoke) and event.rpc not in self._local_calls)
            for event in events
        )
        # A client that did nothing may have looked at the reports first.
        return _Footprint(nodes, seen or not nodes)


class NotRepeatable(Exception):
    """The same choices led to another run, so the orders cannot be counted off."""


@dataclass(slots=True)
class Coverage:
    scenario: Scenario
    tally: Tally = field(default_factory=Tally)
    orders: int = 0
    """How many there are within the bound."""
    bound: float | None = None
    """The most steps out of turn that it covered: infinite if it covered every order."""


def small_scenarios(algorithm: Algorithm, most_nodes: int) -> Iterator[Scenario]:
    """Yields the smallest workloads, on ids 1 to N in every order that gives another topology."""
    params, network = algorithm.default_params, Network((0.0, 0.0))
    shapes: Sequence[Shape | None] = algorithm.model.shapes or [None]
    for size in range(algorithm.search_nodes[0], most_nodes + 1):
        seen = []
        for shape, nodes in product(shapes, permutations(range(1, size + 1))):
            if (layout := views(algorithm.model, nodes, shape)) not in seen:
                seen.append(layout)
                for workload in algorithm.problem.workload.smallest(nodes):
                    scenario = algorithm.scenario(
                        nodes, params, workload, network=network, topology=shape
                    )
                    if not algorithm.model.departures(scenario):
                        yield scenario


def exhaust(
    algorithm: Algorithm,
    solution: Solution,
    most_nodes: int | None,
    runs: int,
    jobs: int,
    tick: Callable[[str], None] = lambda text: None,
    make_pool: PoolFactory = local_pool,
) -> list[Coverage]:
    """Explores each small scenario until one fails, with at most `runs` runs for each bound."""
    least, most = algorithm.search_nodes
    if (most_nodes := most_nodes or min(max(3, least), most)) < least:
        raise InputError(f"{algorithm.name} is searched on {least} or more nodes: raise --nodes.")
    if not any(small_scenarios(algorithm, most_nodes)):
        raise InputError(f"none of {algorithm.name}'s smallest workloads is inside its model.")
    covered, pool = [], make_pool(partial(SimulatorWorker, algorithm.name, solution), jobs)

    def cover(scenario: Scenario) -> Coverage:
        return pool.run(_cover, scenario, runs, LocalCallback(tick))

    with threads_for(pool, jobs) as threads:
        for coverage in threads.map(cover, small_scenarios(algorithm, most_nodes)):
            covered.append(coverage)
            if coverage.tally.stopped_at:
                break
    return covered


def _cover(worker: SimulatorWorker, scenario: Scenario, runs: int, tick: LocalCallback) -> Coverage:
    coverage = Coverage(scenario)
    try:
        for part in worker.stream(_explore, scenario, runs):
            if isinstance(part, Tally):
                coverage.tally.add(part)
            else:
                coverage.bound, coverage.orders = part
            tick(f"{len(scenario.nodes)} nodes: {coverage.tally.runs:,} orders")
    except SimulatorDied as death:
        coverage.tally.add(Tally.of(death.during(Trial(scenario, _SCHEDULE))))
    return coverage


def _explore(
    runner: SimulatorRunner, scenario: Scenario, runs: int
) -> Iterator[Tally | tuple[float, int]]:
    """Yields tallies as it goes, and each bound that it completes with its number of orders."""
    with suppress(NotRepeatable):
        for bound in chain([None], count(1)):
            tally, orders, made = Tally(), 0, 0
            for made, outcome in enumerate(
                islice(Explorer(runner, scenario, bound).outcomes(), runs + 1), 1
            ):
                if outcome:
                    tally.add(Tally.of(outcome))
                    orders += 1
                if tally.stopped_at:
                    yield tally
                    return
                if made % _RUNS_PER_REPORT == 0:
                    yield tally
                    tally = Tally()
            yield tally
            if made <= runs:
                yield bound or inf, orders
                if bound is None:
                    return  # Every order is covered.
            elif bound is not None:
                return  # This bound is out of reach, and so is the next.
