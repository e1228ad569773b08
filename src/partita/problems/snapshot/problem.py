"""The clients of a bank: some move money, and some take snapshots meanwhile."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Fault,
    NodeDown,
    NodeId,
    Problem,
    Settings,
    Stream,
)
from partita.problems.snapshot.figures import figures, measures
from partita.v1.snapshot import snapshot_pb2
from partita.v1.snapshot.snapshot_pb2 import GlobalState, RestoreRequest, TransferRequest

_USUAL_TRANSFERS = 8
_RETRY_S = 0.25
_TICK_S = 0.001
_CROWDED_SHARE = 0.06
"""Of a search's small worlds, in which many snapshots are under way while money is in flight."""


class Params(Settings):
    balance: Annotated[int, Field(ge=0, le=10**9)] = 100
    """What each node has when it boots."""


class Workload(Settings):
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

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"initiator": [self.initiator] if self.initiator else []}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        return self.model_copy(update={"initiator": ids.get(self.initiator or 0)})

    def simpler(self) -> Iterator[Self]:
        changes: list[dict[str, object]] = [
            {"restore": False},
            {"held_link": False},
            {"repeats": 0},
            {"snapshots": max(1, self.snapshots // 2)},
            {"snapshots": max(1, self.snapshots - 1)},
        ]
        if self.transfers:
            most = self.transfers[1]
            changes += [{"transfers": (0, each)} for each in (1, max(1, most - 1), most)]
        return (other for change in changes if (other := self.model_copy(update=change)) != self)


class _Clients:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._settings = client, settings
        # No client's ids or choices depend on another's timing, which differs in a real replay.
        size = len(client.nodes)
        places = enumerate(client.nodes, client.first_number)
        self._ids = {node: count(place, size) for place, node in places}
        self._last: GlobalState | None = None

    async def play(self) -> None:
        client = self._client
        if self._settings.restore:
            await self._do_business(may_go_on=False)
            if self._last is not None:
                await self._restart_from(self._last)
        if self._settings.held_link:
            node = (choices := client.stream("held link")).pick(client.nodes)
            await client.inject(Fault("cut", link=(node, choices.pick(client.peers[node]))))
        await self._do_business(may_go_on=not self._settings.transfers)

    async def _do_business(self, *, may_go_on: bool) -> None:
        client = self._client
        await client.together(
            [
                *(self._transfer(node, may_go_on) for node in client.nodes),
                *(
                    self._take_snapshots(each, may_go_on)
                    for each in range(self._settings.snapshots)
                ),
            ]
        )

    def _turns(self, least: int, may_go_on: bool) -> Iterator[int]:
        client = self._client
        for turn in count():
            if client.time_is_up or (turn >= least and not (may_go_on and client.more_to_come)):
                return
            yield turn

    async def _think(self, choices: Stream) -> None:
        """Calls take no time, so with no pause at all a duration would never pass."""
        client = self._client
        await client.sleep(choices.seconds(self._settings.think) or _TICK_S * client.more_to_come)

    async def _transfer(self, node: int, may_go_on: bool) -> None:
        client, settings = self._client, self._settings
        choices = client.stream("client {}", node)
        least = choices.between(*settings.transfers) if settings.transfers else _USUAL_TRANSFERS
        for _ in self._turns(least, may_go_on):
            await self._think(choices)
            to, amount = choices.pick(client.peers[node]), choices.between(1, 9)
            try:
                request = TransferRequest(id=next(self._ids[node]), to=to, amount=amount)
                await client.call(node, "Transfer", request)
            except NodeDown:
                await client.sleep(_RETRY_S)

    async def _take_snapshots(self, index: int, may_go_on: bool) -> None:
        client, settings = self._client, self._settings
        choices = client.stream("snapshots" + "+" * index)  # Digits there would name a node.
        node = settings.initiator or choices.pick(client.nodes)
        most = settings.transfers[1] if settings.transfers else _USUAL_TRANSFERS
        for _ in self._turns(1 + settings.repeats, may_go_on):
            # In pauses, not in seconds, since a search may give each pause one turn.
            for _ in range(choices.between(1, most)):
                await self._think(choices)
            try:
                self._last = await client.call(node, "TakeSnapshot")
            except NodeDown:
                await client.sleep(_RETRY_S)

    async def _restart_from(self, state: GlobalState) -> None:
        """All crash before any restarts, so that no message from before the crash arrives."""
        client, pieces = self._client, {piece.node: piece for piece in state.pieces}
        for kind in ("crash", "restart"):
            for node in client.nodes:
                await client.inject(Fault(kind, node))
        for node in client.nodes:
            with suppress(NodeDown):
                await client.call(node, "Restore", RestoreRequest(piece=pieces.get(node)))


async def _workload(client: Client, settings: Workload) -> None:
    await _Clients(client, settings).play()


def _vary(choices: Stream, nodes: Sequence[int], delay_s: float) -> Workload:
    think_s = choices.pick([1, 0.3, 1, 3]) * delay_s if delay_s < 1 else delay_s
    if delay_s < 1 and len(nodes) <= 3 and choices.chance(_CROWDED_SHARE):
        return Workload.model_construct(
            transfers=(4, 8),
            think=(0.0, round(think_s / 4, 6)),
            snapshots=choices.pick([6, 12, 24]),
            initiator=choices.pick(nodes) if choices.chance(0.3) else None,
        )
    return Workload.model_construct(
        transfers=choices.pick([(1, 3), (0, 2), (2, 5), (4, 8)]) if delay_s < 1 else (1, 2),
        think=(0.0, round(think_s, 6)),
        snapshots=choices.pick([1, 1, 2, 2, 3]),
        repeats=choices.pick([0, 0, 0, 0, 1, 2]),
        initiator=choices.pick(nodes) if choices.chance(0.2) else None,
        restore=choices.chance(0.12),
        held_link=choices.chance(0.15),
    )


def _smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for node in nodes:
        yield Workload.model_construct(transfers=(1, 1), snapshots=1, initiator=node)


SNAPSHOT = Problem(
    name="snapshot",
    service=snapshot_pb2.DESCRIPTOR.services_by_name["Bank"],
    reports=(snapshot_pb2.Sent, snapshot_pb2.Received, snapshot_pb2.Recorded),
    settings=Workload,
    workload=_workload,
    vary=_vary,
    smallest=_smallest,
    smallest_in_words="each node makes one transfer, and any one takes a snapshot",
    handout=Path(__file__).with_suffix(".md"),
    local_calls=frozenset({"Transfer"}),
    waits_in=frozenset({"TakeSnapshot"}),
    figures=figures,
    measures=measures,
)
