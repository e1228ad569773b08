"""The users of mailboxes."""

from collections import Counter
from hashlib import sha256

from partita.kit import Client, NodeDown, Scenario, Stream
from partita.problems.mailbox.settings import BOXES, MODES, Address, Mode, Step, Workload
from partita.v1.mailbox import mailbox_pb2 as pb

MODE_NUMBERS = dict(zip(MODES, (pb.BUFFERED, pb.SYNCHRONOUS, pb.NON_BLOCKING), strict=True))
_USUAL_ROUNDS = 2
_MOST_WAITING_SENDERS = 100


def most_left_over(scenario: Scenario) -> int:
    """How many letters a load allows a mailbox to have from before it."""
    return int(scenario.params["capacity"]) + _MOST_WAITING_SENDERS


class _Users:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._settings, self._nodes = client, settings, client.nodes[1:]
        self._secret = client.stream("letters").below(2**31)
        self._written = Counter[tuple[int, Address]]()
        self._spoilt: set[Address] = set()
        """The mailboxes whose round met a crash, so that its letters and receives do not match."""

    def _text(self, node: int, address: Address) -> str:
        """No receiver can guess it."""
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
        await self._client.sleep(choices.seconds(self._settings.think))

    async def _post(self, node: int, address: Address, mode: Mode) -> bool:
        posting = pb.Posting(text=self._text(node, address), mode=MODE_NUMBERS[mode])
        if isinstance(address, int):
            posting.to = address
        else:
            posting.box = address
        return bool((await self._client.call(node, "Post", posting)).accepted)

    async def _receive(self, node: int, address: Address, sender: int, *, waits: bool) -> bool:
        box = address if isinstance(address, str) else ""
        wish = pb.Wish(box=box, sender=sender, non_blocking=not waits)
        return bool((await self._client.call(node, "Receive", wish)).sender)

    async def follow(self, node: int, steps: list[Step]) -> None:
        for step in steps:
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

    async def use(self, address: Address) -> None:
        client, settings = self._client, self._settings
        choices, played = self._stream(address, "rounds"), 0
        count = choices.between(*settings.rounds) if settings.rounds else _USUAL_ROUNDS
        readers = [address] if isinstance(address, int) else self._nodes
        await self._empty(readers[0], address)
        while played < count or (not settings.rounds and client.more_to_come):
            if client.time_is_up or address in self._spoilt:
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

    async def _empty(self, node: int, address: Address) -> None:
        """Of what was left on a standing cluster."""
        try:
            await self._think(node, address, "receive")
            for _ in range(most_left_over(self._client.scenario) + 1):
                if not await self._receive(node, address, 0, waits=False):
                    return
        except NodeDown:
            self._spoilt.add(address)

    async def _write(self, node: int, address: Address, count: int) -> None:
        choices, asked = self._stream(address, "post {}", node), self._settings.mode
        try:
            for _ in range(count):
                await self._think(node, address, "post")
                mode = choices.pick(MODES) if asked == "mixed" else asked
                if not await self._post(node, address, mode):
                    await self._post(node, address, "buffered")
        except NodeDown:
            self._spoilt.add(address)

    async def _read(self, node: int, address: Address, senders: list[int]) -> None:
        choices = self._stream(address, "receive {}", node)
        try:
            for sender in senders:
                await self._think(node, address, "receive")
                if not await self._receive(node, address, sender, waits=not choices.chance(0.3)):
                    await self._receive(node, address, sender, waits=True)
        except NodeDown:
            self._spoilt.add(address)


async def play(client: Client, settings: Workload) -> None:
    users = _Users(client, settings)
    if script := settings.script:
        nodes = dict.fromkeys(step.node for step in script)
        await client.together(users.follow(n, [s for s in script if s.node == n]) for n in nodes)
        return
    own = client.nodes[1:3]
    addresses: dict[str, tuple[Address, ...]] = {
        "direct": own,
        "indirect": BOXES,
        "mixed": (own[0], BOXES[0]),
    }
    await client.together(map(users.use, addresses[settings.addressing]))
