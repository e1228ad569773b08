"""What differs from one routing protocol to the next, for the workload and the checker."""

from collections.abc import Iterable, Mapping, Set
from typing import Annotated, ClassVar, Literal

from google.protobuf.message import Message
from pydantic import Field

from partita.kit import Duration, Finding, History, Scenario, Settings, Span
from partita.kit.topology import Routing
from partita.problems.routing.trees import off_tree
from partita.problems.routing.trips import Flow, Hop, Trip
from partita.problems.routing.world import World
from partita.v1.routing.routing_pb2 import MulticastRequest

Look = tuple[str, Literal["thin", "strong", "dashed"]]
"""The legend's word for an edge, and its style."""


class Params(Settings):
    second: Annotated[Duration, Field(gt=0)] = 0.05
    """How long one second of the protocol's timers lasts, if it has any. 1s gives the RFC's."""
    round_trip: Annotated[Duration, Field(gt=0)] = 0.1
    """No message and its answer take this long."""


class Protocol:
    """The defaults suit one that keeps a tree of shortest paths from each source, and answers every
    change at once. Times are the most that a right solution needs."""

    routing: ClassVar[Routing] = Routing()
    warm_ups: ClassVar[int] = 0
    """How many packets of a flow, `warm_up_s` apart, it takes to shape its tree after a change."""
    probes: ClassVar[int] = 0
    """How many packets, two hops apart, an overlapping workload sends as routes are learnt."""
    lifetime: ClassVar[float] = 0
    """Of its longest-lived soft state, in the protocol's seconds. Searches then wait that out."""
    signals: ClassVar[Mapping[str, str]] = {}
    """The messages that the report draws as edges, by type, with the legend's word for each."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.second_s = scenario, scenario.params["second"]
        self.hop_s: float = max(scenario.params["round_trip"] / 2, scenario.longest_delay_s)

    def flight_s(self, world: World) -> float:
        """For a packet to get wherever it goes."""
        return (world.depth + 1) * self.hop_s

    def join_s(self, world: World) -> float:
        """For a Join or a Leave to take effect."""
        return self.flight_s(world)

    def recovery_s(self, world: World) -> float:
        """For the network to work after boot, or after the last Reroute that a fault brings."""
        return 2 * self.flight_s(world)

    def warm_up_s(self, world: World, source: int) -> float:
        """For all that one packet sets off."""
        return 2 * self.flight_s(world)

    def stale_s(self) -> float:
        """For how long after a fault the tree may be one that works, but is not the cheapest."""
        return 0.0

    def refloods(self, history: History) -> Iterable[tuple[Flow, Span]]:
        """When a flow's state may expire, so that it needs its warm-up packets again."""
        return ()

    def request(self, source: int, group: int, text: str) -> Message:
        """For `Multicast`. A request of another type keeps the numbers of these two fields."""
        return MulticastRequest(group=group, text=text)

    def audience(self, world: World, trip: Trip, members: Set[int]) -> Set[int]:
        """The members that must get the packet."""
        return members & world.distances(trip.source).keys()

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        """How a settled packet cost more than it may. The message calls it "it"."""
        return off_tree(world, trip.source, trip.hops, audience)

    def blockage(self, world: World, trip: Trip, member: int) -> tuple[str, int] | None:
        """Where a packet stopped short of a member, in a sentence and as a position. None blames
        a shortest path from its source."""
        return None

    def look(self, hop: Hop, *, useful: bool) -> Look:
        """How the report draws a packet's hop. A `useful` one was on its way to a member."""
        return ("tree", "strong") if useful else ("flood", "thin")

    def entries(self, history: History) -> Set[tuple[int, int, int]] | None:
        """The router, source and group of each entry of state that the messages imply, with 0 for
        any source. None leaves that to `measures.named_entries`."""
        return None
