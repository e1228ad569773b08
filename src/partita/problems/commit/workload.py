"""The clients of a commit protocol, which decide how each participant may vote."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, Self

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Fault,
    Field,
    NodeDown,
    NodeIds,
    Rate,
    Stream,
    Workload,
)
from partita.v1.commit.commit_pb2 import Transaction, Work

RECOVERY_TIMEOUTS = 2
"""For so long after a restart, a transaction may abort without cause."""
_DEFAULT_TRANSACTIONS = (4, 4)
_MANY_CLIENTS = 25
_RETRY_S = 0.25
_LONGEST_THINK_S = 10.0


class CommitWorkload(Workload):
    smallest_in_words = "one transaction, which all or all but one can commit"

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

    async def run(self, client: Client) -> None:
        clients = _Clients(client, self)
        await client.together(map(clients.run_client, range(self.clients)))

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws from one transaction to dozens, one after another or side by side."""
        clients = choices.pick([1, 1, 1, 2, 2, 3])
        transactions = choices.pick([(1, 1), (1, 1), (1, 2), (2, 3)])
        if clients == 1 and pause_s < 1 and choices.chance(0.05):
            transactions = (12, 12)
        elif pause_s < 1 and choices.chance(0.01):
            clients, transactions = _MANY_CLIENTS, (1, 1)
        think_s = min(choices.pick([0, 1, 4]) * pause_s, _LONGEST_THINK_S)
        return cls.model_construct(
            transactions=transactions,
            clients=clients,
            refusals=choices.pick([0.0, 0.0, 0.3, 0.6]),
            think=(0.0, round(think_s, 6)),
            after_restart=choices.chance(0.3),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for refusers in (None, *((node,) for node in nodes[1:])):
            yield cls.model_construct(transactions=(1, 1), refusals=0.0, refusers=refusers)

    @classmethod
    def burst(cls, nodes: tuple[int, ...], calls: int, think_s: float) -> Self:
        return cls.model_construct(
            transactions=(calls, calls), clients=len(nodes), refusals=0.1, think=(0.0, think_s)
        )

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self
        if not pause_s:
            return self.but(clients=4, transactions=(5, 5))
        clients = choices.pick([1, 2, 3])
        return self.but(clients=clients, transactions=None, think=(0.0, clients / 10))


class _Clients:
    """All clients of one run, which share the numbers of transactions."""

    def __init__(self, client: Client, settings: CommitWorkload) -> None:
        self._client, self._settings = client, settings
        self._coordinator, *self._participants = client.nodes
        self._numbers = count(client.first_number)
        self._coordinator_is_up = True
        client.watch(self._on_fault)

    def _on_fault(self, fault: Fault) -> None:
        if fault.node == self._coordinator and fault.kind in ("crash", "restart"):
            self._coordinator_is_up = fault.kind == "restart"
        if fault.kind == "restart" and self._settings.after_restart:
            self._client.spawn(self._after_restart())

    async def _after_restart(self) -> None:
        timeout_s = self._client.scenario.params["timeout"]
        await self._client.sleep((RECOVERY_TIMEOUTS + 0.1) * timeout_s)
        if not self._client.time_is_up:
            await self._transact(self._client.stream("late client"), set())

    async def run_client(self, index: int) -> None:
        """Makes one transaction after another, and waits while the coordinator is down."""
        client, settings = self._client, self._settings
        choices = client.stream(f"client {'i' * (index + 1)}")  # Counterexamples hold this name.
        total = choices.between(*(settings.transactions or _DEFAULT_TRANSACTIONS))
        made = 0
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
        """Makes one transaction, and returns True if the coordinator answered."""
        number = next(self._numbers)
        executes = []
        for node in self._participants:
            change = f"x{node} = {number}{choices.below(1000):03}"
            work = Work(transaction=number, change=change, can_commit=node not in refusers)
            executes.append(self._client.call_if_up(node, "Execute", work))
        await self._client.together(executes)
        try:
            await self._client.call(self._coordinator, "Commit", Transaction(transaction=number))
        except NodeDown:
            return False
        return True
