"""Each mailbox's posts and receives, and which receive took which letter."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Abort, Deliver, Invoke, Return, Send, Serve
from partita.problems.mailbox.settings import Address
from partita.problems.mailbox.workload import MODE_NUMBERS, most_left_over
from partita.v1.mailbox import mailbox_pb2 as pb

_WORDS = {number: word for word, number in MODE_NUMBERS.items()}
_QUOTED_CHARS = 40


def quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARS])


def name(address: Address) -> str:
    return f"node {address}'s mailbox" if isinstance(address, int) else f"mailbox {quoted(address)}"


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    address: Address
    reached_at: int | None = None
    """Where it came to the mailbox's keeper."""
    returned_at: int | None = None
    aborted: bool = False

    @property
    def until(self) -> float:
        return inf if self.returned_at is None else self.returned_at

    @property
    def marks(self) -> tuple[int, ...]:
        return (self.at,) if self.returned_at is None else (self.at, self.returned_at)


@dataclass(slots=True, eq=False)
class Receive(Call):
    sender: int = 0
    waits: bool = True
    empty: bool = False
    """It returned with no letter."""
    served_from: float = 0
    """Before this position, it cannot have got a letter."""

    def __str__(self) -> str:
        kind, whose = "" if self.waits else "non-blocking ", f" for node {self.sender}'s letter"
        return f"node {self.node}'s {kind}Receive{whose * bool(self.sender)}"


@dataclass(slots=True, eq=False)
class Post(Call):
    text: str = ""
    mode: str = ""
    accepted: bool = False
    taker: Receive | None = None
    stays_until: float = inf
    """Before this position, no Receive can have taken it."""

    @property
    def waits(self) -> bool:
        return self.mode != "non-blocking"

    @property
    def refused(self) -> bool:
        return self.returned_at is not None and not self.accepted

    def __str__(self) -> str:
        return f"node {self.node}'s {self.mode} Post of {quoted(self.text)}"


@dataclass(slots=True)
class Box:
    posts: list[Post] = field(default_factory=list)
    receives: list[Receive] = field(default_factory=list)
    clean_from: float = -1
    """From this position on, it has no letter from before the trace."""
    left_over: int = 0
    """How many such letters it has given out."""


class Ledger:
    def __init__(self, history: History) -> None:
        self.server = history.scenario.nodes[0]
        clean_from = -1 if history.has_all_calls else inf
        self.boxes: defaultdict[Address, Box] = defaultdict(lambda: Box(clean_from=clean_from))
        self.calls: dict[int, Post | Receive] = {}
        self.flaws: defaultdict[str, list[Finding]] = defaultdict(list)
        """By property, what one event shows by itself."""
        self._most_left_over = most_left_over(history.scenario)
        self._by_text: dict[str, Post] = {}
        self._receiving: dict[tuple[int, Address], Receive] = {}
        carried: dict[int, Call | None] = {}
        for at, event in history.merged(Invoke, Serve, Return, Abort, Send, Deliver):
            if isinstance(event, Invoke):
                self._invoke(at, event)
            elif isinstance(event, Send):
                carried[event.message] = self._send(at, event)
            elif isinstance(event, Deliver):
                if (sent := carried.get(event.message)) and sent.reached_at is None:
                    sent.reached_at = at
            elif isinstance(event, Serve | Return | Abort) and (call := self.calls.get(event.call)):
                if isinstance(event, Return):
                    self._return(at, call, event.data)
                elif isinstance(event, Abort):
                    call.aborted = True
                elif call.node == self.keeper(call.address):
                    call.reached_at = at
            elif isinstance(event, Return) and event.rpc == "Receive":
                self._earlier_receive(at, event)
        self._bound_stays(history)

    def keeper(self, address: Address) -> int:
        return address if isinstance(address, int) else self.server

    def _invoke(self, at: int, invoke: Invoke) -> None:
        if invoke.rpc == "Post":
            asked = parse(pb.Posting, invoke.data)
            mode = _WORDS.get(asked.mode, "buffered")
            post = Post(at, invoke.node, asked.box or asked.to, text=asked.text, mode=mode)
            self.calls[invoke.call] = self._by_text[post.text] = post
            self.boxes[post.address].posts.append(post)
        elif invoke.rpc == "Receive":
            wish = parse(pb.Wish, invoke.data)
            address, waits = wish.box or invoke.node, not wish.non_blocking
            receive = Receive(at, invoke.node, address, sender=wish.sender, waits=waits)
            self.calls[invoke.call] = self._receiving[invoke.node, address] = receive
            self.boxes[address].receives.append(receive)

    def _send(self, at: int, send: Send) -> Call | None:
        call: Call | None = None
        if send.type == "Posting":
            call = self._by_text.get(parse(pb.Posting, send.data).text)
        elif send.type == "Wish":
            call = self._receiving.get((send.node, parse(pb.Wish, send.data).box or send.node))
        if call and send.to not in (send.node, keeper := self.keeper(call.address)):
            text = (
                f"node {send.node} sent a {send.type} for {name(call.address)} to node {send.to}, "
                f"but node {keeper} keeps that mailbox"
            )
            self.flaws["addressing"].append(Finding(text, (at,)))
        return call if call and send.to != send.node else None

    def _return(self, at: int, call: Post | Receive, data: bytes) -> None:
        call.returned_at = at
        if isinstance(call, Post):
            call.accepted = parse(pb.Posted, data).accepted
            return
        letter = parse(pb.Letter, data)
        call.empty, post = not letter.sender, self._by_text.get(letter.text)
        box = self.boxes[call.address]
        if post is None and call.empty:
            if not call.sender:
                box.clean_from = min(box.clean_from, at)
            return
        if post is None and call.at < box.clean_from and box.left_over < self._most_left_over:
            box.left_over += 1
            return
        broken, other = "integrity", post.at if post else call.at
        if post is None:
            why = "which nobody had posted"
        elif post.address != call.address:
            why = f"which was posted to {name(post.address)}"
        elif letter.sender != post.node:
            why = f"with the sender {letter.sender}, but node {post.node} had posted it"
        elif call.sender not in (0, post.node):
            broken, why = "named-sender", f"which is from node {post.node}"
        elif post.taker:
            broken, why = "one-receiver", f"which {post.taker} had already returned"
            other = post.taker.marks[-1]
        else:
            post.taker, call.served_from = call, post.at
            return
        text = f"{call} at {name(call.address)} returned {quoted(letter.text)}, {why}"
        self.flaws[broken].append(Finding(text, (other, at)))

    def _earlier_receive(self, at: int, event: Return) -> None:
        """A Receive that began before a load may take one of its letters."""
        if post := self._by_text.get(parse(pb.Letter, event.data).text):
            receive = Receive(0, event.node, post.address)
            self.boxes[post.address].receives.append(receive)
            self._return(at, receive, event.data)

    def _bound_stays(self, history: History) -> None:
        """A Receive that has not returned may hold a letter, unless all has come to rest."""
        landed = len(history.all(Deliver)) >= len(history.all(Send))
        all_up = len(history.running) == len(history.scenario.nodes)
        at_rest = history.settled and history.faultless and landed and all_up
        for box in self.boxes.values():
            doubt: dict[int, int] = {}
            for receive in (each for each in box.receives if each.returned_at is None):
                if at_rest:
                    receive.served_from = inf
                else:
                    doubt.setdefault(receive.sender, receive.at)
            for post in box.posts:
                first = min(doubt.get(0, inf), doubt.get(post.node, inf))
                post.stays_until = post.taker.at if post.taker else first


ledger_of = per_history(Ledger)
