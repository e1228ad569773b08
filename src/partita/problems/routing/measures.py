"""The numbers by which a sweep compares routing protocols, all taken from outside."""

from collections.abc import Iterator
from functools import cache
from statistics import fmean

from partita.kit import History, parse
from partita.problems import find
from partita.problems.routing.cases import docket
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import ledger
from partita.problems.routing.world import World


def measures(kind: type[Protocol], history: History) -> dict[str, float]:
    found, book = docket(history, kind), ledger(history)
    world = found.timeline.world_at(0)
    links_to = cache(lambda world, source: world.along(source, pick=min))
    lean = [case for case in found.cases if case.lean]
    traffic = [len(case.trip.hops) for case in lean]
    unicasts = [
        sum(links_to(case.world, case.trip.source).get(member, 0) for member in case.audience)
        for case in lean
    ]
    delays = [
        history.events[reports[0]].time - case.trip.time
        for case in lean
        for node, reports in case.trip.deliveries.items()
        if node != case.trip.source
    ]
    entries = found.protocol.entries(history)
    if entries is None:
        entries = set(named_entries(history, world, per_flow=bool(kind.warm_ups)))
    # A terminal has room for only the first few.
    means: dict[str, list[int] | list[float]] = {
        "transmissions per settled packet": traffic,
        "traffic against unicasts": [sum(traffic) / sum(unicasts)] if any(unicasts) else [],
        "router state (entries)": [len(entries)],
        "delivery delay (s)": delays,
        "control messages": [sum(map(len, book.control.values()))],
        "transmissions per packet": [len(trip.hops) for trip in book.trips.values()],
        "transmissions as unicasts": unicasts,
    }
    return {name: fmean(values) for name, values in means.items() if values}


def named_entries(
    history: History, world: World, *, per_flow: bool
) -> Iterator[tuple[int, int, int]]:
    """A router has an entry for each `group`, or `source` and `group`, that a message to or from it
    names, and for each of a message's `groups`. If `per_flow`, packets make entries too."""
    book, types = ledger(history), find(history.scenario.algorithm).contract.peer_messages
    for name, hops in book.control.items():
        for hop in hops if name in types else ():
            message = parse(types[name], hop.send.data)
            named = [(0, group) for group in getattr(message, "groups", ())]
            if group := getattr(message, "group", 0):
                named.append((getattr(message, "source", 0), group))
            routers = filter(world.is_router, (hop.node, *hop.to))
            yield from ((router, *entry) for router in routers for entry in named)
    for trip in book.trips.values() if per_flow else ():
        routers = filter(world.is_router, (trip.source, *trip.arrivals))
        yield from ((router, *trip.flow) for router in routers)
