"""A run as the routing checks see it, with what may be demanded of each packet.

That depends on how long all had been still when the packet was sent. `problem.md` defines the
words for it: steady and settled.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from math import inf
from operator import attrgetter
from typing import NamedTuple

from partita.kit import History, Span, group_by, in_order, per_history
from partita.kit.quiet import Spans
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.rules import Rules
from partita.problems.routing.timeline import Timeline
from partita.problems.routing.traffic import Flow, Steady, TracedPacket, Traffic


class Run(NamedTuple):
    """A history, and all that has been read from it."""

    history: History
    protocol: Protocol
    traffic: Traffic
    timeline: Timeline
    steady: list[Steady]
    """In order."""


def read_run(history: History) -> Run:
    """Returns the run of a history. The work is done only once for each."""
    return Run(history, *_analyse(history))


rule = Rules(read_run)


@per_history
def _analyse(history: History) -> tuple[Protocol, Traffic, Timeline, list[Steady]]:
    protocol: Protocol = history.scenario.workload.protocol(history.scenario)
    traffic, timeline = Traffic(history, protocol.service), Timeline(history, protocol)
    asked = (packet for packet in traffic.packets.values() if packet.at in timeline.members)
    flows = group_by(
        (packet for packet in asked if packet.returned_s is not None), attrgetter("flow")
    )
    refloods = defaultdict[Flow, list[Span]](list)
    for flow, span in protocol.refloods(traffic, timeline.network_at):
        refloods[flow].append(span)
    end = history.end
    end_s = end.time if end and end.settled and not end.idle else inf
    steady = (
        _steady(packets, protocol, timeline, Spans(refloods[flow]), end_s)
        for flow, packets in flows.items()
    )
    return protocol, traffic, timeline, in_order(*steady)


def _steady(
    packets: list[TracedPacket],
    protocol: Protocol,
    timeline: Timeline,
    refloods: Spans,
    end_s: float,
) -> Iterator[Steady]:
    """Yields those of one flow's packets that were steady."""
    times = [packet.time for packet in packets]
    source, group = packets[0].flow
    regrouping = timeline.regrouping.get(group, Spans(()))

    @cache
    def warm_up_s(network: NetworkState) -> float:
        return protocol.warm_up_s(network, source) if protocol.warm_ups else 0

    def shaped_s(since_s: float, network: NetworkState) -> float:
        """Returns when the packets that were sent from then on had shaped the flow's tree."""
        for _ in range(protocol.warm_ups):
            index = bisect_left(times, since_s)
            since_s = times[index] + warm_up_s(network) if index < len(times) else inf
        return since_s

    for index, packet in enumerate(packets):
        network = timeline.network_at(packet.time)
        landed_s = (packet.returned_s or packet.time) + protocol.flight_s(network)
        still_s = max(timeline.recovering.over_at(landed_s), regrouping.over_at(landed_s))
        if still_s > packet.time or landed_s > end_s or not network.consistent:
            continue
        flooded_s = max(still_s, refloods.over_at(landed_s))
        fresh_s = max(flooded_s, timeline.stale.over_at(landed_s))
        settled = shaped_s(flooded_s, network) <= packet.time
        alone = index == 0 or times[index - 1] + warm_up_s(network) <= packet.time
        yield Steady(
            packet,
            network,
            protocol.receivers(network, packet, timeline.members[packet.at] - network.down),
            must_arrive=settled or alone,
            settled=settled,
            cost_judged=shaped_s(fresh_s, network) <= packet.time,
        )
