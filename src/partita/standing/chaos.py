"""Draws a seeded stream of faults that are possible when they come, and what undoes each."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import get_args

from partita.engine.assumptions import views
from partita.engine.scenario_file import check_fault
from partita.engine.spec import Algorithm
from partita.model.choices import Choices, Schedule, Stream
from partita.model.errors import InputError, resolve
from partita.model.faults import (
    NODE_MOVES,
    STRATEGIES,
    Clock,
    Fault,
    FaultKind,
    Network,
    NodeState,
    Planned,
)
from partita.model.scenario import Scenario

_UNDONE_BY: dict[FaultKind, FaultKind] = {"crash": "restart", "pause": "resume"}
_ON_NODES: tuple[FaultKind, ...] = ("crash", "pause", "clock", "byzantine")
_ON_NETWORK: tuple[FaultKind, ...] = ("partition", "cut", "delay", "loss", "duplicate", "reorder")
KINDS = (*_ON_NODES, *_ON_NETWORK)
_MOST_AT_ONCE = 3
_LONGEST_DELAY_MS = 500


def parse_kinds(text: str) -> list[FaultKind]:
    """Parses `--faults`. Restart, resume and heal may be named, though they come in any case."""
    words = filter(None, map(str.strip, text.split(",")))
    named = {resolve(word, get_args(FaultKind), "fault") for word in words}
    if kinds := [kind for kind in KINDS if kind in named]:
        return kinds
    raise InputError(f"--faults needs one or more of {', '.join(KINDS)}.")


class Chaos:
    """Chooses faults, and does no I/O. The same seed and the same states give the same faults."""

    def __init__(
        self,
        algorithm: Algorithm,
        scenario: Scenario,
        seed: int,
        kinds: Sequence[FaultKind] | None = None,
        *,
        network_has_faults: bool = False,
        wrong_clocks: Collection[int] = (),
        has_traitors: bool = False,
    ) -> None:
        """Without `kinds`, it stays inside the algorithm's model.

        It leaves alone what others have broken, since it could not put that back as it was.
        """
        self._algorithm, self._scenario, self._in_model = algorithm, scenario, kinds is None
        self._network_has_faults, self._wrong_clocks = network_has_faults, wrong_clocks
        self._stream = Choices(Schedule(seed)).stream("chaos")
        self._active: list[Fault] = []
        self._has_traitors = has_traitors
        self._byzantine_faults: set[Fault] = set()
        """A node that has lied stays a traitor to the model, since its lies live on."""
        model, size = algorithm.model.under(scenario.params), len(scenario.nodes)
        self._most_down = model.max_down(size) if "crash" in model.tolerates else size - 1
        self._restarts = not self._in_model or "restart" in model.tolerates
        layout = views(model, scenario.nodes, scenario.topology)
        self._links = [(view.id, to) for view in layout.values() for to in view.peers]
        self.kinds: list[FaultKind] = []
        for kind in kinds or KINDS:
            if not (objection := self._objection(kind)):
                self.kinds.append(kind)
            elif kinds:
                raise InputError(f"--faults {kind}: {objection}")
        if not self.kinds:
            raise InputError(f"{algorithm.name} tolerates no fault here: name some with --faults.")

    def next(self, states: Mapping[int, NodeState]) -> Fault | None:
        """Returns a new fault or the end of one, if either is possible. Pass it to `applied`."""
        endings = [f for f in self.endings(states) if self._restarts or f.kind != "restart"]
        ends = endings and self._stream.chance(len(self._active) / _MOST_AT_ONCE)
        fresh = [] if ends else list(self._new_faults(states))
        return self._stream.pick(fresh or endings) if fresh or endings else None

    def applied(self, fault: Fault) -> None:
        if ended := [each for each in self._active if ending_of(each) == fault]:
            self._active = [each for each in self._active if each not in ended]
        else:
            self._active.append(fault)
            if fault.strategy:
                self._byzantine_faults.add(fault)

    def keep_only(self, holding: Collection[Fault]) -> None:
        """Forgets the faults that somebody else has ended or replaced."""
        self._active = [each for each in self._active if each in holding]

    def endings(self, states: Mapping[int, NodeState]) -> list[Fault]:
        """Returns what undoes all that still holds.

        Someone else may have moved a node meanwhile.
        """
        self._active = [each for each in self._active if _possible(ending_of(each), states)]
        return list(dict.fromkeys(map(ending_of, self._active)))

    def _objection(self, kind: FaultKind) -> str | None:
        """Returns why this kind of fault cannot be played here, or None if it can."""
        nodes = self._scenario.nodes
        if kind in _ON_NETWORK and self._network_has_faults:
            return "the network has faults already: end them with `partita heal`."
        if kind in _ON_NETWORK and not self._links:
            return "this cluster has no links."
        if kind == "byzantine" and self._has_traitors:
            return "the cluster has had a traitor, whose lies may live on."
        if kind == "crash" and self._most_down < 1:
            return "no node of this cluster may be down."
        sample = self._draw(kind, nodes, Choices(Schedule()).stream("sample"))
        try:
            check_fault(sample, self._algorithm, self._scenario)
        except InputError as error:
            return str(error)
        return None if self._allowed(sample) else "it is outside the model."

    def _new_faults(self, states: Mapping[int, NodeState]) -> Iterator[Fault]:
        """Yields one fault of each kind that can come now."""
        taken = {fault.node for fault in self._active}
        free = [n for n in self._scenario.nodes if states[n] == "running" and n not in taken]
        down = sum(state == "crashed" for state in states.values())
        running = sum(state == "running" for state in states.values())
        for kind in self.kinds:
            nodes = [n for n in free if kind != "clock" or n not in self._wrong_clocks]
            if kind in _ON_NETWORK:
                possible = all(fault.kind != kind for fault in self._active)
            elif kind == "crash":
                possible = bool(nodes) and down < self._most_down and running > 1
            else:
                possible = bool(nodes)
            if possible and self._allowed(fault := self._draw(kind, nodes, self._stream)):
                yield fault

    def _draw(self, kind: FaultKind, nodes: Sequence[int], stream: Stream) -> Fault:
        match kind:
            case "crash" | "pause":
                return Fault(kind, stream.pick(nodes))
            case "clock":
                offset_s = stream.pick((-1, 1)) * stream.between(1, 50) / 10
                return Fault(kind, stream.pick(nodes), clock=Clock(offset_s))
            case "byzantine":
                strategy = stream.pick([each for each in STRATEGIES if each != "honest"])
                return Fault(kind, stream.pick(nodes), strategy=(strategy,))
            case "partition":
                everyone = self._scenario.nodes
                some = set(stream.sample(everyone, stream.between(1, len(everyone) - 1)))
                groups = sorted(tuple(sorted(side)) for side in (some, set(everyone) - some))
                return Fault(kind, groups=tuple(groups))
            case "cut":
                return Fault(kind, link=stream.pick(self._links))
            case "delay":
                most_ms = _LONGEST_DELAY_MS
                if self._in_model and (bound := self._algorithm.model.round_trip):
                    # A quarter of the round trip leaves as much again for the machine.
                    most_ms = max(1, min(most_ms, int(self._scenario.params[bound] * 250)))
                return Fault(kind, delay=(0.001, stream.between(ceil(most_ms / 5), most_ms) / 1000))
            case _:
                return Fault(kind, rate=stream.between(1, 6) * 5 / 100)

    def _allowed(self, fault: Fault) -> bool:
        """Whether the fault keeps to the model, whatever the cluster's own network is like."""
        if not self._in_model:
            return True
        faults = [*self._active, *self._byzantine_faults, fault]
        faults += [f for f in map(ending_of, faults) if self._restarts or f.kind != "restart"]
        plan = tuple(map(Planned, faults))
        return not self._algorithm.model.departures(
            replace(self._scenario, network=Network(delay=(0, 0)), faults=plan)
        )


def ending_of(fault: Fault) -> Fault:
    if fault.kind == "clock":
        return Fault("clock", fault.node, clock=Clock())
    if fault.kind == "byzantine":
        return Fault("byzantine", fault.node, strategy=("honest",))
    return Fault(_UNDONE_BY.get(fault.kind, "heal"), fault.node)


def _possible(fault: Fault, states: Mapping[int, NodeState]) -> bool:
    if fault.node is None or fault.kind not in NODE_MOVES:
        return True
    return states[fault.node] in NODE_MOVES[fault.kind][0]
