"""The properties of mailboxes. A call may take effect at any moment before it returns."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from math import inf
from operator import itemgetter

from partita.kit import (
    CheckResult,
    Finding,
    History,
    calls_return,
    first_finding,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import plural, quoted
from partita.problems.mailbox.intervals import Interval, Intervals, dealt_with
from partita.problems.mailbox.mailboxes import (
    ANY_SENDER,
    Mailbox,
    Operation,
    Post,
    Receive,
    mailbox_name,
    mailboxes_of,
)

_MOST_MARKS = 6


def _in_any_mailbox(
    history: History, check: Callable[[History, Mailbox], Finding | None]
) -> Finding | None:
    return first_finding(check(history, box) for box in mailboxes_of(history).by_address.values())


def _dealt_with(history: History, operation: Operation) -> float:
    keeper = mailboxes_of(history).keeper(operation.address)
    return dealt_with(history, keeper, operation.reached_at)


@safety("one-receiver")
def one_receiver(history: History) -> CheckResult:
    """No letter is received twice."""
    boxes = mailboxes_of(history)
    received = any(post.taker for post in boxes.posts)
    return boxes.flaws.get("one-receiver") or kept_if(received, "no letter was received")


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """A Receive returns only a letter that was posted to its mailbox and not refused, with its true
    sender."""
    boxes = mailboxes_of(history)
    if flaw := boxes.flaws.get("integrity"):
        return flaw
    for post in boxes.posts:
        if post.refused and post.taker:
            text = f"{post} was refused, but {post.taker} returned that letter"
            return Finding(text, (post.last, post.taker.last))
    return kept_if(any(post.taker for post in boxes.posts), "no letter was received")


@safety("named-sender")
def named_sender(history: History) -> CheckResult:
    """A Receive that names a sender gets a letter from that node."""
    boxes = mailboxes_of(history)
    named = any(post.taker.sender for post in boxes.posts if post.taker)
    reason = "no Receive that named a sender got a letter"
    return boxes.flaws.get("named-sender") or kept_if(named, reason)


@safety("rendezvous")
def rendezvous(history: History) -> CheckResult:
    """A synchronous Post returns only after the Receive that takes its letter has begun."""
    posts = [post for post in mailboxes_of(history).posts if post.mode == "synchronous"]
    for post in posts:
        if post.accepted and post.until < post.stays_until:
            if not post.taker:
                return Finding(f"{post} returned, but no Receive had taken the letter", post.marks)
            text = f"{post} returned before {post.taker}, which took the letter, had begun"
            return Finding(text, (*post.marks, post.taker.at))
    reached = any(post.reached_at for post in posts)
    return kept_if(reached, "no synchronous Post reached a mailbox")


def occupancy(box: Mailbox) -> Iterator[tuple[int, dict[Post, None]]]:
    """Yields each position at which the letters that are surely in the buffer change, with them."""
    changes = [
        (at, post)
        for post in box.posts
        if post.accepted and post.mode != "synchronous" and post.until < post.stays_until
        for at in (post.until, post.stays_until)
        if at < inf
    ]
    held: dict[Post, None] = {}
    for at, post in sorted(changes, key=itemgetter(0)):
        if post in held:
            del held[post]
        else:
            held[post] = None
        yield int(at), held


@safety("capacity")
def within_capacity(history: History) -> CheckResult:
    """A mailbox never holds more than `capacity` letters whose Post has returned."""
    posts = (post for post in mailboxes_of(history).posts if post.mode != "synchronous")
    reached = any(post.reached_at for post in posts)
    reason = "no Post that may use the buffer reached a mailbox"
    return _in_any_mailbox(history, _overfull) or kept_if(reached, reason)


def _overfull(history: History, box: Mailbox) -> Finding | None:
    capacity = history.params["capacity"]
    for _, held in occupancy(box):
        if len(held) > capacity:
            posts = list(held)[-_MOST_MARKS:]
            return Finding(
                f"{mailbox_name(posts[0].address)} held {plural(len(held), 'letter')} once "
                f"{posts[-1]} had returned, but `capacity` is {capacity}",
                tuple(post.last for post in posts),
            )
    return None


@safety("refusal")
def refusal(history: History) -> CheckResult:
    """Only a non-blocking Post is refused, and only if the buffer is full and no Receive waits for
    the letter."""
    returned = any(post.returned_at for post in mailboxes_of(history).posts)
    return _in_any_mailbox(history, _wrongly_refused) or kept_if(returned, "no Post returned")


def _wrongly_refused(history: History, box: Mailbox) -> Finding | None:
    if not (refused := [post for post in box.posts if post.refused]):
        return None
    capacity = history.params["capacity"]
    others = [post for post in box.posts if not post.refused]
    came_at = [post.at for post in others]
    left_at = sorted(post.taker.until for post in others if post.taker)
    waiting = Intervals(
        Interval(receive.sender, _dealt_with(history, receive), receive.served_from, receive)
        for receive in box.receives
        if receive.waits
    )
    for post in refused:
        if post.waits:
            return Finding(f"{post} was refused, but it has to wait for its turn", post.marks)
        most_held = bisect_left(came_at, post.until) - bisect_left(left_at, post.at)
        if most_held < capacity and post.at > box.clean_from:
            return Finding(
                f"{post} was refused, but {mailbox_name(post.address)} held at most "
                f"{plural(most_held, 'letter')}, and `capacity` is {capacity}",
                post.marks,
            )
        for sender in (ANY_SENDER, post.node):
            if receive := waiting.around(sender, post.at, post.until):
                text = f"{post} was refused, though {receive} had long been waiting"
                return Finding(text, (receive.at, *post.marks))
    return None


@safety("empty-receive")
def empty_receive(history: History) -> CheckResult:
    """Only a non-blocking Receive returns with no letter, and only if there is none for it."""
    returned = any(receive.returned_at for receive in mailboxes_of(history).receives)
    return _in_any_mailbox(history, _wrongly_empty) or kept_if(returned, "no Receive returned")


def _wrongly_empty(history: History, box: Mailbox) -> Finding | None:
    if not (empty := [receive for receive in box.receives if receive.empty]):
        return None
    on_offer = Intervals(
        Interval(sender, min(post.until, _dealt_with(history, post)), post.stays_until, post)
        for post in box.posts
        if post.accepted or (post.returned_at is None and post.waits)
        for sender in (ANY_SENDER, post.node)
    )
    for receive in empty:
        text = f"{receive} at {mailbox_name(receive.address)} returned with no letter"
        if receive.waits:
            return Finding(f"{text}, but it has to wait for one", receive.marks)
        if post := on_offer.around(receive.sender, receive.at, receive.until):
            text += f", though {quoted(post.text)} was there"
            return Finding(text, (post.at, *receive.marks))
    return None


@safety("order")
def order(history: History) -> CheckResult:
    """A sender's letters leave a mailbox in the order of posting."""
    if finding := _in_any_mailbox(history, _overtaken):
        return finding
    taken = [(post.address, post.node) for post in mailboxes_of(history).posts if post.taker]
    return kept_if(len(set(taken)) < len(taken), "no mailbox gave out two letters of one sender")


def _overtaken(history: History, box: Mailbox) -> Finding | None:
    buffered = Intervals(
        Interval(post.node, post.until, post.stays_until, post)
        for post in box.posts
        if post.accepted
    )
    for post in box.posts:
        if post.taker and (earlier := buffered.around(post.node, post.at, post.taker.until)):
            return Finding(
                f"{post.taker} returned {quoted(post.text)}, though node {post.node}'s earlier "
                f"letter {quoted(earlier.text)} was still in {mailbox_name(post.address)}",
                (earlier.at, post.at, post.taker.last),
            )
    return None


@safety("addressing")
def addressing(history: History) -> CheckResult:
    """A Posting or a Wish goes only to the node that keeps its mailbox."""
    boxes = mailboxes_of(history)
    reached = any(each.reached_at for each in boxes.operations)
    return boxes.flaws.get("addressing") or kept_if(reached, "no call reached a mailbox")


@liveness("liveness", from_boot=False)
def waits_with_cause(history: History) -> CheckResult:
    """A call waits for ever only if it is a blocking one, and its letter, its receiver or room in
    the buffer never comes."""
    boxes = mailboxes_of(history)
    returned = any(each.returned_at for each in (*boxes.posts, *boxes.receives))
    return _in_any_mailbox(history, _stuck) or kept_if(returned, "no call had to return")


def _stuck(history: History, box: Mailbox) -> Finding | None:
    running, capacity = set(history.running), history.params["capacity"]
    left = [post for post in box.posts if not (post.taker or post.refused or post.aborted)]
    first_left = {sender: post for post in reversed(left) for sender in (ANY_SENDER, post.node)}
    held = sum(post.accepted or post.mode == "synchronous" for post in left)
    operations: list[Post | Receive] = [*box.receives, *box.posts]
    for each in operations:
        if each.returned_at is not None or each.aborted or each.node not in running:
            continue
        marks = [each.at]
        if not each.waits:
            why = "it must not wait"
        elif isinstance(each, Receive):
            if not (post := first_left.get(each.sender)):
                continue
            why = f"nobody received {quoted(post.text)}"
            marks.append(post.at)
        elif each.taker:
            why = f"{each.taker} returned the letter"
            marks.append(each.taker.last)
        elif each.mode == "buffered" and held < capacity and box.clean_from < inf:
            why = f"the buffer holds {plural(held, 'letter')}, and `capacity` is {capacity}"
        else:
            continue
        text = f"{each} at {mailbox_name(each.address)} never returned, though {why}"
        return Finding(text, tuple(marks))
    return None


termination = calls_return("termination", "Every call returns, whatever the users do.")
