"""The clients of a bank: some move money, and some take snapshots meanwhile."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, ClassVar, Self

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Fault,
    Field,
    NodeDown,
    NodeId,
    Stream,
    Workload,
)
from partita.v1.snapshot.snapshot_pb2 import GlobalState, RestoreRequest, TransferRequest

_USUAL_TRANSFERS = 8
_RETRY_S = 0.25
_TICK_S = 0.001
_MANY_SNAPSHOTS_SHARE = 0.06
"""The share of a search's small runs in which many snapshots overlap while money is in flight."""


class BankWorkload(Workload):
    """Clients move money and take snapshots."""

    smallest_in_words: ClassVar[str] = "each node makes one transfer, and any one takes a snapshot"
    local_calls: ClassVar[frozenset[str]] = frozenset({"Transfer"})

    transfers: Counts | None = None
    """Per node. If not given: eight, and then transfers and snapshots go on for as long as the
    scenario has more to come."""
    think: DurationSpan = (0.0, 0.01)
    """Before each transfer."""
    snapshots: Annotated[int, Field(ge=1, le=100)] = 2
    """How many clients take one, each at some point among the transfers. They may overlap."""
    repeats: Annotated[int, Field(ge=0, le=100)] = 0
    """How many more each of them takes, one after another."""
    initiator: NodeId | None = None
    """Where they call. If not given, each picks a node."""
    restore: bool = False
    """Then every node crashes and restarts from the last snapshot, and all is played again."""
    held_link: bool = False
    """One link is cut for good, after any restart. No snapshot can end, but transfers must."""

    async def run(self, client: Client) -> None:
        await _Clients(client, self).run()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        stalled = pause_s >= 1
        think_s = pause_s if stalled else choices.pick([1, 0.3, 1, 3]) * pause_s
        if not stalled and len(nodes) <= 3 and choices.chance(_MANY_SNAPSHOTS_SHARE):
            return cls.model_construct(
                transfers=(4, 8),
                think=(0.0, round(think_s / 4, 6)),
                snapshots=choices.pick([6, 12, 24]),
                initiator=choices.pick(nodes) if choices.chance(0.3) else None,
            )
        return cls.model_construct(
            transfers=(1, 2) if stalled else choices.pick([(1, 3), (0, 2), (2, 5), (4, 8)]),
            think=(0.0, round(think_s, 6)),
            snapshots=choices.pick([1, 1, 2, 2, 3]),
            repeats=choices.pick([0, 0, 0, 0, 1, 2]),
            initiator=choices.pick(nodes) if choices.chance(0.2) else None,
            restore=choices.chance(0.12),
            held_link=choices.chance(0.15),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for node in nodes:
            yield cls.model_construct(transfers=(1, 1), snapshots=1, initiator=node)


class _Clients:
    """Runs a client that transfers at each node, and the clients that take snapshots."""

    def __init__(self, client: Client, settings: BankWorkload) -> None:
        self._client = client
        self._settings = settings
        # No client's ids or choices depend on another's timing, which differs in a real replay.
        first_ids = enumerate(client.nodes, client.first_number)
        self._ids = {node: count(first, len(client.nodes)) for first, node in first_ids}
        self._last_snapshot: GlobalState | None = None

    async def run(self) -> None:
        client = self._client
        if self._settings.restore:
            await self._run_clients(open_ended=False)
            if self._last_snapshot is not None:
                await self._restart_from(self._last_snapshot)
        if self._settings.held_link:
            choices = client.stream("held link")
            node = choices.pick(client.nodes)
            await client.inject(Fault("cut", link=(node, choices.pick(client.peers[node]))))
        await self._run_clients(open_ended=not self._settings.transfers)

    async def _run_clients(self, *, open_ended: bool) -> None:
        transfers = [self._transfer(node, open_ended) for node in self._client.nodes]
        snapshots = [self._take_snapshots(i, open_ended) for i in range(self._settings.snapshots)]
        await self._client.together([*transfers, *snapshots])

    def _turns(self, least: int, open_ended: bool) -> Iterator[int]:
        """Yields `least` turns and, if `open_ended`, more while the scenario has more to come."""
        client = self._client
        for turn in count():
            if client.time_is_up or (turn >= least and not (open_ended and client.more_to_come)):
                return
            yield turn

    async def _think(self, choices: Stream) -> None:
        pause_s = choices.seconds(self._settings.think)
        if not pause_s and self._client.more_to_come:
            pause_s = _TICK_S  # Calls take no time, so with no pause a duration would never pass.
        await self._client.sleep(pause_s)

    async def _transfer(self, node: int, open_ended: bool) -> None:
        client, settings = self._client, self._settings
        choices = client.stream("client {}", node)
        least = choices.between(*settings.transfers) if settings.transfers else _USUAL_TRANSFERS
        for _ in self._turns(least, open_ended):
            await self._think(choices)
            to = choices.pick(client.peers[node])
            request = TransferRequest(id=next(self._ids[node]), to=to, amount=choices.between(1, 9))
            try:
                await client.call(node, "Transfer", request)
            except NodeDown:
                await client.sleep(_RETRY_S)

    async def _take_snapshots(self, index: int, open_ended: bool) -> None:
        client, settings = self._client, self._settings
        choices = client.stream("snapshots" + "+" * index)  # Counterexamples store this name.
        node = settings.initiator or choices.pick(client.nodes)
        most_transfers = max(settings.transfers) if settings.transfers else _USUAL_TRANSFERS
        for _ in self._turns(1 + settings.repeats, open_ended):
            # The wait is in pauses, not in seconds, since a search may give each pause one turn.
            for _ in range(choices.between(1, most_transfers)):
                await self._think(choices)
            try:
                self._last_snapshot = await client.call(node, "TakeSnapshot")
            except NodeDown:
                await client.sleep(_RETRY_S)

    async def _restart_from(self, state: GlobalState) -> None:
        """Crashes all nodes before any restarts, so that no earlier message arrives."""
        client, pieces = self._client, {piece.node: piece for piece in state.pieces}
        for kind in ("crash", "restart"):
            for node in client.nodes:
                await client.inject(Fault(kind, node))
        for node in client.nodes:
            await client.call_if_up(node, "Restore", RestoreRequest(piece=pieces.get(node)))
