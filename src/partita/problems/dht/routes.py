"""Judges the route that one lookup took, on a ring whose tables were all right."""

from partita.kit import Finding
from partita.problems.dht.calls import DhtCall, Traffic, describe
from partita.problems.dht.circle import Circle

_SHOWN = 8


def wrong_route(circle: Circle, call: DhtCall, traffic: Traffic) -> Finding | None:
    """Finds a hop that went astray, or a lookup that ended too soon."""
    key, path = call.request.key, traffic.path
    for index, hop in enumerate(traffic.hops):
        if objection := _objection(circle, key, path[index], hop.to, first=index == 0):
            return Finding(f"{_went(call, path[: index + 2])}, but {objection}", (hop.at,))
    if call.returned_at is None or _shows_owner(circle, key, path[-1]):
        return None
    if not traffic.hops:
        return Finding(
            f"{describe(call)} returned with no Find that carried its ticket, but that node's "
            "table does not show who owns the key",
            (call.at, call.returned_at),
        )
    return Finding(
        f"{_went(call, path)} and ended there, but the table of node {path[-1]} does not show who "
        "owns the key",
        (traffic.hops[-1].at, call.returned_at),
    )


def _went(call: DhtCall, path: list[int]) -> str:
    shown = [*path[:2], "…", *path[2 - _SHOWN :]] if len(path) > _SHOWN + 1 else path
    return f"{describe(call)} went {' → '.join(map(str, shown))}"


def _objection(circle: Circle, key: int, node: int, to: int, *, first: bool) -> str | None:
    """Says why a lookup may not go from `node` to `to`, if it may not."""
    left, step = circle.distance(node, key), circle.distance(node, to)
    place = key % circle.size
    if node == place and not first:
        return f"node {node} lies on the key itself. Go to the closest finger before the key"
    if step > left:
        return f"node {to} lies beyond the key, at {place} on a circle of {circle.size:,}"
    successors, fingers = circle.successors(node), circle.fingers(node)
    if circle.config.linear:
        wrong = to != successors[0]
        return f"a linear lookup goes on to the successor, node {successors[0]}" if wrong else None
    if to not in fingers and to not in successors:
        return f"node {to} is neither a finger nor a successor of node {node}"
    best = next((each for each in reversed(fingers) if circle.distance(node, each) < left), to)
    if step < circle.distance(node, best):
        return f"node {node} has a finger that is closer to the key: node {best}"
    return None


def _shows_owner(circle: Circle, key: int, node: int) -> bool:
    """Returns True if the key is the node's own, or lies in an arc whose end is in its table."""
    owner, successors = circle.owner(key), circle.successors(node)
    if owner in (node, successors[0]) or circle.config.linear:
        return owner in (node, successors[0])
    start = 1 << (circle.distance(node, key).bit_length() - 1)
    return owner in successors or circle.owner(node + start) == owner
