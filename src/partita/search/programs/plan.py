"""Plans one run of a program in real time: its scenario, and faults aimed at observed steps."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from partita.engine.assumptions import Model
from partita.engine.program_fit import fitted
from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.engine.spec import Algorithm
from partita.engine.workload import Workload
from partita.model.choices import Pace, Schedule, Stream
from partita.model.errors import InputError
from partita.model.faults import ANY_NODE, PEER, SELF, Fault, Network, Planned, Trigger, left_down
from partita.model.program import ProgramKeys
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.runner.trial import Trial
from partita.search.generator import Params, TrialGenerator
from partita.search.programs.observed import Kind, Observed
from partita.search.shrink import has_broken_topology

T = TypeVar("T")
_LEAST_WEIGHT = 0.1
_USUAL_PAUSE_S = 0.005
_QUIET_RUN_S = 2.0
_LEAST_BEAT_S, _MOST_BEAT_S = 1.0, 10.0
_SHARE_OF_BOUND = 0.1
"""The longest delay under a bound on round trips. The rest is for the machine."""
_LONGEST_DELAY_S = 0.1
SHORT_HOLD_S = 0.25
"""The longest hold where no call may fail. Deadlines are commonly 0.5s or more."""


@dataclass(frozen=True, slots=True)
class ProgramConstraints:
    """What the user or an assignment fixes for every run."""

    own_protocol: bool = False
    settle_s: float | None = None
    params: Params = None
    fit: Scenario | None = None
    """A scenario that has been fitted to the program and its adapter."""

    def fitted(self, algorithm: Algorithm, solution: Solution) -> Self:
        """Raises InputError if the lab cannot judge that program under these constraints."""
        any_run = self.applied(TrialGenerator(algorithm, Stream("fit")).calm().scenario)
        return replace(self, fit=fitted(any_run, solution, algorithm))

    def applied(self, scenario: Scenario) -> Scenario:
        """Returns the scenario with these constraints in it."""
        scenario = replace(scenario, own_protocol=self.own_protocol, settle_s=self.settle_s)
        if not (fit := self.fit):
            return replace(scenario, program=ProgramKeys())
        return replace(
            scenario, program=fit.program, missing_calls=fit.missing_calls, sessions=fit.sessions
        )

    def model_in(self, model: Model) -> Model:
        """Returns the model without duplicates and traitors, if the protocol is the program's own.

        gRPC repeats no call, and nobody can lie in messages that only the program knows.
        """
        if not self.own_protocol:
            return model
        return replace(model, tolerates=model.tolerates - {"duplicate", "byzantine"})

    def params_in(self, algorithm: Algorithm) -> Params:
        """Returns the fixed parameters. A program with its own protocol gets only the defaults."""
        return self.params or (algorithm.default_params if self.own_protocol else None)


@dataclass(frozen=True, slots=True)
class Moment:
    """When faults strike: at a time or after a step. `node` and `peer` are whom to aim at."""

    node: int
    peer: int
    at_s: float | None = None
    after: Trigger | None = None


class ProgramTrialGenerator(TrialGenerator):
    """Draws trials whose ids are such as a program may expect. Clients may pause for long."""

    def __init__(
        self, algorithm: Algorithm, choices: Stream, constraints: ProgramConstraints, **options: Any
    ) -> None:
        options = {"real": True, **options}
        super().__init__(algorithm, choices, params=constraints.params_in(algorithm), **options)
        self.constraints = constraints

    def _nodes(self) -> tuple[int, ...]:
        nodes = super()._nodes()
        if self.constraints.own_protocol:
            return tuple(range(1, len(nodes) + 1))
        lowest = min(nodes)  # The first node has the first role, and a program only knows ids.
        return lowest, *(node for node in nodes if node != lowest)

    def _workload(
        self, nodes: Sequence[int], params: Mapping[str, Any], pause_s: float
    ) -> Workload:
        return self._varied_workload(nodes, params, pause_s or _USUAL_PAUSE_S)


def longest_delay_s(model: Model, params: Mapping[str, Any]) -> float:
    if bound := model.round_trip:
        return float(round(params[bound] * _SHARE_OF_BOUND, 6))
    return _LONGEST_DELAY_S


def is_sound(algorithm: Algorithm, trial: Trial) -> bool:
    """Whether the trial keeps to the model, and a counterexample file could hold it."""
    if has_broken_topology(trial.scenario) or algorithm.model.departures(trial.scenario):
        return False
    try:
        parse_scenario(scenario_data(trial.scenario), lambda name: algorithm)
    except InputError:
        return False
    return True


class Plan:
    """A trial that is being built up, one fault after another."""

    def __init__(
        self,
        generator: ProgramTrialGenerator,
        observed: Observed,
        size: int | None = None,
        *,
        pause_s: float = _USUAL_PAUSE_S,
    ) -> None:
        """`pause_s` is roughly how long clients pause: see `Settings.contended`."""
        algorithm, choices = generator.algorithm, generator.choices
        self.choices, self.observed, self.constraints = choices, observed, generator.constraints
        least, most = algorithm.search_nodes
        usual = algorithm.search.favoured_nodes or max(3, least)
        size = size or choices.pick([usual, usual, usual + 1, max(usual, min(5, most))])
        drawn = generator.sized(size).calm(pause_s).scenario
        workload = drawn.workload.contended(choices, pause_s)
        self._goes_on = workload != drawn.workload and pause_s < 1
        drawn = replace(drawn, workload=workload, network=Network(drawn.network.delay))
        self.scenario = self.constraints.applied(drawn)
        self.nodes, self.model = drawn.nodes, algorithm.model.under(drawn.params)
        self._schedule = Schedule(choices.below(2**31), hasty=True)
        beat_s = max(
            _LEAST_BEAT_S, algorithm.usual_settle_s(drawn) / 8, 2 * observed.warm_up_s + 0.3
        )
        self.beat_s = min(beat_s, _MOST_BEAT_S)
        """About how long the program takes to get over a fault."""
        self.now_s = 0.0
        """How far the plan has come."""
        self.has_duration = True

    @property
    def left_down(self) -> int:
        return left_down(planned.fault for planned in self.scenario.faults)

    @property
    def longest_delay_s(self) -> float:
        return longest_delay_s(self.model, self.scenario.params)

    def set_network(self, pace: Pace | None = None, **changes: Any) -> None:
        self.scenario = replace(self.scenario, network=replace(self.scenario.network, **changes))
        self._schedule = replace(self._schedule, pace=pace or self._schedule.pace)

    def beats(self, least: float, most: float) -> float:
        """Draws a length of time in that range, which is in units of `beat_s`."""
        return round(self.choices.seconds((least * self.beat_s, most * self.beat_s)), 2)

    def wait(self, seconds: float) -> None:
        self.now_s = round(self.now_s + seconds, 3)

    def add(self, moment: Moment, *faults: Fault) -> None:
        planned = (Planned(fault, moment.at_s, moment.after) for fault in faults)
        self.scenario = replace(self.scenario, faults=(*self.scenario.faults, *planned))

    def trial(self) -> Trial:
        """Returns a trial that lasts as long as the plan, with clients that go on until then."""
        duration_s = self.now_s
        if self._goes_on:
            duration_s = max(duration_s, _QUIET_RUN_S + self.observed.warm_up_s)
        if not (duration_s and self.has_duration):
            return Trial(self.scenario, self._schedule)
        return Trial(replace(self.scenario, duration_s=round(duration_s, 2)), self._schedule)

    # Moments, all from `now_s` on.

    def on_time(self) -> Moment:
        """Returns the present moment, at any node but most often the lowest or highest id."""
        node = self.choices.pick([min(self.nodes), max(self.nodes), self.choices.pick(self.nodes)])
        peer = self.choices.pick(self.scenario.peers[node] or self.nodes)
        return Moment(node, peer, at_s=self.now_s)

    def at_step(self, kind: Kind, node: int = ANY_NODE, count: int = 1) -> Moment:
        after = Trigger(node, kind.step, kind.name, count, self.now_s)
        return Moment(SELF, PEER if after.has_peer else self.on_time().peer, after=after)

    def at_routine(self) -> Moment:
        """Returns a moment at one of the steps that go on all the time."""
        return self.at_one_of(self.observed.steady)

    def at_leader(self) -> Moment:
        """Returns a moment at a step of the node that does what no other does, if there is one."""
        # A leader that has been cut off still sends, but it no longer receives.
        for step in ("receives", "sends"):
            if kinds := {kind for kind in self.observed.central if kind.step == step}:
                return self.at_one_of(kinds)
        return self.at_routine()

    def at_reaction(self) -> Moment:
        """Returns a moment at one of the first steps that only a start or a fault sets off."""
        return self.at_one_of(self.observed.rare or self.observed.steady, (1, 1, 1, 2))

    def at_untried_send(self, kinds: Collection[Kind]) -> Moment:
        """Returns a moment at an early send, of the kind and node least often aimed at."""
        ids = {"lowest": min(self.nodes), "highest": max(self.nodes), "other": ANY_NODE}
        takers = self.observed.takers
        targets = [(kind, rank) for kind in kinds if kind.step == "sends" for rank in takers[kind]]
        if not targets:
            return self.at_reaction()
        weights = {(kind, rank): self._weight(kind) for kind, rank in targets}
        kind, rank = target = self.least_tried(targets, lambda each: weights[each])
        count = self.choices.between(1, min(self.observed.aimed_at[target], len(self.nodes) - 1))
        return self.at_step(kind, ids[rank], count)

    def at_unfinished_work(self) -> Moment:
        """Returns a moment at a rare send, most often one after which its node has more to do."""
        if not (kinds := {kind for kind in self.observed.rare if kind.step == "sends"}):
            return self.at_reaction()
        return self.at_step(self.least_tried(kinds, self._weight))

    def least_tried(self, targets: Collection[T], weight: Callable[[T], float] = lambda _: 1) -> T:
        """Picks a target, so that each gets turns in proportion to its weight."""
        tried = self.observed.aimed_at
        shuffled = self.choices.shuffled(sorted(targets, key=str))
        target = min(shuffled, key=lambda each: (tried[each] + 1) / weight(each))
        tried[target] += 1
        return target

    def _weight(self, kind: Kind) -> float:
        return _LEAST_WEIGHT + self.observed.unfinished_share(kind) ** 2

    def at_one_of(self, kinds: Collection[Kind], counts: Sequence[int] = (1, 2, 3)) -> Moment:
        if not kinds:
            return self.on_time()
        return self.at_step(self.least_tried(kinds), count=self.choices.pick(counts))
