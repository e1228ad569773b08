"""The users of mailboxes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Field,
    NodeDown,
    Scenario,
    Stream,
    Word,
    Workload,
)
from partita.kit.client_nodes import draw_think
from partita.problems.mailbox.scripts import BOXES, MODES, Address, Mode, Step, draw_script
from partita.v1.mailbox import mailbox_pb2 as pb

MODE_NUMBERS = dict(zip(MODES, (pb.BUFFERED, pb.SYNCHRONOUS, pb.NON_BLOCKING), strict=True))
_DEFAULT_ROUNDS = 2
_MOST_WAITING_SENDERS = 100


def most_left_over(scenario: Scenario) -> int:
    """Returns how many letters a load allows a mailbox to have from before it."""
    return int(scenario.params["capacity"]) + _MOST_WAITING_SENDERS


class MailboxWorkload(Workload):
    """Clients post and receive letters, in rounds or by a script."""

    smallest_in_words = "two posts and a receive, in each mode, direct and indirect"

    rounds: Counts | None = None
    """For each mailbox. In a round, some clients post letters and some receive them all. By
    default two, and more while the scenario has more to come."""
    addressing: Annotated[Literal["direct", "indirect", "mixed"], Word] = "mixed"
    """Whether the rounds use two clients' own mailboxes, two at the server, or one of each."""
    mode: Annotated[Mode | Literal["mixed"], Word] = "mixed"
    """Of the posts in rounds: `buffered`, `synchronous`, `non-blocking`, or `mixed`, with which
    each draws its own. A call that came to nothing is made again, and then waits."""
    think: DurationSpan = (0.0, 0.02)
    """Before each call."""
    script: Annotated[tuple[Step, ...], Field(min_length=1)] | None = None
    """Takes the place of the rounds. Each node takes its steps in order, such as `{node: 2, post:
    jobs, mode: synchronous}` or `{node: 3, receive: 3, sender: 2, mode: non-blocking, pause: 1s}`.
    A mailbox is a name or a node's id, and `pause` takes the place of `think`."""

    async def run(self, client: Client) -> None:
        users = _Users(client, self)
        if script := self.script:
            nodes = dict.fromkeys(step.node for step in script)
            await client.together(users.follow(node, script) for node in nodes)
            return
        own = client.nodes[1:3]
        addresses: dict[str, tuple[Address, ...]] = {
            "direct": own,
            "indirect": BOXES,
            "mixed": (own[0], BOXES[0]),
        }
        await client.together(map(users.play_rounds, addresses[self.addressing]))

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        think = draw_think(choices, pause_s)
        if choices.chance(0.85):
            script = draw_script(choices, nodes[1:], params["capacity"])
            return cls.model_construct(script=script, think=think)
        return cls.model_construct(
            rounds=(1, 2),
            addressing=choices.pick(["direct", "indirect", "mixed"]),
            mode=choices.pick(["mixed", "mixed", "mixed", *MODES]),
            think=think,
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        sender, receiver = nodes[-1], nodes[1]
        addresses: tuple[Address, ...] = (receiver, BOXES[0])
        for address in addresses:
            for mode in MODES:
                post = Step.model_construct(node=sender, post=address, mode=mode)
                receive = Step.model_construct(node=receiver, receive=address)
                yield cls.model_construct(script=(post, post, receive))

    def renamed(self, ids: Mapping[int, int]) -> Self:
        """Also drops the steps of a client that takes the place of the server."""
        _, *clients = ids
        return super().renamed({node: ids[node] for node in clients})

    def simpler(self) -> Iterator[Self]:
        """Also tries one round in place of an open-ended number."""
        if not (self.script or self.rounds):
            yield self.but(rounds=(1, 1))
        yield from super().simpler()


class _Users:
    def __init__(self, client: Client, workload: MailboxWorkload) -> None:
        self._client, self._workload, self._nodes = client, workload, client.nodes[1:]
        self._secret = client.stream("letters").below(2**31)
        self._written = Counter[tuple[int, Address]]()
        self._abandoned: set[Address] = set()
        """The mailboxes whose round met a crash, so their letters and receives do not match."""

    def _text(self, node: int, address: Address) -> str:
        """Returns the text of the node's next letter, which no receiver can guess."""
        name = f"{node}>{address}.{self._client.first_number + self._written[node, address]}"
        self._written[node, address] += 1
        return f"{name}-{sha256(f'{self._secret}{name}'.encode()).hexdigest()[:3]}"

    def _stream(self, address: Address, name: str, *nodes: int) -> Stream:
        """Returns the stream with this name for one address, which is a node or a named box."""
        if isinstance(address, int):
            return self._client.stream(name + " at {}", *nodes, address)
        return self._client.stream(f"{name} at {address}", *nodes)

    async def _think(self, node: int, address: Address, step: str) -> None:
        choices = self._stream(address, step + " {}", node)
        await self._client.sleep(choices.seconds(self._workload.think))

    async def _post(self, node: int, address: Address, mode: Mode) -> bool:
        """Posts a new letter, and returns False if it was refused."""
        posting = pb.Posting(text=self._text(node, address), mode=MODE_NUMBERS[mode])
        if isinstance(address, int):
            posting.to = address
        else:
            posting.box = address
        return bool((await self._client.call(node, "Post", posting)).accepted)

    async def _receive(self, node: int, address: Address, sender: int, *, waits: bool) -> bool:
        """Makes a Receive, and returns False if it got no letter."""
        box = address if isinstance(address, str) else ""
        wish = pb.Wish(box=box, sender=sender, non_blocking=not waits)
        return bool((await self._client.call(node, "Receive", wish)).sender)

    async def follow(self, node: int, script: Sequence[Step]) -> None:
        """Takes the node's own steps of the script, until it crashes."""
        for step in (each for each in script if each.node == node):
            if step.pause is None:
                await self._think(node, "", "step")
            else:
                await self._client.sleep(step.pause)
            if self._client.time_is_up:
                return
            try:
                if step.post:
                    await self._post(node, step.post, step.mode)
                elif step.receive:
                    waits = step.mode != "non-blocking"
                    await self._receive(node, step.receive, step.sender or 0, waits=waits)
            except NodeDown:
                return

    async def play_rounds(self, address: Address) -> None:
        """Plays rounds at one mailbox. In each, some clients post, and some receive it all."""
        client, workload = self._client, self._workload
        choices = self._stream(address, "rounds")
        count = choices.between(*workload.rounds) if workload.rounds else _DEFAULT_ROUNDS
        readers = [address] if isinstance(address, int) else self._nodes
        await self._drain(readers[0], address)
        played = 0
        while played < count or (not workload.rounds and client.more_to_come):
            if client.time_is_up or address in self._abandoned:
                return
            played += 1
            senders = choices.sample(self._nodes, choices.between(1, min(3, len(self._nodes))))
            letters = [node for node in senders for _ in range(choices.between(1, 3))]
            # A Receive from any sender could take the letter that a named one waits for.
            wishes = choices.shuffled(letters) if choices.chance(0.5) else [0] * len(letters)
            shares: dict[int, list[int]] = {}
            for sender in wishes:
                shares.setdefault(choices.pick(readers), []).append(sender)
            await client.together(
                [self._write(node, address, letters.count(node)) for node in senders]
                + [self._read(node, address, share) for node, share in shares.items()]
            )

    async def _drain(self, node: int, address: Address) -> None:
        """Takes out the letters that an earlier load may have left in the mailbox."""
        try:
            await self._think(node, address, "receive")
            for _ in range(most_left_over(self._client.scenario) + 1):
                if not await self._receive(node, address, 0, waits=False):
                    return
        except NodeDown:
            self._abandoned.add(address)

    async def _write(self, node: int, address: Address, count: int) -> None:
        choices, asked = self._stream(address, "post {}", node), self._workload.mode
        try:
            for _ in range(count):
                await self._think(node, address, "post")
                mode = choices.pick(MODES) if asked == "mixed" else asked
                if not await self._post(node, address, mode):
                    await self._post(node, address, "buffered")
        except NodeDown:
            self._abandoned.add(address)

    async def _read(self, node: int, address: Address, senders: list[int]) -> None:
        choices = self._stream(address, "receive {}", node)
        try:
            for sender in senders:
                await self._think(node, address, "receive")
                if not await self._receive(node, address, sender, waits=not choices.chance(0.3)):
                    await self._receive(node, address, sender, waits=True)
        except NodeDown:
            self._abandoned.add(address)
