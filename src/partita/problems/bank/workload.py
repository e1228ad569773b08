"""The bank's clients."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    NodeDown,
    NodeId,
    NodeIds,
    Settings,
    Stream,
    Word,
)
from partita.v1.bank.bank_pb2 import Operation

_USUAL_OPERATIONS = 3
_RETRY_S = 0.25
_OPENING = 1000
# Opening the account anew now and then keeps interest from outgrowing 64 bits in a long run.
# In floating point, 57% comes out one short on many round balances.
_MIX = (
    *(("interest", percent) for percent in (10, 3, 57, 1)),
    *(("withdraw", amount) for amount in (100, 35, 600, _OPENING, 1500)),
    *(("deposit", amount) for amount in (50, 333)),
    ("balance", 0),
    ("open", _OPENING),
)


class Step(Settings):
    node: NodeId
    kind: Annotated[Literal["balance", "open", "deposit", "withdraw", "interest"], Word]
    amount: Annotated[int, Field(ge=0, le=10**9)] = 0


class Workload(Settings):
    operations: Counts | None = None
    """Per client, once the account is open with 1000. By default three, and more while the
    scenario has more to come."""
    clients: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The nodes whose clients call. All, if not given."""
    script: tuple[Step, ...] | None = None
    """In place of random operations, a list like `{node: 2, kind: interest, amount: 10}`. Each
    node's come in order, and different nodes' at the same time."""
    think: DurationSpan = (0.0, 0.02)
    """Before each operation."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"clients": self.clients or (), "script": [s.node for s in self.script or ()]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        clients = tuple(ids[node] for node in self.clients or () if node in ids)
        script = self.script and tuple(
            step.model_copy(update={"node": ids[step.node]})
            for step in self.script
            if step.node in ids
        )
        return self.model_copy(update={"clients": clients or None, "script": script})

    def simpler(self) -> Iterator[Self]:
        clients, script = self.clients or (), self.script or ()
        if self.script != ():
            yield self.model_copy(update={"script": ()})
        for gone in range(len(script)):
            yield self.model_copy(update={"script": script[:gone] + script[gone + 1 :]})
        for gone in clients if len(clients) > 1 else ():
            yield self.model_copy(update={"clients": tuple(n for n in clients if n != gone)})
        least, most = self.operations or (0, 1)
        for fewer in (most // 2, most - 1) if most > 1 else ():
            yield self.model_copy(update={"operations": (min(least, fewer), fewer)})


def _operation(client: Client, node: int, number: int, kind: str, amount: int) -> Operation:
    return Operation(
        id=f"{node}.{client.first_number - 1 + number}", kind=kind.upper(), amount=amount
    )


async def play(client: Client, settings: Workload) -> None:
    """The account is opened first, so that a cluster which stays up begins at a known balance."""
    clients = settings.clients or client.nodes
    for node in clients:
        with suppress(NodeDown):
            await client.call(node, "Execute", _operation(client, node, 0, "open", _OPENING))
            break
    if settings.script is not None:
        clients = tuple(dict.fromkeys(step.node for step in settings.script))
    await client.together(_use(client, node, settings) for node in clients)


async def _use(client: Client, node: int, settings: Workload) -> None:
    choices = client.stream("client {}", node)
    for number, (kind, amount) in enumerate(_wishes(client, node, settings, choices), 1):
        await client.sleep(choices.seconds(settings.think))
        if client.time_is_up:
            return
        try:
            await client.call(node, "Execute", _operation(client, node, number, kind, amount))
        except NodeDown:
            if not client.more_to_come:
                return
            await client.sleep(_RETRY_S)


def _wishes(
    client: Client, node: int, settings: Workload, choices: Stream
) -> Iterator[tuple[str, int]]:
    if settings.script is not None:
        yield from ((step.kind, step.amount) for step in settings.script if step.node == node)
        return
    for _ in range(choices.between(*settings.operations or (_USUAL_OPERATIONS,) * 2)):
        yield choices.pick(_MIX)
    while not settings.operations and client.more_to_come:
        yield choices.pick(_MIX)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    clients = choices.sample(nodes, choices.pick([1, min(2, len(nodes)), len(nodes)]))
    operations = choices.pick([(1, 1), (2, 2), (1, 3), (2, 4)])
    if len(clients) == 1 and pause_s < 1 and choices.chance(0.15):
        operations = (12, 12)
    return Workload.model_construct(
        operations=operations,
        clients=tuple(clients),
        think=(0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6)),
    )


def burst(clients: tuple[int, ...], count: int, think_s: float) -> Workload:
    return Workload.model_construct(
        operations=(count, count), clients=clients, think=(0.0, think_s)
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    yield Workload.model_construct(script=())
    interest = Step(node=nodes[0], kind="interest", amount=10)
    yield Workload.model_construct(
        script=(interest, Step(node=nodes[-1], kind="withdraw", amount=100))
    )
