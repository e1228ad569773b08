"""The generals' workload gives the orders, and ends each round once its messages have arrived."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Annotated, Any, ClassVar, Literal, Self

from google.protobuf.message import Message
from pydantic import BeforeValidator, Field

from partita.kit import Client, DurationSpan, History, Span, Stream, Word, Workload, parse
from partita.kit.client_nodes import draw_think
from partita.kit.programs import THREAD_START_S
from partita.kit.trace import Deliver, Drop, Inject, Send
from partita.problems.generals.rounds import MOST_MESSAGES, f_of, messages_per_agreement
from partita.v1.generals.byzantine_generals_pb2 import Relay
from partita.v1.generals.generals_pb2 import Order, Round

_ORDERS = ("attack", "retreat")
_BETWEEN_AGREEMENTS_S = 0.05
Orders = Annotated[
    tuple[Annotated[Literal["attack", "retreat"], Word], ...],
    BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
    Field(min_length=1),
]


class GeneralsWorkload(Workload):
    """Runs one agreement after another."""

    smallest_in_words: ClassVar[str] = "one agreement, on attack or on retreat"
    local_calls: ClassVar[frozenset[str]] = frozenset({"Command", "EndRound", "Decide"})

    orders: Orders | None = None
    """The commander's, `attack` or `retreat`, one for each agreement. By default one attack, and
    then each in turn while the scenario has more to come."""
    think: DurationSpan = (0.0, 0.005)
    """Before each call, so that generals learn of a round's end at different times."""

    async def run(self, client: Client) -> None:
        if messages_per_agreement(client.scenario) > MOST_MESSAGES:
            return
        for order in self.orders or _alternating_orders(client):
            await _RoundDriver(client, self.think).run_agreement(attack=order == "attack")
            await client.sleep(_BETWEEN_AGREEMENTS_S)
            if client.time_is_up:
                return

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        if (messages := messages_per_agreement(history.scenario)) <= MOST_MESSAGES:
            return None
        return f"one agreement would take {messages:,} messages, and the limit is {MOST_MESSAGES:,}"

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws up to three agreements, since a later one shows what a solution has kept."""
        count = choices.pick([1, 1, 2, 3 if len(nodes) < 7 else 1])
        return cls.model_construct(
            orders=tuple(choices.pick((*_ORDERS, "attack")) for _ in range(count)),
            think=draw_think(choices, pause_s),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> list[Self]:
        return [cls.model_construct(orders=(order,)) for order in _ORDERS]


def _alternating_orders(client: Client) -> Iterator[str]:
    """Yields attack and retreat in turn, until one agreement has begun after the last fault."""
    for order in cycle(_ORDERS):
        is_last = not client.more_to_come
        yield order
        if is_last:
            return


class _RoundDriver:
    """Takes the generals through the synchronous rounds of one agreement."""

    def __init__(self, client: Client, think: Span) -> None:
        self._client = client
        self._think = think
        self._events_read = len(client.events)
        self._unsent: Counter[tuple[int, int]] = Counter()
        """By node and round: the messages that it has announced, less those that it has sent."""
        self._in_flight: set[int] = set()
        self._crashed: set[int | None] = set()

    async def run_agreement(self, attack: bool) -> None:
        client = self._client
        commander, *lieutenants = client.nodes
        await self._call(commander, "Command", Order(attack=attack), begins_round=1)
        for number in range(1, f_of(client.scenario) + 1):
            await self._wait_for_end_of_round()
            await client.together(
                self._call(node, "EndRound", Round(number=number), begins_round=number + 1)
                for node in lieutenants
            )
        await self._wait_for_end_of_round()
        await client.together(self._call(node, "Decide") for node in lieutenants)

    async def _call(
        self, node: int, rpc: str, request: Message | None = None, begins_round: int | None = None
    ) -> None:
        await self._client.sleep(self._client.stream("client {}", node).seconds(self._think))
        response = await self._client.call_if_up(node, rpc, request)
        if response and begins_round:
            self._unsent[node, begins_round] += response.count

    async def _wait_for_end_of_round(self) -> None:
        await self._client.until(self._round_is_over)
        if self._client.of_program:  # The next call must not overtake a handler's thread.
            await self._client.sleep(THREAD_START_S)

    def _round_is_over(self) -> bool:
        """Reads the new events, and returns True once every announced message has ended."""
        new_events = self._client.events[self._events_read :]
        self._events_read += len(new_events)
        for event in new_events:
            match event:
                case Send() if event.node != event.to and not (event.rpc or event.status):
                    self._unsent[event.node, len(parse(Relay, event.data).path)] -= 1
                    self._in_flight.add(event.message)
                case Deliver() | Drop():
                    self._in_flight.discard(event.message)
                case Inject() if event.fault.kind == "crash":
                    self._crashed.add(event.fault.node)
        if self._in_flight:
            return False
        return all(node in self._crashed for (node, _), count in self._unsent.items() if count > 0)
