"""Holds the harness's connection to a hub."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import grpc

from partita.cluster import commands
from partita.cluster.exit_cause import diagnose_exit
from partita.cluster.machines import Machines
from partita.cluster.wire import NodeExit, Order
from partita.model.codec import decode_event, to_json
from partita.model.errors import InputError, MachineError
from partita.model.setup import Solution
from partita.model.trace import Event
from partita.node import channel
from partita.v1.hub.hub_pb2 import Command, Update

Reply = TypeVar("Reply")
_CONNECT_S = 90


class Session:
    """Sends commands to a hub, receives its events, and signals processes as it orders."""

    def __init__(self, machines: Machines, slot: int = 0) -> None:
        """A hub for an ordinary program runs one cluster in each `slot`."""
        self.machines, self._slot = machines, slot
        self.on_event: Callable[[Event], None] = lambda event: None
        self.solution: Solution | None = None
        """What the nodes run. Without it, the solution is never blamed for a process's end."""
        self._numbers = count(1)
        self._answers: dict[int, asyncio.Future[str]] = {}
        self._outbox: SimpleQueue[Command | None] = SimpleQueue()
        self._heard = self._takes_orders = False
        self._orders_lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._broken: BaseException | None = None

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        if not self.machines.address:
            raise self._hub_is_gone()
        self._channel = grpc.insecure_channel(self.machines.address, channel.OPTIONS)
        # On a thread, because grpc.aio cannot serve one event loop after another in a process.
        threading.Thread(target=self._read, daemon=True).start()
        self._spawn(self._watch_hub())
        self._outbox.put(Command(command_json=to_json(commands.Ping())))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._broken = self._broken or MachineError("the connection to the hub is closed.")
        for task in list(self._tasks):
            task.cancel()
        self._outbox.put(None)
        self._channel.close()

    def _hub_is_gone(self) -> MachineError:
        words = []
        with suppress(MachineError, OSError):  # `down` may be removing them just now.
            words = (self.machines.exit_output(None) or "").strip().splitlines()
        why = f" ({words[-1][:200]})" if words and "Error" in words[-1] else ""
        return MachineError(f"the cluster's hub has stopped{why}: bring the cluster up again.")

    async def ask(self, command: commands.Command[Reply]) -> Reply:
        """Sends a command and returns its reply. Raises InputError if the hub refuses it."""
        if self._broken:
            raise self._broken
        number = next(self._numbers)
        self._answers[number] = future = asyncio.get_running_loop().create_future()
        self._outbox.put(Command(id=number, command_json=to_json(command)))
        return command.decode_reply(await future)

    async def carry_out_orders(self) -> None:
        """Returns once every order so far has been carried out.

        From the first call on, orders are also carried out as they come. A session that only looks
        takes none, since it might be gone before they are done.
        """
        self._takes_orders = True
        async with self._orders_lock:
            by_seat: dict[int, list[Order]] = {}
            for order in await self.ask(commands.TakeOrders()):
                by_seat.setdefault(order.seat, []).append(order)
            await asyncio.gather(*map(self._carry_out, by_seat.values()))

    async def _carry_out(self, orders: list[Order]) -> None:
        for order in orders:
            match order.action:
                case "examine":
                    await self.report_exit(order.seat, tries=100)
                case "check":
                    await self.report_exit(order.seat, tries=1)
                case "launch":
                    await self.launch(order.seat)
                case "kill":
                    await asyncio.to_thread(self.machines.kill, order.seat)
                case "pause":
                    await asyncio.to_thread(self.machines.pause, order.seat)
                case "resume":
                    await asyncio.to_thread(self.machines.resume, order.seat)

    async def launch(self, seat: int) -> None:
        await asyncio.to_thread(self.machines.launch, seat)
        await self.ask(commands.NodeLaunched(seat))

    async def report_exit(self, seat: int, tries: int) -> None:
        """Tells the hub why the seat's process has ended, if it has within so many tries."""
        for attempt in range(tries):
            await asyncio.sleep(0.05 if attempt else 0)
            if (words := await asyncio.to_thread(self.machines.exit_output, seat)) is not None:
                exit = NodeExit(seat, None, "died")
                if self.solution:
                    exit = diagnose_exit(self.solution, seat, words)
                await self.ask(commands.NodeExited(exit))
                return
        if tries > 1:
            exit = NodeExit(seat, None, "lost its connection to the hub")
            await self.ask(commands.NodeExited(exit))

    def _spawn(self, work: Any) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._break(error)

    def _break(self, error: BaseException | None = None) -> None:
        if not self._broken:
            self._broken = error or self._hub_is_gone()
            for future in self._answers.values():
                if not future.done():
                    future.set_exception(self._broken)

    def _read(self) -> None:
        with suppress(RuntimeError, ValueError):  # The loop or the channel has been closed.
            with suppress(grpc.RpcError):
                for update in self._updates():
                    self._loop.call_soon_threadsafe(self._hear, update)
            self._loop.call_soon_threadsafe(self._break)

    def _updates(self) -> Iterator[Update]:
        control = self._channel.stream_stream(
            f"/{channel.SERVICE}/Control", Command.SerializeToString, Update.FromString
        )
        metadata = (channel.SECRET_KEY, self.machines.token), (channel.SLOT_KEY, str(self._slot))
        return control(iter(self._outbox.get, None), metadata=metadata, wait_for_ready=True)

    async def _watch_hub(self) -> None:
        """Fails the session if the hub never answers, for which gRPC would wait for ever."""
        for _ in range(_CONNECT_S):
            await asyncio.sleep(1)
            if self._heard:
                return
            if await asyncio.to_thread(self.machines.exit_output, None) is not None:
                break
        self._break()

    def _hear(self, update: Update) -> None:
        self._heard = True
        if self._broken:
            return
        for data in json.loads(update.events_json or "[]"):
            self.on_event(decode_event(data))
        if update.has_orders and self._takes_orders:
            self._spawn(self.carry_out_orders())
        if (future := self._answers.pop(update.id, None)) and not future.done():
            if update.refusal:
                future.set_exception(InputError(update.refusal))
            else:
                future.set_result(update.answer_json)
