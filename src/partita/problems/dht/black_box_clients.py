"""The clients of a DHT with a protocol of its own, which ask until it has healed."""

from collections.abc import Iterator
from contextlib import suppress

from partita.kit import Client, Fault, History, NodeDown, settle_time
from partita.kit.trace import Report
from partita.problems.dht.black_box import ClientView, Question
from partita.problems.dht.clients import RingClients
from partita.problems.dht.config import default_settle_s
from partita.problems.dht.settings import DhtSettings
from partita.v1.dht.dht_pb2 import Query

_QUESTIONS_AT_ONCE = 4
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 1.0
"""Between two rounds of questions. It doubles from the first to the second."""


class BlackBoxClients(RingClients):
    def __init__(self, client: Client, settings: DhtSettings) -> None:
        super().__init__(client, settings)
        self._asking = self._healed = False

    async def run(self) -> None:
        self._client.watch(self._ask_after_crash)
        if await self._wait_until_healed():
            await super().run()
            await self._wait_until_healed()

    async def _before_searches(self) -> None:
        """Asks before any node joins or leaves, when the answers must be right at once."""
        choices = self._client.stream("first lookups")
        await self._make_lookups(self._draw_lookups(choices))
        for key in list(self._keys):
            await self._get(choices, key)

    async def _join(self, node: int, pause_s: float) -> None:
        await super()._join(node, pause_s)
        if node in self._visitors:
            await self._leave(node, 0)
        self._start_asking()

    def _ask_after_crash(self, fault: Fault) -> None:
        if fault.kind == "crash":
            self._start_asking()

    def _on_report(self, report: Report) -> None:
        """Ignores the report, since such a program need make none."""

    def _stay_awake(self) -> None:
        """Does nothing: the run goes on for as long as an answer is wrong."""

    async def _wait_until_healed(self) -> bool:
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
        """Asks in rounds, and returns True once all answers are right.

        It gives up just before the settle time ends, so that the run ends with no call open.
        """
        client, scenario, pause_s = self._client, self._client.scenario, _FIRST_PAUSE_S
        patience_s = settle_time(scenario, default_settle_s(scenario)) - _LONGEST_PAUSE_S
        view = await self._observe()
        while questions := view.open_questions():
            waiting = iter(questions)
            await client.together(self._ask(waiting) for _ in range(_QUESTIONS_AT_ONCE))
            view = await self._observe()
            if not view.open_questions():
                break
            if client.now() + pause_s > view.changed_s + patience_s:
                return False
            await client.back_off(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
        return True

    async def _observe(self) -> ClientView:
        await self._client.until(lambda: not self._ring.moving)
        return ClientView(History(self._client.scenario, self._client.events).for_checkers)

    async def _ask(self, questions: Iterator[Question]) -> None:
        for node, rpc, key in questions:
            if node in self._ring.circle:
                query = Query(key=key, ticket=next(self._tickets))
                with suppress(NodeDown):
                    await self._client.attempt(node, rpc, query)
