"""The clients of the bank."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Field,
    NodeDown,
    NodeId,
    NodeIds,
    Settings,
    Stream,
    Word,
    Workload,
)
from partita.kit.client_nodes import draw_think
from partita.v1.bank.bank_pb2 import Operation

_DEFAULT_OPERATIONS = (3, 3)
_RETRY_S = 0.25
_OPENING_BALANCE = 1000
# Opening the account anew now and then keeps interest from outgrowing 64 bits in a long run.
# In floating point, 57% comes out one short on many round balances.
_MIX = (
    *(("interest", percent) for percent in (10, 3, 57, 1)),
    *(("withdraw", amount) for amount in (100, 35, 600, _OPENING_BALANCE, 1500)),
    *(("deposit", amount) for amount in (50, 333)),
    ("balance", 0),
    ("open", _OPENING_BALANCE),
)


class Step(Settings):
    """One operation of a script."""

    node: NodeId
    kind: Annotated[Literal["balance", "open", "deposit", "withdraw", "interest"], Word]
    amount: Annotated[int, Field(ge=0, le=10**9)] = 0


class BankWorkload(Workload):
    smallest_in_words = "the account is opened, and then interest may race a withdrawal"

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

    async def run(self, client: Client) -> None:
        """Opens the account first, so that a standing cluster too begins at a known balance."""
        nodes = self.clients or client.nodes
        for node in nodes:
            with suppress(NodeDown):
                await _execute(client, node, 0, "open", _OPENING_BALANCE)
                break
        if self.script is not None:
            nodes = tuple(dict.fromkeys(step.node for step in self.script))
        await client.together(self._run_client(client, node) for node in nodes)

    async def _run_client(self, client: Client, node: int) -> None:
        choices = client.stream("client {}", node)
        for number, (kind, amount) in enumerate(self._operations(client, node, choices), 1):
            await client.sleep(choices.seconds(self.think))
            if client.time_is_up:
                return
            try:
                await _execute(client, node, number, kind, amount)
            except NodeDown:
                if not client.more_to_come:
                    return
                await client.sleep(_RETRY_S)

    def _operations(self, client: Client, node: int, choices: Stream) -> Iterator[tuple[str, int]]:
        """Yields the kind and the amount of each operation of this node's client."""
        if self.script is not None:
            yield from ((step.kind, step.amount) for step in self.script if step.node == node)
            return
        for _ in range(choices.between(*(self.operations or _DEFAULT_OPERATIONS))):
            yield choices.pick(_MIX)
        while not self.operations and client.more_to_come:
            yield choices.pick(_MIX)

    def simpler(self) -> Iterator[Self]:
        """Tries an empty script first, which takes the place of all random operations too."""
        if self.script != ():
            yield self.but(script=())
        yield from super().simpler()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        clients = choices.sample(nodes, choices.pick([1, min(2, len(nodes)), len(nodes)]))
        operations = choices.pick([(1, 1), (2, 2), (1, 3), (2, 4)])
        if len(clients) == 1 and pause_s < 1 and choices.chance(0.15):
            operations = (12, 12)
        return cls.model_construct(
            operations=operations, clients=tuple(clients), think=draw_think(choices, pause_s)
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls.model_construct(script=())
        interest = Step(node=nodes[0], kind="interest", amount=10)
        withdrawal = Step(node=nodes[-1], kind="withdraw", amount=100)
        yield cls.model_construct(script=(interest, withdrawal))

    @classmethod
    def burst(cls, nodes: tuple[int, ...], calls: int, think_s: float) -> Self:
        return cls.model_construct(operations=(calls, calls), clients=nodes, think=(0.0, think_s))


async def _execute(client: Client, node: int, number: int, kind: str, amount: int) -> None:
    name = f"{node}.{client.first_number - 1 + number}"
    await client.call(node, "Execute", Operation(id=name, kind=kind.upper(), amount=amount))
