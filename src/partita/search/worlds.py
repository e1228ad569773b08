"""The stages of a search, from calm to harsh, and the worlds that each of them tries.

Every world is an ordinary scenario inside the algorithm's model.
"""

from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from partita.engine.spec import Algorithm, Model
from partita.model.choices import Dice, Pace, Stream
from partita.model.faults import CALM_DELAY, Fault, Network, Planned, Step, Trigger
from partita.model.scenario import Scenario
from partita.model.trace import Deliver, Inject, Report, Return, Send, Write
from partita.search.trial import Outcome, Trial

Campaign = Generator[Trial, Outcome, None]
"""Yields trials for ever, and may aim each at what the one before it did."""

# Gaps, unequal digit counts, and values past Python's cache of small integers.
_ODD_IDS = (1, 2, 3, 5, 7, 8, 9, 10, 11, 16, 20, 23, 42, 64, 95, 100, 101, 300, 999, 1000, 4097)
_STALLS_S = (2.0, 7.0, 35.0, 130.0, 130.0, 400.0)
_REAL_STALLS_S = (1.5,)


class Worlds:
    def __init__(self, algorithm: Algorithm, choices: Stream, *, real: bool) -> None:
        """On `real` backends seconds are dear, so times stay short."""
        self._algorithm, self._model = algorithm, algorithm.model
        self._choices, self._real = choices, real
        self._defaults = dict(algorithm.params())

    def calm(self) -> Campaign:
        while True:
            yield self._calm_world()

    def reordered(self) -> Campaign:
        while True:
            yield self._rough_world()

    def stalled(self) -> Campaign:
        """One message, node or client is held for far longer than anyone would wait."""
        choices = self._choices
        while True:
            stall_s = choices.pick(_REAL_STALLS_S if self._real else _STALLS_S)
            if not self._real and choices.chance(0.2):
                yield self._world(self._params(), Network(), None, pause_s=stall_s / 2)
            pilot = yield self._calm_world()
            for _ in range(3):
                if trigger := self._aim(pilot):
                    peers = self._model.topology(pilot.trial.scenario.nodes).peers[trigger.node]
                    stall = Fault("pause", trigger.node, lasts_s=stall_s)
                    if peers and choices.chance(0.6):
                        link = trigger.node, choices.pick(peers)
                        stall = Fault("cut", link=link, lasts_s=stall_s)
                    yield _with(pilot.trial, Planned(stall, after=trigger))

    def crashes(self) -> Campaign:
        return self._faulty(restarts=False)

    def restarts(self) -> Campaign:
        return self._faulty(restarts=True)

    def _faulty(self, *, restarts: bool) -> Campaign:
        """Each further crash is aimed at a step that the run took after the fault before it."""
        choices = self._choices
        while True:
            trial = self._rough_world() if choices.chance(0.6) else self._calm_world()
            nodes, settle_s = trial.scenario.nodes, self._algorithm.settle_s(trial.scenario)

            def crash(node: int, settle_s: float = settle_s) -> Fault:
                away_s = choices.seconds((0, choices.pick([0.01, 0.1, 0.5]) * settle_s))
                comes_back = restarts and choices.chance(0.8)
                return Fault("crash", node, lasts_s=round(away_s, 3) if comes_back else None)

            if self._real or choices.chance(0.7):
                victim = max(nodes) if choices.chance(0.7) else choices.pick(nodes)
                at_s = round(choices.seconds((0, 0.25 * settle_s)), 3)
                trial = _with(trial, Planned(crash(victim), at_s))
            outcome = yield trial
            for _ in range(3):
                faults = [planned.fault for planned in outcome.trial.scenario.faults]
                gone = sum(fault.lasts_s is None for fault in faults)
                if gone + 1 < len(nodes) and (trigger := self._aim(outcome)):
                    outcome = yield _with(
                        outcome.trial, Planned(crash(trigger.node), after=trigger)
                    )

    def _aim(self, outcome: Outcome) -> Trigger | None:
        """A step of that run after its last crash. Every kind is as likely, however rare."""
        counts: Counter[tuple[int, Step, str]] = Counter()
        steps: dict[tuple[Step, str], list[Trigger]] = {}
        types: dict[int, str] = {}
        for event in outcome.events:
            taken: tuple[Step, str]
            if isinstance(event, Send):
                taken, types[event.message] = ("sends", event.type), event.type
            elif isinstance(event, Deliver):
                taken = "receives", types[event.message]
            elif isinstance(event, Report):
                taken = "reports", event.type
            elif isinstance(event, Return):
                taken = "returns", event.rpc
            elif isinstance(event, Write) and event.keys:
                counts.update((event.node, "writes", key) for key in event.keys[1:])
                taken = "writes", event.keys[0]
            else:
                if isinstance(event, Inject) and event.fault.kind == "crash":
                    steps.clear()
                continue
            step, name = taken
            counts[event.node, step, name] += 1
            trigger = Trigger(event.node, step, name, counts[event.node, step, name])
            steps.setdefault(taken, []).append(trigger)
        return self._choices.pick(self._choices.pick(list(steps.values()))) if steps else None

    def _params(self) -> dict[str, object]:
        options = self._algorithm.vary_params
        return {**self._defaults, **self._choices.pick(options[:1] if self._real else options)}

    def _calm_world(self) -> Trial:
        delay = self._choices.pick([CALM_DELAY, CALM_DELAY, (0.005, 0.005)])
        return self._world(self._params(), Network(delay, reorder=0.0), None)

    def _rough_world(self) -> Trial:
        choices, params = self._choices, self._params()
        most_s = choices.pick([0.03, 0.1] if self._real else [0.03, 0.1, 0.5])
        if bound := self._model.round_trip:
            # Real timers and hops take time too, so real runs keep well clear of the bound.
            most_s = round(float(params[bound]) * (0.2 if self._real else 0.49), 6)  # type: ignore[arg-type]
        usual_us = round(most_s * 1e6 / choices.pick([10, 50]))
        pace = choices.pick(
            [
                None,
                Pace(usual_us, held=choices.pick([0.03, 0.1, 0.3])),
                Pace(usual_us, slow_links=choices.pick([0.15, 0.4])),
                Pace(usual_us, held=0.1, slow_links=0.2),
            ]
        )
        pause_s = usual_us / 1e6 if pace and choices.chance(0.5) else most_s / 2
        return self._world(params, Network((CALM_DELAY[0], most_s)), pace, pause_s)

    def _world(
        self, params: dict[str, object], network: Network, pace: Pace | None, pause_s: float = 0.005
    ) -> Trial:
        algorithm, choices = self._algorithm, self._choices
        least, most = algorithm.search_nodes
        size = choices.between(least, most)
        if self._real:
            size = max(size, min(3, most))
        ids = list(range(1, size + 1)) if choices.chance(0.25) else choices.sample(_ODD_IDS, size)
        orders: list[Callable[[list[int]], list[int]]] = [
            sorted,
            lambda ids: sorted(ids, reverse=True),
            choices.shuffled,
            choices.shuffled,
        ]
        nodes = tuple(choices.pick(orders)(ids))
        workload = algorithm.problem.vary(
            choices, nodes, min(pause_s, 0.01) if self._real else pause_s
        )
        scenario = Scenario(algorithm.name, nodes, params, workload, network)
        return Trial(scenario, Dice(choices.below(2**31), pace))


def _with(trial: Trial, planned: Planned) -> Trial:
    return Trial(replace(trial.scenario, faults=(*trial.scenario.faults, planned)), trial.dice)


@dataclass(frozen=True)
class Stage:
    name: str
    meaning: str
    weight: int
    """Its share of a search's runs."""
    applies: Callable[[Model], bool]
    campaign: Callable[[Worlds], Campaign]


STAGES = (
    Stage("calm", "short delays, in order", 2, lambda model: True, Worlds.calm),
    Stage(
        "reordered",
        "slow links, and messages that pass others where they may",
        6,
        lambda model: True,
        Worlds.reordered,
    ),
    Stage(
        "stalled",
        "a message, node or client held for minutes",
        2,
        lambda model: not model.round_trip,
        Worlds.stalled,
    ),
    Stage(
        "crashes",
        "nodes die at protocol steps",
        6,
        lambda model: "crash" in model.tolerates,
        Worlds.crashes,
    ),
    Stage(
        "restarts",
        "nodes die and come back",
        6,
        lambda model: "restart" in model.tolerates,
        Worlds.restarts,
    ),
)


def stages_of(algorithm: Algorithm) -> list[Stage]:
    return [stage for stage in STAGES if stage.applies(algorithm.model)]
