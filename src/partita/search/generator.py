"""Draws the random trials of a search. Each has an ordinary scenario inside the model."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, Self

from partita.engine.assumptions import Model
from partita.engine.spec import Algorithm
from partita.engine.workload import Workload
from partita.model.choices import Pace, Schedule, Steps, Stream
from partita.model.faults import CALM_DELAY, Network
from partita.model.routing import UNICAST
from partita.model.shapes import Shape
from partita.runner.trial import Trial

# Gaps, unequal digit counts, and values past Python's cache of small integers.
_ODD_IDS = (1, 2, 3, 5, 7, 8, 9, 10, 11, 16, 20, 23, 42, 64, 95, 100, 101, 300, 999, 1000, 4097)
# Side by side, with a count of 1 or of 0 between them, these read the same in several ways.
_ALIKE_IDS = ((1, 11, 111, 2, 12, 21), (1, 101, 10, 11, 110, 100))
Params = Mapping[str, Any] | None
"""If given, every trial has these in place of those that the algorithm varies."""
_TURN_S = 0.001
_BURST_NODES = 3
_EARLY_END_SHARE = 0.9
_SHARE_OF_BOUND = 0.49


def options(algorithm: Algorithm, params: Params) -> list[dict[str, Any]]:
    """Returns each whole set of parameters that a search tries."""
    varied = [params] if params else algorithm.search_params
    return [{**algorithm.default_params, **each} for each in varied]


class TrialGenerator:
    """Draws trials from a stream of choices. Methods that return a generator narrow it."""

    def __init__(
        self,
        algorithm: Algorithm,
        choices: Stream,
        *,
        real: bool = False,
        few_steps: bool = False,
        size: int | None = None,
        params: Params = None,
        first: int = 0,
    ) -> None:
        """`real` trials take real time, so their waits stay short.

        In lockstep each step is costly. So with `few_steps` there are fewer nodes, and most trials
        do not wait long for heartbeats at their end.
        """
        self.algorithm, self.model = algorithm, algorithm.model
        self.choices, self.real = choices, real
        self.first = first
        """How many runs of the stage come before these, for a strategy that counts cases off."""
        self._few_steps, self._size = few_steps, size
        self._options = options(algorithm, params)
        if real:
            firsts: dict[Model, dict[str, Any]] = {}
            for each in self._options:
                firsts.setdefault(self.model.under(each), each)
            self._options = list(firsts.values())

    def where(self, applies: Callable[[Model], bool]) -> Self:
        """Returns a generator with only those parameters under which the model `applies`."""
        narrowed = copy(self)
        narrowed._options = [each for each in self._options if applies(self.model.under(each))]
        return narrowed

    @property
    def waits_are_costly(self) -> bool:
        """Whether nodes resend all through a wait, and lockstep must play each such message."""
        return self._few_steps and "loss" in self.model.tolerates

    @property
    def longest_stall_s(self) -> float:
        """An upper bound on how long the `stalls` strategy holds a link, node or client."""
        return inf

    def affords_a_long_run(self) -> bool:
        return not self._few_steps or self.choices.chance(0.25)

    @property
    def _fewest_nodes(self) -> int:
        return self.algorithm.search.favoured_nodes or self.algorithm.search_nodes[0]

    def smallest(self) -> "TrialGenerator":
        """Returns a generator for the fewest nodes on which the algorithm's bugs show."""
        return self.sized(self._fewest_nodes)

    def mostly_small(self) -> "TrialGenerator":
        """Returns a generator for one trial, most often on few nodes.

        Bugs that need many steps in a row show soonest there.
        """
        least, small = self._fewest_nodes, copy(self)
        size = self._size or self.choices.pick([least, least, least, least + 1, None])
        small._size = None if self.real else size
        return small

    def largest(self) -> "TrialGenerator":
        """Returns a generator for the most nodes, where a majority can outlast several faults."""
        return self.sized(self.algorithm.search_nodes[1])

    def sized(self, nodes: int) -> "TrialGenerator":
        """Returns a generator for so many nodes, unless the size is fixed already."""
        narrowed = copy(self)
        narrowed._size = self._size or nodes
        return narrowed

    def calm(self, pause_s: float = 0.005) -> Trial:
        """Draws a trial with short delays, in order. Clients pause for roughly `pause_s`."""
        delay = self.choices.pick([CALM_DELAY, CALM_DELAY, (0.005, 0.005)])
        return self._trial(self._params(), Network(delay, reorder=0.0), pause_s)

    def rough(self, *, held: float = 0.0, slow_links: float = 0.0, uniform: bool = False) -> Trial:
        """Draws a trial with delays up to the model's bound.

        Unless `uniform`, most are far shorter.
        """
        choices, params = self.choices, self._params()
        most_s = choices.pick([0.03, 0.1] if self.real else [0.03, 0.1, 0.5])
        if bound := self.model.round_trip:
            # Real timers and hops take time too, so real runs keep well clear of the bound.
            most_s = round(params[bound] * (0.2 if self.real else _SHARE_OF_BOUND), 6)
        usual_s = most_s / choices.pick([10, 50])
        pace = None if uniform else Pace(round(usual_s * 1e6), held, slow_links)
        pause_s = usual_s if pace and choices.chance(0.7) else most_s / 2
        return self._trial(params, Network((CALM_DELAY[0], most_s)), pause_s, pace)

    def in_turns(self, horizon: int = 0, changes: int = 0) -> Trial:
        """Draws a trial in which links and clients move one at a time, with no delays."""
        steps = Steps(_TURN_S, horizon, changes)
        return self._trial(self._params(), Network((0.0, 0.0)), _TURN_S, steps=steps)

    def burst(self, senders: int, calls: int, think_s: float) -> Trial:
        """Draws a trial on few nodes, of which the first `senders` make all the calls."""
        algorithm, size = self.algorithm, max(_BURST_NODES, self.algorithm.search_nodes[0])
        assert algorithm.problem.workload.defines("burst")
        few = copy(self)
        few._size = self._size or size
        trial = few._trial(self._params(), Network(CALM_DELAY), think_s)
        nodes = trial.scenario.nodes
        if algorithm.search.alike_ids and senders > 1 and len(nodes) <= len(_ALIKE_IDS[0]):
            nodes = _ALIKE_IDS[0][: len(nodes)]
        workload = algorithm.problem.workload.burst(nodes[:senders], calls, think_s)
        return trial.changed(nodes=nodes, workload=workload)

    def drawn_out(self, trial: Trial, pause_s: float) -> Trial:
        """Returns the trial with another workload, whose clients pause for roughly so long."""
        scenario = trial.scenario
        workload = self._workload(scenario.nodes, scenario.params, pause_s)
        return trial.changed(workload=workload)

    def _workload(
        self, nodes: Sequence[int], params: Mapping[str, Any], pause_s: float
    ) -> Workload:
        return self._varied_workload(nodes, params, min(pause_s, 0.01) if self.real else pause_s)

    def _varied_workload(
        self, nodes: Sequence[int], params: Mapping[str, Any], pause_s: float
    ) -> Workload:
        return self.algorithm.problem.workload.draw(self.choices, nodes, pause_s, params)

    def _params(self) -> dict[str, Any]:
        return dict(self.choices.pick(self._options))

    def _nodes(self) -> tuple[int, ...]:
        choices, (least, most) = self.choices, self.algorithm.search_nodes
        if self._few_steps and not self._size and choices.chance(0.7):
            most = min(most, least + 1)
            least = choices.pick([least, most, most])
        size = self._size or choices.between(min(max(least, 3), most) if self.real else least, most)
        size = min(max(size, self.algorithm.search_nodes[0]), self.algorithm.search_nodes[1])
        ids = list(range(1, size + 1))
        if size <= len(_ODD_IDS) and choices.chance(0.75):
            ids = choices.sample(_ODD_IDS, size)
        if self.algorithm.search.alike_ids and size <= len(_ALIKE_IDS[0]) and choices.chance(0.25):
            ids = list(choices.pick(_ALIKE_IDS)[:size])
        orders: list[Callable[[list[int]], list[int]]] = [
            sorted,
            lambda ids: sorted(ids, reverse=True),
            choices.shuffled,
            choices.shuffled,
        ]
        return tuple(choices.pick(orders)(ids))

    def _shape(self, nodes: tuple[int, ...]) -> Shape:
        shape = self.choices.pick(self.model.shapes)
        if shape.kind in ("random", "campus"):
            shape = replace(shape, seed=self.choices.below(10_000))
        if shape.is_network:  # It then keeps its form as the shrinker takes nodes away.
            shape = shape.spelt_out(nodes)
        special = self.model.routing.special if self.model.routing else ()
        return self._marked(shape, nodes, special) if special else shape

    def _marked(self, shape: Shape, nodes: tuple[int, ...], kinds: tuple[str, ...]) -> Shape:
        """Gives routers their special roles. Unicast-only ones have no host or LAN to serve."""
        routers = self.choices.shuffled([node for node in nodes if node not in shape.hosts])
        marks = [(kind, routers[0]) for kind in kinds if kind != UNICAST]
        if UNICAST in kinds:
            busy = {node for lan in shape.lans for node in lan.members}
            busy.update(*(shape.peers(nodes)[host] for host in shape.hosts))
            idle = [node for node in routers[2:] if node not in busy]
            marks += [(UNICAST, node) for node in idle[: self.choices.below(3)]]
        return replace(shape, marks=tuple(sorted(marks)))

    def _idle_laps(self, pause_s: float) -> int:
        """Returns how many laps an idle token makes. Some get many, for a solution that tires."""
        if pause_s < 1 or not self.choices.chance(0.3):
            return 2
        return 12 if self._few_steps else 120

    def _trial(
        self,
        params: dict[str, Any],
        network: Network,
        pause_s: float,
        pace: Pace | None = None,
        steps: Steps | None = None,
    ) -> Trial:
        if bound := self.model.round_trip:  # Even calm delays may be too long for it.
            least_s, most_s = network.delay
            most_s = min(most_s, round(params[bound] * _SHARE_OF_BOUND, 6))
            network = replace(network, delay=(min(least_s, most_s), most_s))
        nodes = self._nodes()
        workload = self._workload(nodes, params, pause_s)
        scenario = self.algorithm.scenario(nodes, params, workload, network=network)
        if self.model.shapes:
            scenario = replace(scenario, topology=self._shape(nodes))
        long_runs = self.algorithm.search.never_idle or (
            self._few_steps and bool(self.model.round_trip)
        )
        hasty = long_runs and self.choices.chance(_EARLY_END_SHARE)
        schedule = Schedule(self.choices.below(2**31), pace, steps=steps, hasty=hasty)
        if self.algorithm.idle_messages:
            schedule = replace(schedule, idle_laps=self._idle_laps(pause_s))
        return Trial(scenario, schedule)
