"""What a run must have had for a routing property to count as tested, if several need the same."""

from partita.kit import NotJudged, kept_if
from partita.problems.routing.run import Run


def sent(run: Run, *types: str) -> NotJudged | None:
    was_sent = any(send.type in types for _, send in run.history.peer_sends)
    return kept_if(was_sent, f"no {' or '.join(types)} was sent")


def steady_and_sent(run: Run, type_name: str) -> NotJudged | None:
    had_both = run.steady and sent(run, type_name) is None
    return kept_if(had_both, f"no packet was steady, or no {type_name} was sent")


def any_hop(run: Run) -> NotJudged | None:
    travelled = any(packet.hops for packet in run.traffic.packets.values())
    return kept_if(travelled, "no packet left its source")


def any_steady(run: Run) -> NotJudged | None:
    return kept_if(run.steady, "no packet was sent while the network and its group were still")


def any_cost_judged(run: Run) -> NotJudged | None:
    judged = any(steady.cost_judged for steady in run.steady)
    return kept_if(judged, "no packet was sent after its tree had had time to settle")
