"""An algorithm's model, and the ways in which a scenario or a run can leave it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, get_args

from partita.engine.fault_summary import FaultSummary, observed_faults, planned_faults
from partita.engine.links import longest_hold_back_s
from partita.model.faults import RATE_FAULTS, Clock, Fault, FaultKind, traitors_in
from partita.model.routing import Routing
from partita.model.scenario import Scenario
from partita.model.shapes import Shape
from partita.model.topology import Knowledge, Topology, View, full_mesh
from partita.model.trace import Event

_ROUNDING_S = 1e-6
_TOLERABLE = frozenset(get_args(FaultKind))

Departure = tuple[str, int]
"""A way in which a run leaves its model, and the position in the trace at which it does."""


def minority(nodes: int) -> int:
    """Returns the most nodes that can be down while a majority is up. It is for `max_down`."""
    return (nodes - 1) // 2


def _all_but_one(nodes: int) -> int:
    return nodes - 1


@dataclass(frozen=True)
class Model:
    """What an algorithm may assume. `check` stays inside it; a scenario may leave it."""

    topology: Callable[[Sequence[int]], Topology] = full_mesh
    """Gives the links and roles of nodes with these ids."""
    topology_name: str = "full mesh"
    """What the handout calls that topology."""
    knows: Knowledge = "all"
    """Which ids a node knows at boot."""
    fifo: bool = False
    """Whether each link delivers its messages in order."""
    round_trip: str | None = None
    """If delay is bounded: the name of the parameter that is longer than any round trip."""
    tolerates: frozenset[FaultKind] = frozenset()
    """The faults that a solution must cope with, of `crash`, `restart`, `loss`, `duplicate`,
    `partition` and `byzantine`. With `loss`, a cut link drops messages. A partition that is
    tolerated need not heal. Without a bound on delay, pauses and partitions that end are always
    allowed, since they only make messages slow."""
    tolerates_under: Callable[[Mapping[str, Any]], frozenset[FaultKind]] | None = None
    """If the parameters decide: which of `tolerates` hold under these."""
    min_nodes: int = 1
    """The fewest nodes that a cluster may have."""
    max_down: Callable[[int], int] = _all_but_one
    """How many of that many nodes may be down at once. If a lab does not say, any number may,
    as long as one is up in the end."""
    latecomers: Callable[[tuple[int, ...]], tuple[int, ...]] = lambda nodes: ()
    """Those that are down at time zero, and join when the workload restarts them. A standing
    cluster has no workload to do that, so there all nodes start at once."""
    shapes: tuple[Shape, ...] = ()
    """If any connected graph will do: those that a search tries, the default first. They take the
    place of the links of `topology`. Links may be one-way if one of these is directed."""
    breaches: Callable[[Scenario], Iterable[str]] = lambda scenario: ()
    """Names the assumptions, beyond those above, that a scenario breaks. For a run, the
    scenario has only the faults that took effect, each with its time."""
    recovery_s: Callable[[Scenario], float] | None = None
    """If nodes crash one at a time: the least time from one crash to the next."""
    routing: Routing | None = None
    """If `shapes` are networks of routers and hosts. A cut link then drops messages, and
    `tolerates` may have cut, which need not heal."""
    max_traitors: Callable[[Scenario], int] = lambda scenario: (len(scenario.nodes) - 1) // 3
    """If it tolerates `byzantine`: how many nodes may be traitors in one run."""
    forgeable: tuple[str, ...] = ()
    """The fields that a traitor lies about, as `Type.field`. It withholds only those types. If
    there are none, it may touch every field of every message."""
    clocks: Callable[[Scenario], Mapping[int, Clock]] = lambda scenario: {}
    """The clocks that nodes boot with. If there are any, the trace begins with an `Epoch`."""
    survives_outages: bool = False
    """Whether any number of nodes may be down for a while. `max_down` then limits those that stay
    down."""

    def __post_init__(self) -> None:
        if unknown := set(self.tolerates) - _TOLERABLE:
            raise ValueError(f"a model can tolerate {sorted(_TOLERABLE)}, and not {min(unknown)!r}")
        object.__setattr__(self, "tolerates", frozenset(self.tolerates))  # A model is hashed.

    def under(self, params: Mapping[str, Any]) -> Model:
        """The model of a run that has these parameters."""
        if not self.tolerates_under:
            return self
        return replace(self, tolerates=self.tolerates_under(params), tolerates_under=None)

    @property
    def may_lose_calls(self) -> bool:
        """Whether a program must cope with a call that passes its deadline."""
        return not self.tolerates.isdisjoint({"loss", "partition", "cut"})

    def __str__(self) -> str:
        if self.tolerates_under:
            faults = ", ".join(sorted(self.tolerates))
            least = replace(self, tolerates=frozenset(), tolerates_under=None)
            return f"{least}; with some parameters, also {faults}"
        return ", ".join(
            [
                self.topology_name,
                "lossy" if "loss" in self.tolerates else "reliable",
                "FIFO" if self.fifo else "any order",
                f"round trip under {self.round_trip}" if self.round_trip else "any delay",
                *(["links that fail"] if "cut" in self.tolerates else []),
                " and ".join(sorted(self.tolerates - {"loss", "cut"})) or "no crashes",
                *(["one at a time"] if self.recovery_s else []),
            ]
        )

    def most_down_at_once(self, nodes: int) -> int:
        if self.survives_outages or self.max_down is _all_but_one:
            return nodes
        return self.max_down(nodes)

    def departures(self, scenario: Scenario, events: Sequence[Event] = ()) -> list[str]:
        """The ways in which a run left this model. With no `events`, those that its plan shows."""
        return list(self.departure_positions(scenario, events))

    def departure_positions(
        self, scenario: Scenario, events: Sequence[Event] = ()
    ) -> dict[str, int]:
        """Each departure, with the position of the first event that is outside the model.

        A fault that is wrong only in that it never ends has the position `len(events)`.
        """
        model, end = self.under(scenario.params), len(events)
        summary = planned_faults(scenario)
        if events:
            summary = observed_faults(scenario, events, self.latecomers(scenario.nodes))
        departures = [
            *sorted(model._forbidden_faults(scenario, summary, end)),
            *model._too_many_crashes(scenario, summary, end),
            *model._overlapping_crashes(scenario, summary),
            *model._too_many_traitors(scenario, summary),
            *model._own_breaches(scenario, summary),
        ]
        if len(scenario.nodes) < self.min_nodes:
            departures.append(("too few nodes", 0))
        positions: dict[str, int] = {}
        for name, position in departures:
            positions[name] = min(position, positions.get(name, position))
        return positions

    def _forbidden_faults(
        self, scenario: Scenario, summary: FaultSummary, end: int
    ) -> Iterator[Departure]:
        network = scenario.network
        allowed = {*self.tolerates, "heal", "resume", "delay", "clock"}
        if "restart" in allowed:
            allowed.add("crash")
        if not self.fifo:
            allowed.add("reorder")
        if not self.round_trip:
            if network.direct:  # TCP sends a lost packet again.
                allowed.add("loss")
            # Without a bound on delay, a pause or a cut that ends is only a slow message.
            yield from ((kind, end) for kind in summary.unended - allowed)
            allowed |= {"pause", "partition", "cut"}
        faults = [(0, fault) for fault in network.as_faults()]
        faults += [(position, planned.fault) for position, planned in summary.faults]
        faults += [(position, Fault("restart")) for position in summary.restarts]
        longest_s, held_back = 0.0, False
        for position, fault in faults:
            if fault.kind in RATE_FAULTS and not fault.rate:
                continue
            if fault.kind not in allowed:
                yield fault.kind, position
            elif fault.kind == "reorder":
                held_back = True
            elif fault.delay:
                longest_s = max(longest_s, fault.delay[1])
            one_way_s = longest_s + longest_hold_back_s(longest_s) if held_back else longest_s
            if self.round_trip and 2 * one_way_s >= scenario.params[self.round_trip]:
                yield "delay", position

    def _too_many_crashes(
        self, scenario: Scenario, summary: FaultSummary, end: int
    ) -> Iterator[Departure]:
        if self.tolerates.isdisjoint({"crash", "restart"}):
            return  # The first crash was a departure already.
        nodes = len(scenario.nodes)
        at_once = [at for at, count in summary.down if count > self.most_down_at_once(nodes)]
        if summary.left_down > (self.max_down(nodes) if "crash" in self.tolerates else 0):
            yield "crash", min(at_once, default=end)
        elif at_once:
            yield "too many nodes down at once", at_once[0]

    def _overlapping_crashes(
        self, scenario: Scenario, summary: FaultSummary
    ) -> Iterator[Departure]:
        if not self.recovery_s:
            return
        least_s = self.recovery_s(scenario) - _ROUNDING_S
        # A real crash comes a little after its time, so the plan stands if it holds them all.
        timed = planned_faults(scenario).crashes
        all_timed = len(timed) >= len(summary.crashes) and not any(
            planned.after and planned.fault.kind == "crash" for planned in scenario.faults
        )
        if not all_timed or _too_soon(timed, least_s):
            yield from (("overlapping crashes", at) for at in _too_soon(summary.crashes, least_s))

    def _too_many_traitors(self, scenario: Scenario, summary: FaultSummary) -> Iterator[Departure]:
        if "byzantine" not in self.tolerates:
            return
        traitors: set[int | None] = set()
        for position, planned in summary.faults:
            traitors |= traitors_in([planned.fault])
            if len(traitors) > self.max_traitors(scenario):
                yield "too many traitors", position

    def _own_breaches(self, scenario: Scenario, summary: FaultSummary) -> Iterator[Departure]:
        """`breaches` sees the faults that took effect. A bisection finds the one that did it."""
        faults = tuple(planned for _, planned in summary.faults)
        positions = [0, *(position for position, _ in summary.faults)]

        def is_breached(name: str, count: int) -> bool:
            return name in self.breaches(replace(scenario, faults=faults[:count]))

        for name in self.breaches(replace(scenario, faults=faults)):
            count = bisect_left(range(len(faults)), True, key=partial(is_breached, name))
            yield name, positions[count]

    def bears_traitors(self, scenario: Scenario, faults: Iterable[Fault]) -> bool:
        """It allows as many as these faults make."""
        tolerated = "byzantine" in self.under(scenario.params).tolerates
        return len(traitors_in(faults)) <= (self.max_traitors(scenario) if tolerated else 0)


def _too_soon(crashes: Sequence[tuple[int, float]], least_s: float) -> list[int]:
    """The positions of the crashes that follow another within `least_s`."""
    return [at for (_, last_s), (at, time_s) in pairwise(crashes) if time_s - last_s < least_s]


@lru_cache(maxsize=8)
def views(model: Model, nodes: tuple[int, ...], shape: Shape | None) -> Mapping[int, View]:
    """Returns what each node knows at boot, by its id."""
    if model.routing:
        return model.routing.topology(shape or model.shapes[0], nodes).views(model.knows)
    topology = model.topology(nodes)
    return (replace(topology, peers=shape.peers(nodes)) if shape else topology).views(model.knows)
