"""Implements the hub's gRPC service, which admits the nodes and the harness to their streams."""

import asyncio
import hmac
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from itertools import count
from time import monotonic
from typing import Any

import grpc

from partita.cluster.commands import AnyCommand
from partita.cluster.hub.connection import NodeConnection
from partita.cluster.hub.handler import CommandHandler, Subscriber
from partita.cluster.hub.router import Router
from partita.cluster.hub.tasks import checked
from partita.cluster.wire import seat_secret
from partita.model.codec import encode_event, from_json
from partita.model.errors import InputError
from partita.node import channel
from partita.v1.hub.hub_pb2 import Command, FromNodeBatch, ToNodeBatch, Update

Context = grpc.aio.ServicerContext[Any, Any]
_TICK_S = 0.05
_MAX_UPDATE_EVENTS = 2_000
_MAX_UPDATE_BYTES = 8 << 20
_MAX_BACKLOG_EVENTS = 1_000_000


class HubService:
    def __init__(self, token: str, router: Router, new_slot: Callable[[], CommandHandler]) -> None:
        self._token, self._router = token, router
        self.slots: defaultdict[int, CommandHandler] = defaultdict(new_slot)
        """Each is a cluster of its own. Only a hub for an ordinary program has more than one."""

    def handler(self) -> grpc.GenericRpcHandler:
        stream = grpc.stream_stream_rpc_method_handler
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            "Attach": stream(self.attach, FromNodeBatch.FromString, ToNodeBatch.SerializeToString),
            "Control": stream(self.control, Command.FromString, Update.SerializeToString),
        }
        return grpc.method_handlers_generic_handler(channel.SERVICE, methods)

    async def tick_for_ever(self) -> None:
        """Ticks each slot for ever, and tells it when the machine has kept the hub waiting."""
        for tick in count(1):
            before_s = monotonic()
            await asyncio.sleep(_TICK_S)
            if self._router.pressure:
                self._router.pressure.sample()
            late_s = monotonic() - before_s - _TICK_S
            for slot in self.slots.values():
                slot.tick(tick, late_s if late_s > _TICK_S else 0.0)

    async def _admit(self, context: Context, secret: str) -> None:
        given = str(dict(context.invocation_metadata() or ()).get(channel.SECRET_KEY))
        if not hmac.compare_digest(given.encode(), secret.encode()):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong credential")

    async def attach(
        self, batches: AsyncIterator[FromNodeBatch], context: Context
    ) -> AsyncIterator[ToNodeBatch]:
        claimed = str(dict(context.invocation_metadata() or ()).get(channel.SEAT_KEY))
        seat = int(claimed) if claimed.isdecimal() and len(claimed) < 12 else -1
        await self._admit(context, seat_secret(self._token, seat))
        connection = self._router.connections[seat]
        if connection.attached:
            await context.abort(grpc.StatusCode.ALREADY_EXISTS, "this seat is taken")
        connection.attached, connection.host = True, context.peer().split(":")[1]
        listening = checked(self._listen(connection, batches))
        try:
            async for batch in connection.batches():
                yield batch
        finally:
            listening.cancel()
            self._router.lost(connection)

    async def _listen(
        self, connection: NodeConnection, batches: AsyncIterator[FromNodeBatch]
    ) -> None:
        try:
            async for batch in batches:
                self._router.hear(connection, batch.frames)
        finally:
            connection.put(None)

    async def control(
        self, commands: AsyncIterator[Command], context: Context
    ) -> AsyncIterator[Update]:
        await self._admit(context, self._token)
        subscriber = Subscriber()
        slot = self.slots[int(dict(context.invocation_metadata() or ()).get(channel.SLOT_KEY, 0))]
        slot.subscribers.add(subscriber)
        running_commands = checked(self._run_commands(slot, subscriber, commands))
        try:
            while (
                await subscriber.has_updates.wait() and len(subscriber.events) < _MAX_BACKLOG_EVENTS
            ):
                subscriber.has_updates.clear()
                for update in self._updates(slot, subscriber):
                    yield update
        finally:
            running_commands.cancel()
            slot.subscribers.discard(subscriber)
            if not slot.subscribers:
                slot.abandoned()

    def _updates(self, slot: CommandHandler, subscriber: Subscriber) -> list[Update]:
        """Events go first, so that an answer never overtakes what led to it."""
        updates, chunk, size = [], list[Any](), 0
        for event in subscriber.events:
            chunk.append(data := encode_event(event))
            size += len(data.get("data", ""))
            if len(chunk) == _MAX_UPDATE_EVENTS or size > _MAX_UPDATE_BYTES:
                updates.append(Update(events_json=json.dumps(chunk)))
                chunk, size = [], 0
        subscriber.events.clear()
        has_orders = bool(slot.pending_orders)
        if chunk or has_orders:
            updates.append(Update(events_json=json.dumps(chunk), has_orders=has_orders))
        while subscriber.answers:
            number, answer, refusal = subscriber.answers.popleft()
            updates.append(Update(id=number, answer_json=answer, refusal=refusal))
        return updates

    async def _run_commands(
        self, slot: CommandHandler, subscriber: Subscriber, commands: AsyncIterator[Command]
    ) -> None:
        async with asyncio.TaskGroup() as running:
            async for command in commands:
                running.create_task(self._answer(slot, subscriber, command))

    async def _answer(self, slot: CommandHandler, subscriber: Subscriber, command: Command) -> None:
        answer = refusal = ""
        try:
            answer = await slot.execute(from_json(AnyCommand, command.command_json), subscriber)
        except InputError as error:
            refusal = str(error)
        subscriber.answers.append((command.id, answer, refusal))
        subscriber.has_updates.set()
