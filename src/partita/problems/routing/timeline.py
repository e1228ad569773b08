"""Reads from a trace when the network and the groups changed, and when they were still again."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from math import inf
from typing import Any

from partita.kit import Call, History, Injected, Returned, Span, in_order
from partita.kit.quiet import Spans
from partita.problems.routing.network import NetworkChange, NetworkState, network_changes
from partita.problems.routing.protocol import Protocol


@dataclass(slots=True)
class Membership:
    """The positions from which and up to which a node may deliver a group's packets."""

    joined_at: int
    left_at: int
    """The length of the trace, if it never left."""


class Timeline:
    """The changes of the network and of the groups, and the time that each may take."""

    def __init__(self, history: History, protocol: Protocol) -> None:
        self.memberships = defaultdict[tuple[int, int], list[Membership]](list)
        """By node and group."""
        self.members: dict[int, frozenset[int]] = {}
        """By the position of each Multicast, the members of its group."""
        self._groups = defaultdict[int, frozenset[int]](frozenset)
        changes = network_changes(history, protocol.routing)
        self._times = [-inf, *(change.time for change in changes)]
        self._networks = [protocol.intact, *(change.network for change in changes)]

        recoveries, regroupings = self._replay(history, protocol, changes)
        # Before a load, the last Reroute may have come at any moment.
        began_s = 0.0 if history.has_all_calls else history.events[0].time
        boot = (-inf, began_s + protocol.recovery_s(protocol.intact))
        self.recovering = Spans([boot, *recoveries])
        """While the protocol may still be answering the boot or a fault."""
        self.stale = Spans(
            (since_s, until_s + protocol.stale_s()) for since_s, until_s in recoveries
        )
        """While the trees may work, but not be the cheapest."""
        self.regrouping = {group: Spans(spans) for group, spans in regroupings.items()}
        """By group, while a Join or a Leave may still be taking effect."""

    def network_at(self, time_s: float) -> NetworkState:
        return self._networks[bisect_right(self._times, time_s) - 1]

    def _replay(
        self, history: History, protocol: Protocol, changes: list[NetworkChange]
    ) -> tuple[list[Span], dict[int, list[Span]]]:
        """Follows who is a member. Returns the spans of recovery, and of each group's changes."""
        recoveries: list[Span] = []
        regroupings = defaultdict[int, list[Span]](list)
        _, convergence_s = history.scenario.workload.convergence
        network = protocol.intact
        crashed: set[int] = set()
        leaves: set[Call[Any, Any]] = set()
        events: list[NetworkChange | Injected | Returned[Any, Any] | Call[Any, Any]] = in_order(
            changes, history.faults("crash", "restart"), history.returns("Leave"), history.calls()
        )
        for event in events:
            match event:
                case NetworkChange():
                    network = event.network
                    until_s = event.time + convergence_s + protocol.recovery_s(network)
                    recoveries.append((event.time, until_s))
                case Injected(kind="restart"):
                    crashed.discard(event.node)
                case Injected(kind="crash"):
                    crashed.add(event.node)
                    for group in self._groups:
                        self._leave(event.at, event.node, group)
                case Returned() if event.call in leaves:
                    self._leave(event.at, event.node, event.call.request.group)
                case Call() if event.node in crashed:
                    pass
                case Call(rpc="Multicast"):
                    self.members[event.at] = self._groups[event.request.group]
                case Call(rpc="Reroute"):
                    until_s = _ended_s(history, event) + protocol.recovery_s(network)
                    recoveries.append((event.time, until_s))
                case Call(rpc="Join" | "Leave"):
                    group = event.request.group
                    until_s = _ended_s(history, event) + protocol.join_s(network)
                    regroupings[group].append((event.time, until_s))
                    if event.rpc == "Leave":
                        leaves.add(event)
                    elif event.node not in self._groups[group]:
                        self._groups[group] |= {event.node}
                        membership = Membership(event.at, len(history.events))
                        self.memberships[event.node, group].append(membership)
        return recoveries, regroupings

    def _leave(self, at: int, node: int, group: int) -> None:
        if node in self._groups[group]:
            self._groups[group] -= {node}
            self.memberships[node, group][-1].left_at = at


def _ended_s(history: History, call: Call[Any, Any]) -> float:
    if call.aborted_at is not None:
        return history.events[call.aborted_at].time
    return inf if call.returned_s is None else call.returned_s
