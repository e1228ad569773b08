"""The clients of a group. Each multicasts, and replies to some of what its node delivers."""

from collections import Counter
from collections.abc import Iterator

from partita.kit import Client, Fault, NodeDown, parse
from partita.kit.text import letters
from partita.kit.trace import Report
from partita.problems.multicast.settings import MulticastSettings, ScriptLine, Withhold
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest

_USUAL_MULTICASTS = 3
_TOPIC_WAIT_S = 1.0
_RETRY_S = 0.25
_SLOW_LINK_S = 0.05
_REPLY = " re "


def without_topic(text: str) -> str:
    """Returns `m2.1` for the reply `m2.1 re m1.3`."""
    name, _, _ = text.partition(_REPLY)
    return name


class Clients:
    """Runs one client at each node, which follows the script or else makes up its own texts."""

    def __init__(self, client: Client, settings: MulticastSettings) -> None:
        self._client = client
        self._settings = settings
        self._origins: dict[str, int] = {}
        """For each text that was multicast, its node."""
        self._multicasts_made = Counter[int]()
        self._delivered: dict[int, set[str]] = {node: set() for node in client.nodes}
        self._unanswered: dict[int, str] = {}
        """For each node, the latest text from another node to which its client has not replied."""

    async def run(self) -> None:
        client, settings = self._client, self._settings
        client.listeners.append(self._on_delivery)
        try:
            if settings.script is None:
                await client.together(map(self._run_sender, settings.senders or client.nodes))
            else:
                await client.together(map(self._run_script, client.nodes))
        finally:
            client.listeners.remove(self._on_delivery)

    def _may_multicast(self, node: int) -> bool:
        """Returns False while a node's client must wait, as before it has joined the group."""
        return True

    def _on_delivery(self, report: Report) -> None:
        if report.type != "Delivery":
            return
        if (text := parse(Delivery, report.data).text) in self._origins:
            self._delivered[report.node].add(text)
            if self._origins[text] != report.node:
                self._unanswered[report.node] = text

    async def _run_sender(self, node: int) -> None:
        client, settings = self._client, self._settings
        choices = client.stream("client {}", node)
        count = choices.between(*settings.multicasts) if settings.multicasts else _USUAL_MULTICASTS
        open_ended = not settings.multicasts
        while self._multicasts_made[node] < count or (open_ended and client.more_to_come):
            await client.sleep(choices.seconds(settings.think))
            topic = await self._await_topic(node) if choices.chance(settings.replies) else None
            await client.until(lambda: self._may_multicast(node))
            if client.time_is_up:
                return
            text = self._new_text(node, topic)
            if not await self._multicast(node, text, choices.chance(settings.unordered)):
                if not client.more_to_come:
                    return
                await client.sleep(_RETRY_S)

    async def _await_topic(self, node: int) -> str | None:
        """Returns the latest text to reply to, after a short wait if one is still under way."""
        client, delivered = self._client, self._delivered[node]
        until_s = client.now() + _TOPIC_WAIT_S
        await client.until(
            lambda: (
                node in self._unanswered
                or len(delivered) == len(self._origins)
                or client.now() >= until_s
            )
        )
        return self._unanswered.pop(node, None)

    def _new_text(self, node: int, topic: str | None = None) -> str:
        choices = self._client.stream("texts {}", node)
        if self._settings.texts == "numbered":
            text = self._client.fresh_name(f"m{node}.{self._multicasts_made[node] + 1}")
            return text + _REPLY + without_topic(topic) if topic else text
        # The plainest choices give a, b, c and so on, which is what a shrunk run shows.
        number = choices.below(26**5)
        while (text := self._client.fresh_name(letters(number))) in self._origins:
            number += 1
        return text

    async def _run_script(self, node: int) -> None:
        for line in self._settings.script or ():
            if line.node == node:
                await self._await_turn(line)
                if not self._client.time_is_up:
                    text = self._client.fresh_name(line.text)
                    await self._multicast(node, text, line.unordered)

    async def _await_turn(self, line: ScriptLine) -> None:
        client, delivered = self._client, self._delivered[line.node]
        if line.at and (wait_s := line.at - client.now()) > 0:
            await client.sleep(wait_s)
        topic = client.fresh_name(line.after) if line.after else None
        await client.until(
            lambda: self._may_multicast(line.node) and (topic is None or topic in delivered)
        )

    async def _multicast(self, node: int, text: str, unordered: bool) -> bool:
        """Calls Multicast, after any faults of `withhold`. Returns False if the node was down."""
        self._origins[text] = node
        self._multicasts_made[node] += 1
        withhold, faults = self._settings.withhold, []
        if withhold and withhold.node == node and withhold.multicast == self._multicasts_made[node]:
            faults = list(_faults_of(withhold))
        for fault in faults:
            await self._client.inject(fault)
        request = MulticastRequest(text=text, unordered=unordered or None)
        try:
            await self._client.call(node, "Multicast", request)
        except NodeDown:
            return False
        if faults and faults[0].lasts_s:  # The next multicast is to be quick again.
            await self._client.sleep(faults[0].lasts_s)
        return True


def _faults_of(withhold: Withhold) -> Iterator[Fault]:
    for to in withhold.to:
        link = (withhold.node, to)
        if withhold.delay is None:
            yield Fault("cut", link=link)
            continue
        delay = (withhold.delay, withhold.delay)
        yield Fault("delay", link=link, delay=delay, lasts_s=_SLOW_LINK_S)
        if withhold.reorder:
            yield Fault("reorder", link=link, rate=1.0, lasts_s=_SLOW_LINK_S)
