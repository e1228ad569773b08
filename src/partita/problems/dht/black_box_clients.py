"""The clients of a DHT with a protocol of its own, which ask until it has healed."""

from collections.abc import Iterator
from contextlib import suppress

from partita.kit import Client, Fault, History, NodeDown, settle_time
from partita.kit.trace import Report
from partita.problems.dht.black_box import Observed, Question
from partita.problems.dht.clients import Clients
from partita.problems.dht.terms import usual_settle_s
from partita.problems.dht.workload import Workload
from partita.v1.dht.dht_pb2 import Query

_QUESTIONS_AT_ONCE = 4
_PAUSE_S = (0.1, 1.0)
"""Between two rounds of questions. It doubles from the first to the second."""


class BlackBoxClients(Clients):
    def __init__(self, client: Client, settings: Workload) -> None:
        super().__init__(client, settings)
        self._asking = self._healed = False

    async def play(self) -> None:
        self._client.watch(self._notice)
        if await self._heals():
            await super().play()
            await self._heals()

    async def _before_searches(self) -> None:
        """No node has joined or left yet, so these answers must be right at once."""
        choices = self._client.stream("first lookups")
        await self._make_lookups(iter(self._pairs(choices)))
        for key in list(self._keys):
            await self._get(choices, key)

    async def _join(self, node: int, pause_s: float) -> None:
        await super()._join(node, pause_s)
        if node in self._visitors:
            await self._leave(node, 0)
        self._start_asking()

    def _notice(self, fault: Fault) -> None:
        if fault.kind == "crash":
            self._start_asking()

    def _hear(self, report: Report) -> None:
        """Reports are not asked for, so none is relied on."""

    def _linger(self) -> None:
        """Nobody need stay awake: the run goes on for as long as an answer is wrong."""

    async def _heals(self) -> bool:
        self._start_asking()
        await self._client.until(lambda: not self._asking)
        return self._healed

    def _start_asking(self) -> None:
        async def ask() -> None:
            self._healed = self._standing or await self._ask_until_right()
            self._asking = False

        if not self._asking:
            self._asking = True
            self._client.spawn(ask())

    async def _ask_until_right(self) -> bool:
        """Gives up just before the settle time ends, so that the run ends with no call open."""
        client, scenario, pause_s = self._client, self._client.scenario, _PAUSE_S[0]
        patience_s = settle_time(scenario, usual_settle_s(scenario)) - _PAUSE_S[1]
        ring = await self._observe()
        while questions := ring.open_questions():
            waiting = iter(questions)
            await client.together(self._ask(waiting) for _ in range(_QUESTIONS_AT_ONCE))
            ring = await self._observe()
            if not ring.open_questions():
                break
            if client.now() + pause_s > ring.changed_s + patience_s:
                return False
            await client.back_off(pause_s)
            pause_s = min(2 * pause_s, _PAUSE_S[1])
        return True

    async def _observe(self) -> Observed:
        await self._client.until(lambda: not self._ring.moving)
        return Observed(History(self._client.scenario, self._client.events).for_checkers)

    async def _ask(self, questions: Iterator[Question]) -> None:
        for node, rpc, key in questions:
            if node in self._ring.circle:
                with suppress(NodeDown):
                    await self._client.attempt(
                        node, rpc, Query(key=key, ticket=next(self._tickets))
                    )
