"""`view-order` and `view-synchrony`, which hold for any algorithm that reports views."""

from itertools import pairwise

from partita.kit import CheckResult, Finding, History, NotJudged, Property
from partita.problems.multicast.ledger import Member, ledger
from partita.problems.multicast.views import Stay, braced, views


def inconsistent_views(history: History) -> Finding | None:
    """What is wrong even where a node may skip views."""
    book = views(history)
    latest: dict[Member, Stay] = {}
    for stay in book.stays:
        first, before = book.sequence[stay.number], latest.get(stay.member)
        latest[stay.member] = stay
        installed = f"node {stay.node} installed {stay}"
        if stay.node not in stay.members:
            return Finding(f"{installed}, of which it is no member", (stay.at,))
        if stay.members != first.members:
            text = f"{installed}, but node {first.node} had {braced(first.members)} in that view"
            return Finding(text, (first.at, stay.at))
        if before and before.number >= stay.number:
            return Finding(f"{installed} when it already had {before}", (before.at, stay.at))
    return None


def _skipped(history: History) -> Finding | None:
    book = views(history)
    for member, stays in book.of.items():
        own = {stay.number: stay for stay in stays}
        missed = None
        for number, view in book.sequence.items():
            if number in own and missed:
                return Finding(
                    f"node {member.node} installed {own[number]} but never {missed}, which node "
                    f"{missed.node} installed",
                    (missed.at, own[number].at),
                )
            # A node that restarts may still be listed in views that its former self missed.
            begun = member.since < 0 or (stays and stays[0].number < number)
            if number not in own and member.node in view.members and begun:
                missed = view
    return None


def _out_of_order(history: History) -> CheckResult:
    if not views(history).stays:
        return NotJudged("no view was installed")
    return inconsistent_views(history) or _skipped(history)


VIEW_ORDER = Property(
    "view-order",
    "There is one sequence of views. A node installs those that list it, by rising number, and "
    "skips none.",
    _out_of_order,
)


def _unsynchronised(history: History) -> CheckResult:
    book = views(history)
    for position, member, message in book.viewless[:1]:
        text = f"node {member.node} delivered {message} before it had reported any view"
        return Finding(text, (position,))
    for stay in book.stays:
        for message, position in stay.delivered.items():
            if message.sender.node not in stay.members:
                return Finding(
                    f"node {stay.node} delivered {message} in {stay}, of which its origin, node "
                    f"{message.sender.node}, is no member",
                    (stay.at, position),
                )
    first: dict[tuple[int, int], tuple[Stay, Stay]] = {}
    moves = (move for stays in book.of.values() for move in pairwise(stays))
    for move in sorted(moves, key=lambda move: move[1].at):
        other = first.setdefault((move[0].number, move[1].number), move)
        if finding := _lacks(move, other) or _lacks(other, move):
            return finding
    if not first:
        return NotJudged("no node went from one view to the next")
    return None if ledger(history).deliveries else NotJudged("no multicast was delivered")


def _lacks(move: tuple[Stay, Stay], other: tuple[Stay, Stay]) -> Finding | None:
    (old, new), (witness, witness_new) = move, other
    for message, position in witness.delivered.items():
        if message not in old.delivered:
            elsewhen = old.member.delivered.get(message)
            did = "never delivered it" if elsewhen is None else "delivered it in another view"
            return Finding(
                f"nodes {witness.node} and {old.node} both went from {old} to {new}. Node "
                f"{witness.node} delivered {message} in view {old.number}, but node {old.node} "
                f"{did}",
                tuple(sorted([position, witness_new.at, new.at, *filter(None, [elsewhen])])),
            )
    return None


VIEW_SYNCHRONY = Property(
    "view-synchrony",
    "Nodes that go from one view to the next delivered the same set of messages in it. A message "
    "is delivered only in a view that has its origin.",
    _unsynchronised,
)
