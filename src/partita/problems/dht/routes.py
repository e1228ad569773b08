"""Judges the way that one lookup took, on a ring whose tables were all right."""

from partita.kit import Finding
from partita.problems.dht.calls import Call
from partita.problems.dht.circle import Circle

_SHOWN = 8


def wrong_way(circle: Circle, call: Call) -> Finding | None:
    path = call.path
    for index, (position, to) in enumerate(call.hops):
        if objection := _objection(circle, call.key, path[index], to, first=not index):
            return Finding(f"{_went(call, path[: index + 2])}, but {objection}", (position,))
    if call.response is None or _can_tell(circle, call.key, path[-1]):
        return None
    if not call.hops:
        return Finding(
            f"{call} returned with no Find that carried its ticket, but that node's table does "
            "not show who owns the key",
            (call.at, call.ended_at or call.at),
        )
    return Finding(
        f"{_went(call, path)} and ended there, but the table of node {path[-1]} does not show who "
        "owns the key",
        (call.hops[-1][0], call.ended_at or call.at),
    )


def _went(call: Call, path: list[int]) -> str:
    shown = [*path[:2], "…", *path[2 - _SHOWN :]] if len(path) > _SHOWN + 1 else path
    return f"{call} went {' → '.join(map(str, shown))}"


def _objection(circle: Circle, key: int, node: int, to: int, *, first: bool) -> str | None:
    left, step, place = circle.way(node, key), circle.way(node, to), key % circle.size
    if node == place and not first:
        return f"node {node} lies on the key itself. Go to the closest finger before the key"
    if step > left:
        return f"node {to} lies beyond the key, at {place} on a circle of {circle.size:,}"
    successors, fingers = circle.successors(node), circle.fingers(node)
    if circle.terms.linear:
        wrong = to != successors[0]
        return f"a linear lookup goes on to the successor, node {successors[0]}" if wrong else None
    if to not in fingers and to not in successors:
        return f"node {to} is neither a finger nor a successor of node {node}"
    best = next((each for each in reversed(fingers) if circle.way(node, each) < left), to)
    if step < circle.way(node, best):
        return f"node {node} has a finger that is closer to the key: node {best}"
    return None


def _can_tell(circle: Circle, key: int, node: int) -> bool:
    """The key is the node's own, or lies in an arc whose end is in its table."""
    owner, successors = circle.owner(key), circle.successors(node)
    if owner in (node, successors[0]) or circle.terms.linear:
        return owner in (node, successors[0])
    start = 1 << (circle.way(node, key).bit_length() - 1)
    return owner in successors or circle.owner(node + start) == owner
