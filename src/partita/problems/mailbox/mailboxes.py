"""Each mailbox's posts and receives, and which receive took which letter."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from partita.kit import (
    Call,
    Delivered,
    Finding,
    History,
    Returned,
    Sent,
    dispatch,
    parse,
    per_history,
)
from partita.kit.client_nodes import CallSpan
from partita.kit.text import quoted
from partita.kit.trace import Deliver, Return, Send
from partita.problems.mailbox.scripts import Address
from partita.problems.mailbox.workload import MODE_NUMBERS, most_left_over
from partita.v1.mailbox import mailbox_pb2 as pb

ANY_SENDER = 0
_MODE_NAMES = {number: name for name, number in MODE_NUMBERS.items()}


def mailbox_name(address: Address) -> str:
    return f"node {address}'s mailbox" if isinstance(address, int) else f"mailbox {quoted(address)}"


@dataclass(slots=True, eq=False)
class Operation(CallSpan):
    """What a Post and a Receive have in common."""

    address: Address
    reached_at: int | None = None
    """Where it came to the mailbox's keeper."""


@dataclass(slots=True, eq=False)
class Receive(Operation):
    sender: int = ANY_SENDER
    waits: bool = True
    empty: bool = False
    """Whether it returned with no letter."""
    served_from: float = 0
    """Before this position, it cannot have got a letter."""

    def __str__(self) -> str:
        kind = "Receive" if self.waits else "non-blocking Receive"
        whose = f" for node {self.sender}'s letter" if self.sender else ""
        return f"node {self.node}'s {kind}{whose}"


@dataclass(slots=True, eq=False)
class Post(Operation):
    text: str = ""
    mode: str = ""
    accepted: bool = False
    taker: Receive | None = None
    stays_until: float = inf
    """Before this position, no Receive can have taken its letter."""

    @property
    def waits(self) -> bool:
        return self.mode != "non-blocking"

    @property
    def refused(self) -> bool:
        return self.returned_at is not None and not self.accepted

    def __str__(self) -> str:
        return f"node {self.node}'s {self.mode} Post of {quoted(self.text)}"


@dataclass(slots=True)
class Mailbox:
    posts: list[Post] = field(default_factory=list)
    receives: list[Receive] = field(default_factory=list)
    clean_from: float = -1
    """From this position on, it has no letter from before the trace."""
    left_over: int = 0
    """How many such letters it has given out."""


class _EarlierReceive(NamedTuple):
    """The return of a Receive that began before a load. It may take one of the load's letters."""

    at: int
    node: int
    letter: pb.Letter


class Mailboxes:
    """All mailboxes of a run. Letters are followed by their texts."""

    def __init__(self, history: History) -> None:
        self._server = history.nodes[0]
        clean_from = -1 if history.has_all_calls else inf
        self.by_address = defaultdict[Address, Mailbox](lambda: Mailbox(clean_from=clean_from))
        self.flaws: dict[str, Finding] = {}
        """By property, the first event that breaks it by itself."""
        self._most_left_over = most_left_over(history.scenario)
        self._by_call: dict[object, Post | Receive] = {}
        self._by_send: dict[int, Operation] = {}
        self._by_text: dict[str, Post] = {}
        self._latest_receive: dict[tuple[int, Address], Receive] = {}
        earlier = [
            _EarlierReceive(at, event.node, parse(pb.Letter, event.data))
            for at, event in history.all(Return)
            if event.rpc == "Receive" and event.call not in history.call_by_number
        ]
        dispatch(
            (history.calls(), self._on_call),
            (history.returns(), self._on_return),
            (history.sends_to_peers(pb.Posting), self._on_send),
            (history.sends_to_peers(pb.Wish), self._on_send),
            (history.deliveries(pb.Posting), self._on_delivery),
            (history.deliveries(pb.Wish), self._on_delivery),
            (earlier, self._on_earlier_receive),
        )
        self.operations = list(self._by_call.values())
        """The calls that began in this trace."""
        self.posts = [post for box in self.by_address.values() for post in box.posts]
        self.receives = [each for box in self.by_address.values() for each in box.receives]
        self._bound_stays(history)

    def keeper(self, address: Address) -> int:
        """Returns the node that keeps this mailbox."""
        return address if isinstance(address, int) else self._server

    def _on_call(self, call: Call[Any, Any]) -> None:
        operation = self._add_post(call) if call.rpc == "Post" else self._add_receive(call)
        operation.aborted = call.aborted
        if call.node == self.keeper(operation.address):
            operation.reached_at = call.served_at
        self._by_call[call] = operation

    def _add_post(self, call: Call[pb.Posting, pb.Posted]) -> Post:
        posting = call.request
        mode = _MODE_NAMES.get(posting.mode, "buffered")
        post = Post(call.at, call.node, posting.box or posting.to, text=posting.text, mode=mode)
        self._by_text[post.text] = post
        self.by_address[post.address].posts.append(post)
        return post

    def _add_receive(self, call: Call[pb.Wish, pb.Letter]) -> Receive:
        wish = call.request
        address = wish.box or call.node
        receive = Receive(
            call.at, call.node, address, sender=wish.sender, waits=not wish.non_blocking
        )
        self._latest_receive[call.node, address] = receive
        self.by_address[address].receives.append(receive)
        return receive

    def _on_send(self, sent: Sent[pb.Posting | pb.Wish]) -> None:
        operation: Operation | None
        if isinstance(sent.message, pb.Posting):
            operation = self._by_text.get(sent.message.text)
        else:
            operation = self._latest_receive.get((sent.node, sent.message.box or sent.node))
        if operation is None:
            return
        self._by_send[sent.at] = operation
        if sent.to != (keeper := self.keeper(operation.address)):
            text = (
                f"node {sent.node} sent a {sent.event.type} for {mailbox_name(operation.address)} "
                f"to node {sent.to}, but node {keeper} keeps that mailbox"
            )
            self.flaws.setdefault("addressing", Finding(text, (sent.at,)))

    def _on_delivery(self, delivered: Delivered[Any]) -> None:
        operation = self._by_send.get(delivered.sent.at)
        if operation and operation.reached_at is None:
            operation.reached_at = delivered.at

    def _on_earlier_receive(self, earlier: _EarlierReceive) -> None:
        if post := self._by_text.get(earlier.letter.text):
            receive = Receive(0, earlier.node, post.address)
            self.by_address[post.address].receives.append(receive)
            self._on_letter(earlier.at, receive, earlier.letter)

    def _on_return(self, returned: Returned[Any, Any]) -> None:
        match self._by_call.get(returned.call):
            case Post() as post:
                post.returned_at, post.accepted = returned.at, returned.response.accepted
            case Receive() as receive:
                self._on_letter(returned.at, receive, returned.response)

    def _on_letter(self, at: int, receive: Receive, letter: pb.Letter) -> None:
        """Pairs a Receive that returned with the Post of its letter, or notes why it cannot be."""
        receive.returned_at, receive.empty = at, not letter.sender
        box, post = self.by_address[receive.address], self._by_text.get(letter.text)
        if post is None and receive.empty:
            if receive.sender == ANY_SENDER:
                box.clean_from = min(box.clean_from, at)
            return
        if post is None and receive.at < box.clean_from and box.left_over < self._most_left_over:
            box.left_over += 1
            return
        broken = "integrity"
        other_at = post.at if post else receive.at
        if post is None:
            why = "which nobody had posted"
        elif post.address != receive.address:
            why = f"which was posted to {mailbox_name(post.address)}"
        elif letter.sender != post.node:
            why = f"with the sender {letter.sender}, but node {post.node} had posted it"
        elif receive.sender not in (ANY_SENDER, post.node):
            broken, why = "named-sender", f"which is from node {post.node}"
        elif post.taker:
            broken, why = "one-receiver", f"which {post.taker} had already returned"
            other_at = post.taker.last
        else:
            post.taker, receive.served_from = receive, post.at
            return
        text = f"{receive} at {mailbox_name(receive.address)} returned {quoted(letter.text)}, {why}"
        self.flaws.setdefault(broken, Finding(text, (other_at, at)))

    def _bound_stays(self, history: History) -> None:
        """Works out until when each letter surely stayed in its mailbox.

        A Receive that has not returned may have taken one, unless the cluster has come to rest.
        """
        all_delivered = len(history.all(Deliver)) >= len(history.all(Send))
        all_up = len(history.running) == len(history.nodes)
        at_rest = history.settled and history.faultless and all_delivered and all_up
        for box in self.by_address.values():
            first_open_at: dict[int, int] = {}  # By the sender that the Receive names.
            for receive in (each for each in box.receives if each.returned_at is None):
                if at_rest:
                    receive.served_from = inf
                else:
                    first_open_at.setdefault(receive.sender, receive.at)
            for post in box.posts:
                doubt_at = min(first_open_at.get(each, inf) for each in (ANY_SENDER, post.node))
                post.stays_until = post.taker.at if post.taker else doubt_at


mailboxes_of = per_history(Mailboxes)
