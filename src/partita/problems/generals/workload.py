"""The harness's part: it gives the orders, and ends each round once its messages have arrived."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Literal, Self

from google.protobuf.message import Message
from pydantic import BeforeValidator, Field

from partita.kit import Client, DurationSpan, NodeDown, Settings, Stream, Word, parse
from partita.kit.programs import THREAD_START_S
from partita.kit.trace import Deliver, Drop, Inject, Send
from partita.problems.generals import rounds
from partita.v1.generals.byzantine_generals_pb2 import Relay
from partita.v1.generals.generals_pb2 import Order, Round

_ORDERS = ("attack", "retreat")
_BETWEEN_S = 0.05
Orders = Annotated[
    tuple[Annotated[Literal["attack", "retreat"], Word], ...],
    BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
    Field(min_length=1),
]


class Workload(Settings):
    orders: Orders | None = None
    """The commander's, `attack` or `retreat`, one for each agreement. By default one attack, and
    then each in turn while the scenario has more to come."""
    think: DurationSpan = (0.0, 0.005)
    """Before each call, so that generals learn of a round's end at different times."""

    def simpler(self) -> Iterator[Self]:
        orders = self.orders or ()
        for gone in range(len(orders)) if len(orders) > 1 else ():
            yield self.model_copy(update={"orders": orders[:gone] + orders[gone + 1 :]})


class _Agreement:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._think = client, settings.think
        self._read = len(client.events)
        self._owed: Counter[tuple[int, int]] = Counter()
        """By node and round: the messages that it has announced, less those that it has sent."""
        self._under_way: set[int] = set()
        self._crashed: set[int | None] = set()

    async def play(self, attack: bool) -> None:
        client, (commander, *lieutenants) = self._client, self._client.nodes
        await self._call(commander, "Command", Order(attack=attack), begins=1)
        for number in range(1, rounds.f_of(client.scenario) + 1):
            await self._end_of_round()
            await client.together(
                self._call(node, "EndRound", Round(number=number), begins=number + 1)
                for node in lieutenants
            )
        await self._end_of_round()
        await client.together(self._call(node, "Decide") for node in lieutenants)

    async def _end_of_round(self) -> None:
        await self._client.until(self._round_is_over)
        if self._client.of_program:  # The next call must not overtake a handler's thread.
            await self._client.sleep(THREAD_START_S)

    async def _call(
        self, node: int, rpc: str, request: Message | None = None, begins: int = 0
    ) -> None:
        await self._client.sleep(self._client.stream("client {}", node).seconds(self._think))
        with suppress(NodeDown):
            response = await self._client.call(node, rpc, request)
            if begins:
                self._owed[node, begins] += response.count

    def _round_is_over(self) -> bool:
        news, self._read = self._client.events[self._read :], len(self._client.events)
        for event in news:
            if (
                isinstance(event, Send)
                and event.node != event.to
                and not (event.rpc or event.status)
            ):
                self._owed[event.node, len(parse(Relay, event.data).path)] -= 1
                self._under_way.add(event.message)
            elif isinstance(event, Deliver | Drop):
                self._under_way.discard(event.message)
            elif isinstance(event, Inject) and event.fault.kind == "crash":
                self._crashed.add(event.fault.node)
        return not self._under_way and all(node in self._crashed for node, _ in +self._owed)


async def play(client: Client, settings: Workload) -> None:
    if rounds.cost(client.scenario) > rounds.MOST_MESSAGES:
        return
    for order in settings.orders or _in_turn(client):
        await _Agreement(client, settings).play(order == "attack")
        await client.sleep(_BETWEEN_S)
        if client.time_is_up:
            return


def _in_turn(client: Client) -> Iterator[str]:
    """The last one begins after the last timed fault."""
    made, more = 0, True
    while more:
        more = client.more_to_come
        yield _ORDERS[made % 2]
        made += 1


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """A later agreement shows what a solution has kept from the one before."""
    count = choices.pick([1, 1, 2, 3 if len(nodes) < 7 else 1])
    return Workload.model_construct(
        orders=tuple(choices.pick((*_ORDERS, "attack")) for _ in range(count)),
        think=(0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6)),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    return (Workload.model_construct(orders=(order,)) for order in _ORDERS)
