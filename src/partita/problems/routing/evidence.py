"""What a run must have had for a routing property to count as tested."""

from partita.problems.routing.rules import Evidence, evidence
from partita.problems.routing.run import Run


def sent(*types: str) -> Evidence[Run]:
    """Returns the evidence that a message of one of these types was sent."""
    return Evidence(
        lambda run: any(send.type in types for _, send in run.history.peer_sends),
        f"no {' or '.join(types)} was sent",
    )


def steady_and_sent(*types: str) -> Evidence[Run]:
    """Returns the evidence that a packet was steady, and one of these types was sent."""
    return Evidence(
        lambda run: bool(run.steady) and sent(*types).is_in(run),
        f"no packet was steady, or no {' or '.join(types)} was sent",
    )


@evidence("no packet left its source")
def any_hop(run: Run) -> bool:
    return any(packet.hops for packet in run.traffic.packets.values())


@evidence("no packet left its source or was delivered")
def any_hop_or_delivery(run: Run) -> bool:
    return bool(run.traffic.deliveries) or any_hop.is_in(run)


@evidence("no packet was sent while the network and its group were still")
def any_steady(run: Run) -> bool:
    return bool(run.steady)


@evidence("no router forwarded a steady packet")
def any_forwarded(run: Run) -> bool:
    return any(hop.node != each.packet.source for each in run.steady for hop in each.packet.hops)


@evidence("no steady packet had a member in reach")
def any_delivery_due(run: Run) -> bool:
    return any(each.must_arrive and each.receivers for each in run.steady)


@evidence("no settled packet was delivered")
def any_settled_delivery(run: Run) -> bool:
    return any(each.settled and each.packet.deliveries for each in run.steady)


@evidence("no packet was sent after its tree had had time to settle")
def any_cost_judged(run: Run) -> bool:
    return any(each.cost_judged for each in run.steady)
