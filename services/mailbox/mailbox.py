"""Mailboxes: the node that keeps one answers each call when that call may return."""

import asyncio
from collections import defaultdict

from partita import Node
from partita.v1.mailbox.mailbox_pb2 import NON_BLOCKING, SYNCHRONOUS, Letter, Posted, Posting, Wish


class Offer:
    """A letter that has been posted and not yet received."""

    def __init__(self, letter: Letter, synchronous: bool) -> None:
        self.letter = letter
        self.synchronous = synchronous
        self.accepted = asyncio.Event()  # Its Post may return.


class Box:
    def __init__(self) -> None:
        self.offers: list[Offer] = []  # Oldest first. Those that are accepted are the buffer.
        self.wishes: list[tuple[int, asyncio.Future[Letter]]] = []  # The receives that wait.

    def match(self, capacity: int) -> None:
        """Pairs letters with receives, and then fills the buffer from the senders that wait."""
        for sender, wish in list(self.wishes):
            suitable = (each for each in self.offers if sender in (0, each.letter.sender))
            if offer := next(suitable, None):
                self.offers.remove(offer)
                self.wishes.remove((sender, wish))
                wish.set_result(offer.letter)
                offer.accepted.set()
        bufferable = [each for each in self.offers if not each.synchronous]
        for offer in bufferable[:capacity]:
            offer.accepted.set()


class Mailbox(Node):
    def __init__(self) -> None:
        (self.server,) = self.nodes_with("server")
        self.boxes: defaultdict[str, Box] = defaultdict(Box)  # This node's own is named "".

    async def post(self, request: Posting) -> Posted:
        keeper = self.server if request.box else request.to
        if keeper not in self.nodes:
            return Posted(accepted=False)
        posted: Posted = await self.call(keeper, request)
        return posted

    async def receive(self, request: Wish) -> Letter:
        letter: Letter = await self.call(self.server if request.box else self.id, request)
        return letter

    async def on_posting(self, sender: int, message: Posting) -> Posted:
        box = self.boxes[message.box]
        offer = Offer(Letter(sender=sender, text=message.text), message.mode == SYNCHRONOUS)
        box.offers.append(offer)
        box.match(self.params["capacity"])
        if message.mode == NON_BLOCKING and not offer.accepted.is_set():
            box.offers.remove(offer)
            return Posted(accepted=False)
        await offer.accepted.wait()
        return Posted(accepted=True)

    async def on_wish(self, sender: int, message: Wish) -> Letter:
        box = self.boxes[message.box]
        wish: asyncio.Future[Letter] = asyncio.get_running_loop().create_future()
        box.wishes.append((message.sender, wish))
        box.match(self.params["capacity"])
        if message.non_blocking and not wish.done():
            box.wishes.remove((message.sender, wish))
            return Letter()
        return await wish
