"""The scenario keys of a DHT's clients, and the members that follow from them."""

from typing import Annotated, Literal
from zlib import crc32

from pydantic import Field, PlainSerializer, PlainValidator

from partita.kit import DurationSpan, NodeId, Scenario, Settings
from partita.kit.parsing import parse_node, parse_whole

MOST_CALLS = 20_000

Count = Annotated[int, Field(ge=0, le=MOST_CALLS)]
Lookups = Count | Literal["all"] | tuple[tuple[NodeId, int], ...]


def _parse_lookups(value: object) -> Lookups:
    if not isinstance(value, list | tuple):
        if str(value).strip().lower() == "all":
            return "all"
        return parse_whole(value, "unless it is all or a list, this", 0, MOST_CALLS)
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value):
        raise ValueError("each lookup is a node and a key, as in [[8, 54]].")
    return tuple((parse_node(node), parse_whole(key, "a key", 0, 2**63)) for node, key in value)


def _format_lookups(value: Lookups) -> object:
    return [list(pair) for pair in value] if isinstance(value, tuple) else value


class DhtSettings(Settings):
    items: Count = 10
    """How many keys are stored first, each by a random member."""
    searches: Count = 20
    """How many times a random live member gets one of them. Searches are spread evenly over the
    `duration`, or else until twice the time of the last timed fault."""
    think: DurationSpan = (0.0, 0.02)
    """From the start of one search to that of the next, at least. They may overlap."""
    updates: Count = 0
    """How many more calls of `Put` come among the searches. About half replace a value."""
    joins: Count = 0
    """How many nodes begin outside the ring and join among the searches. They are spread evenly
    over `nodes`, whose first is always a founder. Eight join at once, or as many as there are
    members, and the rest wait for the ring to heal."""
    leaves: Count = 0
    """How many founders leave among the searches. One always stays."""
    in_a_row: bool = False
    """Whether those founders are neighbours on the ring."""
    visitors: Count = 0
    """How many of the nodes that join leave again, as soon as they take an item."""
    lookups: Annotated[
        Lookups, PlainValidator(_parse_lookups), PlainSerializer(_format_lookups)
    ] = 0
    """Calls of `Lookup` once the ring has healed: a count, pairs of node and key like `[[8, 54]]`,
    or `all` for every pair, up to 20,000."""
    reread: bool = False
    """Once the ring has healed, get every key again."""


def standing_value(key: int, version: int) -> str:
    """Returns what a load puts. It follows from key and version, so later loads can check it."""
    return f"v{crc32(f'{key}/{version}'.encode()) % 10**6}"


def joiners(scenario: Scenario) -> list[int]:
    """Returns the nodes that begin outside the ring."""
    others = scenario.nodes[1:]
    count = min(scenario.workload.joins, len(others))
    return [others[(2 * index + 1) * len(others) // (2 * count)] for index in range(count)]


def founders(scenario: Scenario) -> list[int]:
    """Returns the nodes that are in the ring from the start."""
    late = set(joiners(scenario))
    return [node for node in scenario.nodes if node not in late]
