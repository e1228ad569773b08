"""The properties of mailboxes. A call may take effect at any moment before it returns."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from partita.kit import Finding, History, Property, calls_return, only_kept_if
from partita.kit.text import plural
from partita.problems.mailbox.ledger import Box, Call, Post, Receive, ledger_of, name, quoted
from partita.problems.mailbox.spans import Spans, dealt_with

Check = Callable[[History, Box], Iterator[Finding]]
_MOST_MARKS = 6


class Evidence(NamedTuple):
    """Whether a mailbox put a property to the test, and why that is not judged if none did."""

    tested: Callable[[Box], bool]
    reason: str


def _property(
    title: str,
    meaning: str,
    evidence: Evidence,
    check: Check | None = None,
    *,
    at_end: bool = False,
) -> Property:
    def first(history: History) -> Finding | None:
        ledger = ledger_of(history)
        found = (each for box in ledger.boxes.values() if check for each in check(history, box))
        return next(iter(ledger.flaws[title]), None) or next(found, None)

    return only_kept_if(
        Property(title, meaning, first, at_end, from_boot=False),
        lambda history: any(map(evidence.tested, ledger_of(history).boxes.values())),
        evidence.reason,
    )


def _dealt_with(history: History, call: Call) -> float:
    return dealt_with(history, ledger_of(history).keeper(call.address), call.reached_at)


def _refused_yet_received(history: History, box: Box) -> Iterator[Finding]:
    for post in box.posts:
        if post.refused and post.taker:
            text = f"{post} was refused, but {post.taker} returned that letter"
            yield Finding(text, (post.marks[-1], post.taker.marks[-1]))


def _returned_early(history: History, box: Box) -> Iterator[Finding]:
    for post in box.posts:
        if post.mode == "synchronous" and post.accepted and post.until < post.stays_until:
            if post.taker:
                text = f"{post} returned before {post.taker}, which took the letter, had begun"
                yield Finding(text, (*post.marks, post.taker.at))
            else:
                yield Finding(f"{post} returned, but no Receive had taken the letter", post.marks)


def occupancy(box: Box) -> Iterator[tuple[int, dict[Post, None]]]:
    """The letters that were surely in the buffer, at each position where that changes."""
    kept = [p for p in box.posts if p.accepted and p.mode != "synchronous"]
    moves = [(at, p) for p in kept if p.until < p.stays_until for at in (p.until, p.stays_until)]
    held: dict[Post, None] = {}
    for at, post in sorted((move for move in moves if move[0] < inf), key=lambda move: move[0]):
        if post in held:
            del held[post]
        else:
            held[post] = None
        yield int(at), held


def _overfull(history: History, box: Box) -> Iterator[Finding]:
    capacity = history.scenario.params["capacity"]
    for _, held in occupancy(box):
        if len(held) > capacity:
            posts = list(held)[-_MOST_MARKS:]
            yield Finding(
                f"{name(posts[0].address)} held {plural(len(held), 'letter')} once {posts[-1]} "
                f"had returned, but `capacity` is {capacity}",
                tuple(post.marks[-1] for post in posts),
            )


def _wrongly_refused(history: History, box: Box) -> Iterator[Finding]:
    if not (refused := [post for post in box.posts if post.refused]):
        return
    capacity, others = history.scenario.params["capacity"], [p for p in box.posts if not p.refused]
    came = [post.at for post in others]
    left = sorted(post.taker.until for post in others if post.taker)
    waiting = Spans(
        (each.sender, _dealt_with(history, each), each.served_from, each)
        for each in box.receives
        if each.waits
    )
    for post in refused:
        held = bisect_left(came, post.until) - bisect_left(left, post.at)
        receives = (waiting.around(sender, post.at, post.until) for sender in (0, post.node))
        if post.waits:
            yield Finding(f"{post} was refused, but it has to wait for its turn", post.marks)
        elif held < capacity and post.at > box.clean_from:
            yield Finding(
                f"{post} was refused, but {name(post.address)} held at most "
                f"{plural(held, 'letter')}, and `capacity` is {capacity}",
                post.marks,
            )
        elif receive := next(filter(None, receives), None):
            text = f"{post} was refused, though {receive} had long been waiting"
            yield Finding(text, (receive.at, *post.marks))


def _on_offer(history: History, box: Box) -> Spans[Post]:
    """By sender, and under 0 for any: when each letter was surely there to be taken."""
    return Spans(
        (key, min(post.until, _dealt_with(history, post)), post.stays_until, post)
        for post in box.posts
        if post.accepted or (post.returned_at is None and post.waits)
        for key in (0, post.node)
    )


def _wrongly_empty(history: History, box: Box) -> Iterator[Finding]:
    offers = _on_offer(history, box)
    for receive in (each for each in box.receives if each.empty):
        text = f"{receive} at {name(receive.address)} returned with no letter"
        if receive.waits:
            yield Finding(f"{text}, but it has to wait for one", receive.marks)
        elif post := offers.around(receive.sender, receive.at, receive.until):
            yield Finding(
                f"{text}, though {quoted(post.text)} was there", (post.at, *receive.marks)
            )


def _overtaken(history: History, box: Box) -> Iterator[Finding]:
    kept = Spans((p.node, p.until, p.stays_until, p) for p in box.posts if p.accepted)
    for post in box.posts:
        if post.taker and (earlier := kept.around(post.node, post.at, post.taker.until)):
            yield Finding(
                f"{post.taker} returned {quoted(post.text)}, though node {post.node}'s earlier "
                f"letter {quoted(earlier.text)} was still in {name(post.address)}",
                (earlier.at, post.at, post.taker.marks[-1]),
            )


def _stuck(history: History, box: Box) -> Iterator[Finding]:
    running, capacity = set(history.running), history.scenario.params["capacity"]
    left = [p for p in box.posts if not (p.taker or p.refused or p.aborted)]
    by_sender = {key: post for post in reversed(left) for key in (0, post.node)}
    held = sum(post.accepted or post.mode == "synchronous" for post in left)
    calls: list[Post | Receive] = [*box.receives, *box.posts]
    for call in calls:
        if call.returned_at is not None or call.aborted or call.node not in running:
            continue
        marks = [call.at]
        if not call.waits:
            why = "it must not wait"
        elif isinstance(call, Receive):
            if not (post := by_sender.get(call.sender)):
                continue
            why, marks = f"nobody received {quoted(post.text)}", [call.at, post.at]
        elif call.taker:
            why, marks = f"{call.taker} returned the letter", [call.at, call.taker.marks[-1]]
        elif call.mode == "buffered" and held < capacity and box.clean_from < inf:
            why = f"the buffer holds {plural(held, 'letter')}, and `capacity` is {capacity}"
        else:
            continue
        yield Finding(f"{call} at {name(call.address)} never returned, though {why}", tuple(marks))


def _two_from_one_sender(box: Box) -> bool:
    senders = [post.node for post in box.posts if post.taker]
    return len(set(senders)) < len(senders)


def _calls(box: Box) -> list[Call]:
    return [*box.posts, *box.receives]


_RECEIVED = Evidence(lambda box: any(post.taker for post in box.posts), "no letter was received")

PROPERTIES = (
    _property("one-receiver", "No letter is received twice.", _RECEIVED),
    _property(
        "integrity",
        "A Receive returns only a letter that was posted to its mailbox and not refused, with its "
        "true sender.",
        _RECEIVED,
        _refused_yet_received,
    ),
    _property(
        "named-sender",
        "A Receive that names a sender gets a letter from that node.",
        Evidence(
            lambda box: any(post.taker and post.taker.sender for post in box.posts),
            "no Receive that named a sender got a letter",
        ),
    ),
    _property(
        "rendezvous",
        "A synchronous Post returns only after the Receive that takes its letter has begun.",
        Evidence(
            lambda box: any(post.mode == "synchronous" and post.reached_at for post in box.posts),
            "no synchronous Post reached a mailbox",
        ),
        _returned_early,
    ),
    _property(
        "capacity",
        "A mailbox never holds more than `capacity` letters whose Post has returned.",
        Evidence(
            lambda box: any(post.mode != "synchronous" and post.reached_at for post in box.posts),
            "no Post that may use the buffer reached a mailbox",
        ),
        _overfull,
    ),
    _property(
        "refusal",
        "Only a non-blocking Post is refused, and only if the buffer is full and no Receive waits "
        "for the letter.",
        Evidence(lambda box: any(post.returned_at for post in box.posts), "no Post returned"),
        _wrongly_refused,
    ),
    _property(
        "empty-receive",
        "Only a non-blocking Receive returns with no letter, and only if there is none for it.",
        Evidence(lambda box: any(each.returned_at for each in box.receives), "no Receive returned"),
        _wrongly_empty,
    ),
    _property(
        "order",
        "A sender's letters leave a mailbox in the order of posting.",
        Evidence(_two_from_one_sender, "no mailbox gave out two letters of one sender"),
        _overtaken,
    ),
    _property(
        "addressing",
        "A Posting or a Wish goes only to the node that keeps its mailbox.",
        Evidence(
            lambda box: any(call.reached_at for call in _calls(box)), "no call reached a mailbox"
        ),
    ),
    _property(
        "liveness",
        "A call waits for ever only if it is a blocking one, and its letter, its receiver or room "
        "in the buffer never comes.",
        Evidence(
            lambda box: any(call.returned_at for call in _calls(box)), "no call had to return"
        ),
        _stuck,
        at_end=True,
    ),
)

TERMINATION = calls_return("termination", "Every call returns, whatever the users do.")
