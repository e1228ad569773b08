"""Runs one boot of one node: hands it messages and calls, and passes on what it does.

The simulator and the gRPC host both drive this class, each with its own loop and outlet.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import cached_property, partial
from inspect import isawaitable
from logging import Logger
from random import Random
from types import CoroutineType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from google.protobuf.message import Message

from partita.model.limits import MAX_MESSAGE_BYTES
from partita.model.setup import Boot
from partita.model.topology import Link
from partita.model.trace import Blame
from partita.node import blame
from partita.node.base import RUNTIME_ATTRIBUTE, Node
from partita.node.contract import Contract, Rpc
from partita.node.disk import Disk
from partita.node.loader import Loader
from partita.node.log import NodeLog
from partita.node.node_class import LoadError, class_line
from partita.node.program import Program
from partita.node.tasks import CallTimeout, Tasks, waiting_frames

if TYPE_CHECKING:
    from partita.node.own_metrics import OwnMetrics


class Outlet(Protocol):
    """Takes all that a node does, in the order in which it does it."""

    def send(self, to: int, type: str, data: bytes, call: int, where: str) -> None: ...
    def send_shared(self, lan: str, type: str, data: bytes, where: str) -> None: ...
    def report(self, type: str, data: bytes) -> None: ...
    def returned(self, call: int, data: bytes) -> None: ...
    def write(self, changes: dict[str, bytes]) -> None: ...
    def log(self, text: str) -> None: ...
    def fail(self, blame: Blame) -> None: ...
    def doubt(self, blame: Blame | None) -> None: ...


class Runtime:
    """One boot of one `Node`, with its disk, its tasks and its open calls."""

    metrics: "OwnMetrics | None" = None
    """Made when the solution first uses the default registry of prometheus_client."""

    def __init__(
        self,
        boot: Boot,
        program: Program,
        contract: Contract,
        outlet: Outlet,
        loop: asyncio.AbstractEventLoop,
        run_time: Callable[[], float],
        *,
        detailed: bool = True,
    ) -> None:
        self.boot, self.view, self.program, self.contract = boot, boot.view, program, contract
        self.loop, self.clock, self.run_time = loop, boot.clock, run_time
        self.loader = Loader(program, contract)
        self.disk = Disk(boot.disk, outlet.write)
        self.log = NodeLog(outlet.log, capped=not boot.standing)
        self.tasks = Tasks(loop, self.blame, self._doubt)
        self.node: Node | None = None
        self._outlet, self._detailed = outlet, detailed
        self._by_request = contract.by_request
        self._kind: type[Node] | None = None
        self._handlers: dict[str, Callable[..., Any]] = {}
        self._reachable = {self.view.id, *self.view.peers}
        self._open_calls: dict[int, Awaitable[Any]] = {}
        self._replies: dict[int, asyncio.Future[bytes]] = {}
        # A reply meant for an earlier boot must not match a request of this one.
        self._last_request = boot.number << 32

    def now(self) -> float:
        return self.boot.epoch_s + self.clock.read(self.run_time())

    @property
    def variables(self) -> dict[str, str]:
        return {}

    def monotonic(self) -> float:
        return self.loop.time()

    def sleep(self, seconds: float) -> None:
        raise RuntimeError("time.sleep() stops the whole node. Write `await asyncio.sleep(...)`")

    def exit(self, status: int) -> NoReturn:
        self._outlet.fail(blame.exited(status, blame.stack(self.program, sys._getframe())))
        raise SystemExit(status)

    def escape(self, what: str) -> NoReturn:
        simulated: Any = self.loop
        raise simulated.escape(what)

    def write_output(self, descriptor: int, text: str) -> None:
        self.log.write(text)

    @cached_property
    def random(self) -> Random:
        return Random(f"{self.boot.seed}/{self.view.id}/{self.boot.number}")

    @cached_property
    def logger(self) -> Logger:
        return self.log.logger(f"node {self.view.id}")

    # What the backend does to the node.

    def load(self) -> None:
        try:
            self._kind = self.loader.node_class()
            if self.program.notice:
                self.log.write(f"{self.program.notice}\n")
        except BaseException as error:
            self._outlet.fail(blame.describe(error, self.program, loading=True))

    def start(self) -> None:
        if self._kind is None:
            return
        try:
            self.node = node = _create_node(self._kind, self)
            for name in ("start", *(rpc.handler for rpc in self.contract.rpcs)):
                if callable(handler := getattr(node, name, None)):
                    self._handlers[name] = handler
                elif hasattr(self._kind, name):  # `self.release = ...` must not hide a handler.
                    self._handlers[name] = getattr(self._kind, name).__get__(node)
        except BaseException as error:
            self.blame(error, self._kind.__init__)
        else:
            self._handle("start", (), None)

    def deliver(self, sender: int, type: str, data: bytes, call: int) -> None:
        if call < 0:
            reply = self._replies.pop(-call, None)
            if reply and not reply.done():
                reply.set_result(data)
            return
        rpc = self.contract.peer_rpcs[type]
        done = partial(self._reply, rpc, sender, call) if call else None
        self._handle(rpc.handler, (sender, rpc.request.FromString(data)), done)

    def invoke(self, call: int, name: str, data: bytes) -> None:
        rpc = self.contract.client_rpcs[name]
        done = partial(self._return, rpc, call)
        if waiting := self._handle(rpc.handler, (rpc.request.FromString(data),), done):
            self._open_calls[call] = waiting

    def serve(self, rpc: Rpc, arguments: tuple[Any, ...], done: Callable[[bytes], None]) -> None:
        """Handles a call that came to the node's own gRPC server."""
        self._handle(rpc.handler, arguments, lambda result: done(_response(rpc, result)))

    def audit(self) -> dict[int, str]:
        """Reports unretrieved exceptions, and returns the line at which each open call waits."""
        self.log.close()
        self.tasks.blame_unretrieved()
        return {
            call: str(frames[-1])
            for call, waiting in self._open_calls.items()
            if (frames := self.program.frames(waiting_frames(waiting)))
        }

    def blame(self, error: BaseException, culprit: Any = None) -> None:
        """Reports an exception as the solution's failure.

        `culprit` is the function to point at if the traceback never entered the solution.
        """
        self._outlet.fail(blame.describe(error, self.program, culprit, self._handlers))

    def _doubt(self, error: BaseException | None) -> None:
        self._outlet.doubt(blame.describe(error, self.program) if error else None)

    # What the node does.

    def send(self, to: int | Link, message: Message) -> None:
        rpc = self._by_request.get(message.__class__) or self._pack(message)
        name, data = rpc.request_name, message.SerializeToString()
        if len(data) > MAX_MESSAGE_BYTES or self.disk.lent:
            self._serialize(message)
        where = self._where() if self._detailed else ""
        if to.__class__ is int and to in self._reachable:
            self._outlet.send(to, name, data, 0, where)
        elif not isinstance(to, Link) or to not in self.view.links:
            self._outlet.send(self._far_peer(to), name, data, 0, where)
        elif to.shared:
            self._outlet.send_shared(to.name, name, data, where)
        else:
            (other,) = set(to.members) - {self.view.id}
            self._outlet.send(other, name, data, 0, where)

    def broadcast(self, message: Message) -> None:
        name, data = self._pack(message).request_name, self._serialize(message)
        where, send = self._where() if self._detailed else "", self._outlet.send
        for peer in self.view.peers:
            send(peer, name, data, 0, where)

    async def call(self, to: int, message: Message, timeout_s: float | None) -> Message:
        rpc = self._pack(message)
        if rpc.one_way:
            raise TypeError(f"{rpc.name} has no reply. Use self.send(...)")
        to, data = self._far_peer(to), self._serialize(message)
        self._last_request = request = self._last_request + 1
        self._replies[request] = reply = self.loop.create_future()
        self._outlet.send(to, rpc.request_name, data, request, self._where())
        try:
            async with asyncio.timeout(timeout_s):
                return rpc.response.FromString(await reply)
        except TimeoutError:
            raise CallTimeout(f"node {to} did not answer {rpc.name} in {timeout_s}s") from None
        finally:
            self._replies.pop(request, None)

    def report(self, message: Message) -> None:
        name = type(message).__name__
        if self.contract.reports.get(name) is not type(message):
            raise TypeError(blame.wrong_message("report", message, self.contract.reports))
        self._outlet.report(name, self._serialize(message))

    # Handlers.

    def _handle(
        self, name: str, arguments: tuple[Any, ...], done: Callable[[Any], None] | None
    ) -> Awaitable[Any] | None:
        if self.tasks.doubted:
            self.tasks.review_doubt()
        handler = self._handlers.get(name)
        if handler is None:
            if self._kind and self.node:
                self.blame(self._missing(self._kind, name))
            return None
        try:
            result = handler(*arguments)
            if result is not None and (result.__class__ is CoroutineType or isawaitable(result)):
                self.tasks.spawn(self._finish(handler, result, done))
                return result
            if done:
                done(result)
        except asyncio.CancelledError:
            pass
        except BaseException as error:
            self.blame(error, handler)
        return None

    async def _finish(
        self, handler: Any, waiting: Awaitable[Any], done: Callable[[Any], None] | None
    ) -> None:
        try:
            result = await waiting
            if done:
                done(result)
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:
            self.blame(error, handler)

    def _missing(self, kind: type, name: str) -> LoadError:
        absent = [rpc.handler for rpc in self.contract.rpcs if rpc.handler not in self._handlers]
        others = ", ".join(handler for handler in absent if handler != name)
        also = f". It also lacks {others}" if others else ""
        return LoadError(
            f"{kind.__name__} needs a method {name}{also}", class_line(self.program, kind)
        )

    def _return(self, rpc: Rpc, call: int, result: Any) -> None:
        self._open_calls.pop(call, None)
        if self.disk.lent:
            self.disk.check_lent()
        self._outlet.returned(call, b"" if rpc.one_way else _response(rpc, result))

    def _reply(self, rpc: Rpc, to: int, call: int, result: Any) -> None:
        _response(rpc, result)
        self._outlet.send(to, rpc.response.__name__, self._serialize(result), -call, "")

    # Checks on the way out.

    def _pack(self, message: Message) -> Rpc:
        try:
            return self._by_request[message.__class__]
        except KeyError:
            raise TypeError(blame.wrong_message("send", message, self.contract.peer_rpcs)) from None

    def _serialize(self, message: Message) -> bytes:
        data = message.SerializeToString()
        if len(data) > MAX_MESSAGE_BYTES:
            raise ValueError(f"a message holds at most {MAX_MESSAGE_BYTES >> 20} MiB")
        if self.disk.lent:
            self.disk.check_lent()
        return data

    def _far_peer(self, to: object) -> int:
        if isinstance(to, int) and (to in self._reachable or (self.view.overlay and to > 0)):
            return int(to)
        if any(to == link.name for link in self.view.links):
            raise TypeError(f"send takes the link itself, from self.links, not its name {to!r}")
        peers = ", ".join(map(str, self.view.peers[:10])) or "nobody"
        raise ValueError(f"node {self.view.id} has no link to {to!r}. It can send to {peers}")

    def _where(self) -> str:
        return self.program.where(sys._getframe(2))


def _create_node(kind: type[Node], runtime: Runtime) -> Node:
    """Returns an instance of `kind` whose members are in place before its `__init__` runs."""
    node, view = object.__new__(kind), runtime.view
    vars(node).update(
        {RUNTIME_ATTRIBUTE: runtime},
        id=view.id,
        nodes=list(view.nodes),
        peers=list(view.peers),
        incoming=list(view.incoming),
        role=view.roles.get(view.id, ""),
        links=list(view.links),
        routes=dict(view.routes),
        distances=dict(view.distances),
        params={
            name: deepcopy(value) if isinstance(value, list | dict | set) else value
            for name, value in runtime.boot.params.items()
        },
        disk=runtime.disk,
    )
    if kind.send is Node.send:  # One call fewer on the busiest path.
        vars(node)["send"] = runtime.send
    kind.__init__(node)
    return node


def _response(rpc: Rpc, result: Any) -> bytes:
    if rpc.one_way:
        return b""
    if not isinstance(result, rpc.response):
        raise TypeError(f"{rpc.handler} must return a {rpc.response.__name__}, not {result!r:.60}")
    return result.SerializeToString()
