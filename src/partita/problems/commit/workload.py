"""The clients of a commit protocol. They decide how each participant may vote."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Annotated, Self

from pydantic import Field

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Fault,
    NodeDown,
    NodeIds,
    Rate,
    Settings,
    Stream,
)
from partita.v1.commit.commit_pb2 import Transaction, Work

RECOVERY_TIMEOUTS = 2
"""For so long after a restart, a transaction may abort without cause."""
_USUAL_TRANSACTIONS = 4
_CROWD = 25
_RETRY_S = 0.25
_LONGEST_THINK_S = 10.0


class Workload(Settings):
    transactions: Counts | None = None
    """Per client. By default four, and more while the scenario has more to come."""
    clients: Annotated[int, Field(ge=1, le=100)] = 1
    """Each has one transaction under way at a time."""
    refusals: Rate = 0.25
    """The share of transactions in which one participant, drawn by lot, cannot commit."""
    refusers: Annotated[NodeIds, Field(min_length=1)] | None = None
    """Participants that can never commit. The coordinator has no vote."""
    think: DurationSpan = (0.0, 0.05)
    """Before each transaction."""
    after_restart: bool = False
    """Soon after each restart, there is one more transaction, which all can commit."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"refusers": self.refusers or ()}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        refusers = tuple(ids[node] for node in self.refusers or () if node in ids)
        return self.model_copy(update={"refusers": refusers or None})

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self
        if not pause_s:
            return self.model_copy(update={"clients": 4, "transactions": (5, 5)})
        clients = choices.pick([1, 2, 3])
        think = (0.0, clients / 10)
        return self.model_copy(update={"clients": clients, "transactions": None, "think": think})

    def simpler(self) -> Iterator[Self]:
        for fewer in sorted({self.clients // 2, self.clients - 1} - {0}):
            yield self.model_copy(update={"clients": fewer})
        least, most = self.transactions or (0, 1)
        for fewer in sorted({1, most // 2, most - 1} - {0, most}):
            yield self.model_copy(update={"transactions": (min(least, fewer), fewer)})
        if self.after_restart:
            yield self.model_copy(update={"after_restart": False})
        if self.refusals:
            yield self.model_copy(update={"refusals": 0.0})


class _Clients:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._settings = client, settings
        self._coordinator, *self._participants = client.nodes
        self._numbers = count(client.first_number)
        self._coordinator_is_up = True
        client.watch(self._notice)

    def _notice(self, fault: Fault) -> None:
        if fault.node == self._coordinator and fault.kind in ("crash", "restart"):
            self._coordinator_is_up = fault.kind == "restart"
        if fault.kind == "restart" and self._settings.after_restart:
            self._client.spawn(self._one_more())

    async def _one_more(self) -> None:
        await self._client.sleep(
            (RECOVERY_TIMEOUTS + 0.1) * self._client.scenario.params["timeout"]
        )
        if not self._client.time_is_up:
            await self._transact(self._client.stream("late client"), set())

    async def play(self, index: int) -> None:
        client, settings, made = self._client, self._settings, 0
        # A stream's name may have no number but a node's id.
        choices = client.stream(f"client {'i' * (index + 1)}")
        total = choices.between(*settings.transactions or (_USUAL_TRANSACTIONS,) * 2)
        while made < total or (not settings.transactions and client.more_to_come):
            await client.until(lambda: self._coordinator_is_up or client.time_is_up)
            await client.sleep(choices.seconds(settings.think))
            if client.time_is_up:
                return
            made += 1
            refusers = set(settings.refusers or ())
            if choices.chance(settings.refusals):
                refusers.add(choices.pick(self._participants))
            if not await self._transact(choices, refusers):
                await client.sleep(_RETRY_S)

    async def _transact(self, choices: Stream, refusers: set[int]) -> bool:
        """Says whether the coordinator answered."""
        number = next(self._numbers)
        changes = {
            node: f"x{node} = {number}{choices.below(1000):03}" for node in self._participants
        }
        await self._client.together(
            self._execute(
                node, Work(transaction=number, change=change, can_commit=node not in refusers)
            )
            for node, change in changes.items()
        )
        try:
            await self._client.call(self._coordinator, "Commit", Transaction(transaction=number))
        except NodeDown:
            return False
        return True

    async def _execute(self, node: int, work: Work) -> None:
        with suppress(NodeDown):
            await self._client.call(node, "Execute", work)


async def play(client: Client, settings: Workload) -> None:
    clients = _Clients(client, settings)
    await client.together(clients.play(index) for index in range(settings.clients))


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """From one transaction to dozens, one after another or side by side."""
    clients = choices.pick([1, 1, 1, 2, 2, 3])
    transactions = choices.pick([(1, 1), (1, 1), (1, 2), (2, 3)])
    if clients == 1 and pause_s < 1 and choices.chance(0.05):
        transactions = (12, 12)
    elif pause_s < 1 and choices.chance(0.01):
        clients, transactions = _CROWD, (1, 1)
    think_s = min(choices.pick([0, 1, 4]) * pause_s, _LONGEST_THINK_S)
    return Workload.model_construct(
        transactions=transactions,
        clients=clients,
        refusals=choices.pick([0.0, 0.0, 0.3, 0.6]),
        think=(0.0, round(think_s, 6)),
        after_restart=choices.chance(0.3),
    )


def burst(callers: tuple[int, ...], transactions: int, think_s: float) -> Workload:
    return Workload.model_construct(
        transactions=(transactions,) * 2, clients=len(callers), refusals=0.1, think=(0.0, think_s)
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for refusers in (None, *((node,) for node in nodes[1:])):
        yield Workload.model_construct(transactions=(1, 1), refusals=0.0, refusers=refusers)
