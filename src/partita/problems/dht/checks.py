"""The properties of Chord."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from partita.kit import CheckResult, Finding, History, NotJudged, Property, calls_return
from partita.kit.evidence import decided_by
from partita.kit.text import name_nodes
from partita.problems.dht.ring_checker import RingChecker, checker_of

_ROUNDING_S = 1e-3
_MOST_LISTED = 32
ID_FIELDS = ("contact", "predecessor", "predecessors", "successors", "fingers", "next", "avoid")


def _during_the_run(name: str, meaning: str, reason: str) -> Property:
    return decided_by(lambda history: checker_of(history).results, name, meaning, reason)


def _excuse(history: History) -> str | None:
    """Says why the ring need not heal, if so."""
    ring = checker_of(history).ring
    if ring.split:
        return "nodes were cut off or paused, so the ring may have split"
    return "too many neighbours may have gone at once" if ring.departures.ring_at_risk else None


def _once_healed(
    name: str, meaning: str, look: Callable[[RingChecker], CheckResult], *, always: bool = False
) -> Property:
    """Returns a property that `look` decides at the end. With `always`, no fault excuses it."""

    def check(history: History) -> CheckResult:
        checker = checker_of(history)
        ring, end_s = checker.ring, history.end.time if history.end else 0.0
        if ring.moving:
            return NotJudged("a node was still joining or leaving")
        if not ring.circle.members:
            return NotJudged("the ring had no members")
        if not isinstance(result := look(checker), Finding):
            return result
        if not always and (excuse := _excuse(history)):
            return NotJudged(excuse)
        if end_s < ring.deadline_s - _ROUNDING_S:
            return NotJudged("the run ended before the ring had had its time to heal")
        waited = f"{end_s - ring.last_activity_s:.0f}s after the last call or fault"
        return replace(result, message=f"{waited}, {result.message}")

    return Property(name, meaning, check, at_end=True)


def never_steady(history: History) -> str | None:
    """Says why a load could judge no answer, if so. It cannot tell who made the tables wrong."""
    if history.scenario.own_protocol:
        return None
    checker = checker_of(history)
    if history.from_boot or checker.ring.split or "owner" in checker.results.tested:
        return None
    if checker.ring.is_steady() or history.open_calls or not checker.ring.circle.members:
        return None
    flaw = _wrong_neighbours(checker) or _wrong_finger(checker)
    detail = f": {flaw.message}" if isinstance(flaw, Finding) else ""
    return f"the ring never became steady, so its answers could not be judged{detail}"


def _listed(nodes: Iterable[int]) -> str:
    return str(list(nodes)[:_MOST_LISTED])


def _wrong_neighbours(checker: RingChecker) -> Finding | None:
    circle = checker.ring.circle
    for node in circle.members:
        if (table := checker.ring.tables.get(node)) is None:
            return Finding(f"node {node} is a member, but has reported no Table")
        if not circle.has_neighbours(node, table):
            has = f"the successors {_listed(table.successors)}"
            right: object = circle.successors(node)
            if table.predecessor != circle.predecessor(node):
                has, right = f"the predecessor {table.predecessor}", circle.predecessor(node)
            members = name_nodes(circle.members)
            message = f"node {node} has {has}, and not {right}. The ring is {members}"
            return Finding(message, (checker.last_table_at[node],))
    return None


def _wrong_finger(checker: RingChecker) -> CheckResult:
    circle = checker.ring.circle
    if circle.config.linear:
        return NotJudged("linear lookups use no fingers")
    if _wrong_neighbours(checker):
        return NotJudged("the members' neighbours were not yet right")
    for node in circle.members:
        if not circle.has_fingers(node, table := checker.ring.tables[node]):
            has, right = table.fingers, circle.fingers(node)
            message = f"node {node} has {len(has)} fingers, and not {len(right)}"
            if len(has) == len(right):
                index = next(index for index, each in enumerate(right) if has[index] != each)
                message = (
                    f"finger {index} of node {node} is node {has[index]}, but the first member "
                    f"from place {(node + 2**index) % circle.size} on is node {right[index]}"
                )
            return Finding(message, (checker.last_table_at[node],))
    return None


def _misplaced_item(checker: RingChecker) -> CheckResult:
    ring = checker.ring
    if not ring.stored:
        return NotJudged("the ring had no items")
    if not ring.is_steady():
        return NotJudged("the members' tables were not yet right")
    for key, version in ring.stored.items():
        if not ring.is_in_place(key):
            holders, copies = ring.circle.holders(key), ring.copies[key]
            what = f"a copy is still at {name_nodes(sorted({*copies} - {*holders}) or holders)}"
            if lacking := ring.holders_without(key, version):
                what = f"version {version} has not reached {name_nodes(lacking)}"
            message = f"key {key} belongs at {name_nodes(holders)}, but {what}"
            return Finding(message, (checker.last_held_at[key],))
    return None


def _unless_excused(history: History, finding: Finding) -> CheckResult:
    excuse = _excuse(history)
    return NotJudged(excuse) if excuse else finding


_ONE_RING = "Once the ring has had time to heal, each member's predecessor and successors are right"
_NO_LOSS = "From the return of its Put, some live node always holds an item or a later version"

PROPERTIES = (
    _during_the_run(
        "integrity",
        "Nodes hold, and Get returns, only items that a client has put.",
        "no node held or returned an item",
    ),
    _during_the_run(
        "routing",
        "On a steady ring, each hop of a lookup goes to a finger or successor of the node before "
        "it, does not pass the key, and gets as far as the closest finger before the key. A linear "
        "lookup goes to the successor. The last node's table shows the owner.",
        "no lookup met a steady ring",
    ),
    _during_the_run(
        "owner",
        "On a steady ring, Lookup and Put name the first member from the key on.",
        "no Lookup or Put returned on a steady ring",
    ),
    _during_the_run(
        "replication",
        "On a steady ring, all of an item's holders have it when Put returns.",
        "no Put returned on a steady ring",
    ),
    _during_the_run(
        "get",
        "On a steady ring, Get finds what the key's holders have, or a later version.",
        "no Get of a stored item returned on a steady ring",
    ),
    _during_the_run(
        "durability",
        f"{_NO_LOSS}, unless too many neighbours go at once.",
        "no Put returned while items were safe",
    ),
    _during_the_run("join", "Join gives up only if its contact has gone.", "nobody joined"),
    calls_return("liveness", "Every call at a live node returns.").on_finding(_unless_excused),
    _once_healed(
        "ring", f"{_ONE_RING}, unless too many neighbours went at once.", _wrong_neighbours
    ),
    _once_healed("fingers", "By then, every finger is right too.", _wrong_finger),
    _once_healed(
        "placement", "By then, each item is at its holders, and nowhere else.", _misplaced_item
    ),
)
UNPROMISED = (
    _during_the_run("no-loss", f"{_NO_LOSS}, whatever fails.", "no Put returned"),
    _once_healed("one-ring", f"{_ONE_RING}, whatever failed.", _wrong_neighbours, always=True),
)
"""What a scenario may expect to fall, when more fails than Chord can bear."""
