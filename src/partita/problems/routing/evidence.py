"""What a run must have had for a routing property to count as tested."""

from collections.abc import Callable
from typing import NamedTuple

from partita.kit import History
from partita.problems.routing.cases import Docket
from partita.problems.routing.trips import ledger


class Evidence(NamedTuple):
    is_in: Callable[[History, Docket], bool]
    otherwise: str
    """Why the property was not judged."""


def sent(*types: str) -> Evidence:
    """A message of one of these types was sent."""
    return Evidence(
        lambda history, found: any(send.type in types for _, send in history.peer_sends),
        f"no {' or '.join(types)} was sent",
    )


def steady_after(*types: str) -> Evidence:
    """A packet was steady, and a message of one of these types was sent."""
    return Evidence(
        lambda history, found: bool(found.cases) and sent(*types).is_in(history, found),
        f"no packet was steady, or no {' or '.join(types)} was sent",
    )


TRAVELLED = Evidence(
    lambda history, found: any(trip.hops for trip in ledger(history).trips.values()),
    "no packet left its source",
)
STEADY = Evidence(
    lambda history, found: bool(found.cases),
    "no packet was sent while the network and its group were still",
)
FORWARDED = Evidence(
    lambda history, found: any(
        hop.node != case.trip.source for case in found.cases for hop in case.trip.hops
    ),
    "no router forwarded a steady packet",
)
OWED = Evidence(
    lambda history, found: any(case.sure and case.audience for case in found.cases),
    "no steady packet had a member in reach",
)
DELIVERED = Evidence(
    lambda history, found: any(case.settled and case.trip.deliveries for case in found.cases),
    "no settled packet was delivered",
)
LEAN = Evidence(
    lambda history, found: any(case.lean for case in found.cases),
    "no packet was sent after its tree had had time to settle",
)
