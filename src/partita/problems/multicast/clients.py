"""The clients of a group. Each multicasts, and answers some of what its node delivers."""

from collections import Counter
from collections.abc import Callable, Iterator

from partita.kit import Client, Fault, NodeDown, Stream, parse
from partita.kit.trace import Report
from partita.problems.multicast.workload import Line, Withhold, Workload
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest

_USUAL_MULTICASTS = 3
_PATIENCE_S = 1.0
_RETRY_S = 0.25
_SLOWED_S = 0.05
_REPLY = " re "


def name_of(text: str) -> str:
    """`m2.1`, of the reply `m2.1 re m1.3`."""
    return text.partition(_REPLY)[0]


class Clients:
    def __init__(
        self, client: Client, settings: Workload, ready: Callable[[int], bool] = lambda node: True
    ) -> None:
        """A node's client multicasts only while it is `ready`, such as after it has joined."""
        self._client, self._settings, self._ready = client, settings, ready
        self._origins: dict[str, int] = {}
        self._made = Counter[int]()
        self._delivered: dict[int, set[str]] = {node: set() for node in client.nodes}
        self._unanswered: dict[int, str] = {}

    async def play(self) -> None:
        client, settings = self._client, self._settings
        client.listeners.append(self._hear)
        try:
            if settings.script is None:
                await client.together(map(self._talk, settings.senders or client.nodes))
            else:
                await client.together(map(self._recite, client.nodes))
        finally:
            client.listeners.remove(self._hear)

    def _hear(self, report: Report) -> None:
        if (
            report.type == "Delivery"
            and (text := parse(Delivery, report.data).text) in self._origins
        ):
            self._delivered[report.node].add(text)
            if self._origins[text] != report.node:
                self._unanswered[report.node] = text

    async def _talk(self, node: int) -> None:
        client, settings = self._client, self._settings
        choices = client.stream("client {}", node)
        count = choices.between(*settings.multicasts) if settings.multicasts else _USUAL_MULTICASTS
        while self._made[node] < count or (not settings.multicasts and client.more_to_come):
            await client.sleep(choices.seconds(settings.think))
            topic = await self._topic(node) if choices.chance(settings.replies) else None
            await client.until(lambda: self._ready(node))
            if client.time_is_up:
                return
            text = self._text(node, topic, client.stream("texts {}", node))
            if not await self._multicast(node, text, choices.chance(settings.unordered)):
                if not client.more_to_come:
                    return
                await client.sleep(_RETRY_S)

    async def _topic(self, node: int) -> str | None:
        """The latest message to answer."""
        client, delivered = self._client, self._delivered[node]
        until_s = client.now() + _PATIENCE_S
        await client.until(
            lambda: (
                node in self._unanswered
                or len(delivered) == len(self._origins)
                or client.now() >= until_s
            )
        )
        return self._unanswered.pop(node, None)

    def _text(self, node: int, topic: str | None, choices: Stream) -> str:
        if self._settings.texts == "numbered":
            text = self._client.fresh_name(f"m{node}.{self._made[node] + 1}")
            return text + _REPLY + name_of(topic) if topic else text
        # The plainest choices give a, b, c and so on, which is what a shrunk run shows.
        number = choices.below(26**5)
        while (text := self._client.fresh_name(_letters(number))) in self._origins:
            number += 1
        return text

    async def _recite(self, node: int) -> None:
        for line in self._settings.script or ():
            if line.node == node:
                await self._await_cue(line)
                if not self._client.time_is_up:
                    text = self._client.fresh_name(line.text)
                    await self._multicast(node, text, line.unordered)

    async def _await_cue(self, line: Line) -> None:
        client, delivered = self._client, self._delivered[line.node]
        if line.at and (wait_s := line.at - client.now()) > 0:
            await client.sleep(wait_s)
        cue = line.after and client.fresh_name(line.after)
        await client.until(lambda: self._ready(line.node) and (not cue or cue in delivered))

    async def _multicast(self, node: int, text: str, unordered: bool) -> bool:
        """Says whether the call returned."""
        self._origins[text] = node
        self._made[node] += 1
        hold = self._settings.withhold
        due = hold and (hold.node, hold.multicast) == (node, self._made[node])
        faults = list(_faults(hold)) if hold and due else []
        for fault in faults:
            await self._client.inject(fault)
        try:
            await self._client.call(
                node, "Multicast", MulticastRequest(text=text, unordered=unordered or None)
            )
        except NodeDown:
            return False
        if faults and faults[0].lasts_s:  # The next multicast is to be quick again.
            await self._client.sleep(faults[0].lasts_s)
        return True


def _faults(hold: Withhold) -> Iterator[Fault]:
    for link in ((hold.node, to) for to in hold.to):
        if hold.delay is None:
            yield Fault("cut", link=link)
        else:
            yield Fault("delay", link=link, delay=(hold.delay, hold.delay), lasts_s=_SLOWED_S)
            if hold.reorder:
                yield Fault("reorder", link=link, rate=1.0, lasts_s=_SLOWED_S)


def _letters(number: int) -> str:
    """a, b, … z, aa, ab, …"""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)
