"""The numbers by which a sweep compares routing protocols, all taken from outside."""

from functools import cache
from statistics import fmean

from partita.kit import History
from partita.problems.routing.network import NetworkState
from partita.problems.routing.run import read_run


def measures(history: History) -> dict[str, float]:
    run = read_run(history)

    @cache
    def links_from(network: NetworkState, source: int) -> dict[int, float]:
        return network.path_costs(source, pick=min)

    judged = [steady for steady in run.steady if steady.cost_judged]
    sent = [len(steady.packet.hops) for steady in judged]
    unicasts = [
        sum(links_from(each.network, each.packet.source).get(node, 0) for node in each.receivers)
        for each in judged
    ]
    delays_s = [
        history.events[reports[0]].time - steady.packet.time
        for steady in judged
        for node, reports in steady.packet.deliveries.items()
        if node != steady.packet.source
    ]
    # A terminal has room for only the first few.
    samples: dict[str, list[int] | list[float]] = {
        "transmissions per settled packet": sent,
        "traffic against unicasts": [sum(sent) / sum(unicasts)] if any(unicasts) else [],
        "router state (entries)": [len(run.protocol.entries(history, run.traffic))],
        "delivery delay (s)": delays_s,
        "control messages": [sum(map(len, run.traffic.control.values()))],
        "transmissions per packet": [len(each.hops) for each in run.traffic.packets.values()],
        "transmissions as unicasts": unicasts,
    }
    return {name: fmean(values) for name, values in samples.items() if values}
