"""What differs from one routing protocol to the next, for the workload and the checks."""

from collections.abc import Callable, Iterable, Mapping, Set
from itertools import chain
from typing import Annotated, ClassVar, Literal, NamedTuple

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.kit import Duration, Field, Finding, History, Parameters, Scenario, Span
from partita.kit.topology import Routing
from partita.problems.routing.network import NetworkState, intact_network, longest_hop_s
from partita.problems.routing.traffic import Flow, Hop, Steady, TracedPacket, Traffic
from partita.problems.routing.trees import off_tree
from partita.v1.routing.routing_pb2 import MulticastRequest

ANY_SOURCE = 0


class Params(Parameters):
    second: Annotated[Duration, Field(gt=0)] = 0.05
    """How long one second of the protocol's timers lasts, if it has any. 1s gives the RFC's."""
    round_trip: Annotated[Duration, Field(gt=0)] = 0.1
    """No message and its answer take this long."""


class EdgeStyle(NamedTuple):
    """How a report draws a hop."""

    legend: str
    line: Literal["thin", "strong", "dashed"]


class StateEntry(NamedTuple):
    """One entry of a router's multicast state: (S,G), or (*,G) with `ANY_SOURCE`."""

    router: int
    source: int
    group: int


class Protocol:
    """Says how long a routing protocol may take over each change, and what its packets may cost.

    Each time is the most that a right solution needs. The defaults suit a protocol that keeps a
    tree of shortest paths from each source, and answers every change at once.
    """

    service: ClassVar[ServiceDescriptor]
    """The peer rpcs."""
    routing: ClassVar[Routing] = Routing()
    warm_ups: ClassVar[int] = 0
    """How many packets of a flow, `warm_up_s` apart, it takes to shape its tree after a change."""
    probes: ClassVar[int] = 0
    """How many packets, two hops apart, an overlapping workload sends as routes are learnt."""
    lifetime: ClassVar[float] = 0
    """Of its longest-lived soft state, in the protocol's seconds. Searches then wait that out."""
    drawn_messages: ClassVar[Mapping[str, str]] = {}
    """The control messages that a report draws as edges, each with its word in the legend."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.second_s: float = scenario.params["second"]
        self.hop_s = longest_hop_s(scenario)
        self.intact = intact_network(scenario, self.routing)
        """The network before any fault."""

    def flight_s(self, network: NetworkState) -> float:
        """Returns the time for a packet to get wherever it goes."""
        return (network.depth + 1) * self.hop_s

    def join_s(self, network: NetworkState) -> float:
        """Returns the time for a Join or a Leave to take effect."""
        return self.flight_s(network)

    def recovery_s(self, network: NetworkState) -> float:
        """Returns the time for the network to work after boot, or after a fault's last Reroute."""
        return 2 * self.flight_s(network)

    def warm_up_s(self, network: NetworkState, source: int) -> float:
        """Returns the time for all that one packet sets off."""
        return 2 * self.flight_s(network)

    def stale_s(self) -> float:
        """Returns for how long after a fault a tree may work, but not be the cheapest."""
        return 0.0

    def refloods(
        self, traffic: Traffic, network_at: Callable[[float], NetworkState]
    ) -> Iterable[tuple[Flow, Span]]:
        """Returns when a flow's state may expire, so that it needs its warm-up packets again."""
        return ()

    def request(self, group: int, text: str) -> Message:
        """Returns the request for `Multicast`. One of another type also has `group` and `text`."""
        return MulticastRequest(group=group, text=text)

    def receivers(self, network: NetworkState, packet: TracedPacket, members: Set[int]) -> Set[int]:
        """Returns the members that must get the packet."""
        return members & network.distances(packet.source).keys()

    def waste(self, steady: Steady) -> Finding | None:
        """Finds how a settled packet cost more than it may. The message calls it "it"."""
        return off_tree(steady.network, steady.packet.source, steady.packet.hops, steady.receivers)

    def blockage(self, steady: Steady, member: int) -> Finding | None:
        """Says where a packet stopped short of a member. None blames a shortest path to it."""
        return None

    def edge_style(self, hop: Hop, *, useful: bool) -> EdgeStyle:
        """Says how a report draws a packet's hop. A `useful` one was on its way to a member."""
        return EdgeStyle("tree", "strong") if useful else EdgeStyle("flood", "thin")

    def entries(self, history: History, traffic: Traffic) -> set[StateEntry]:
        """Returns the state that the routers must have had, by the messages that they saw.

        A router has an entry for each group that a control message to or from it names.
        """
        entries = self.entries_of_packets(traffic) if self.warm_ups else set()
        for hop in chain.from_iterable(traffic.control.values()):
            message = traffic.message_of(hop)
            flows = [(ANY_SOURCE, group) for group in getattr(message, "groups", ())]
            if group := getattr(message, "group", 0):
                flows.append((getattr(message, "source", ANY_SOURCE), group))
            for router in filter(self.intact.is_router, (hop.node, *hop.to)):
                entries |= {StateEntry(router, *flow) for flow in flows}
        return entries

    def entries_of_packets(self, traffic: Traffic) -> set[StateEntry]:
        """Returns an entry for each flow of which a router had a packet."""
        return {
            StateEntry(node, *packet.flow)
            for packet in traffic.packets.values()
            for node in (packet.source, *packet.arrivals)
            if self.intact.is_router(node)
        }


class ToAllRouters(Protocol):
    """A protocol whose trees lead to every router, whoever has joined."""

    def join_s(self, network: NetworkState) -> float:
        return self.hop_s

    def waste(self, steady: Steady) -> Finding | None:
        packet, network = steady.packet, steady.network
        routers = filter(network.is_router, network.distances(packet.source))
        return off_tree(network, packet.source, packet.hops, {*routers, *steady.receivers})


class Rooted(Protocol):
    """A protocol whose trees have one root. `routing.special` has its role."""

    def receivers(self, network: NetworkState, packet: TracedPacket, members: Set[int]) -> Set[int]:
        """Excuses a source that a cut parts from the root.

        The root's own failure is outside the model, and nothing excuses it, so that a scenario can
        show what it costs.
        """
        if network.root in network.down or network.reaches_root(packet.source):
            return super().receivers(network, packet, members)
        return members & {packet.source}
