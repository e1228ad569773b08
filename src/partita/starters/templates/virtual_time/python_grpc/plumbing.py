"""The gRPC server around a solution. You need not change this file.

It keeps the contract of protos/partita/v1/control/control.proto, and runs one piece of the
solution at a time.
"""

import inspect
import itertools
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2

from partita.v1.control import control_pb2 as control
from partita.v1.control.control_pb2_grpc import HarnessStub

HERE = Path(__file__).resolve()
THREADS = 1024  # Each waiting call takes one. They are made as they are needed.
OPTIONS = (
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.min_reconnect_backoff_ms", 1000),  # In truth, the time allowed for connecting.
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 8 << 20),
)
CHANNELS: dict[str, grpc.Channel] = {}


class BootOver(BaseException):
    """Unwinds the threads of a node that has crashed, or whose run has ended."""


def sender_of(context: grpc.ServicerContext) -> int:
    """The id of the node that made this peer call."""
    return int(dict(context.invocation_metadata())["partita-sender"])


class Stubs(dict[int | str, Any]):
    def __init__(self, make: Callable[[int | str], Any]) -> None:
        self._make = make

    def __missing__(self, to: int | str) -> Any:
        return self.setdefault(to, self._make(to))


class Host:
    """All that one boot of a node knows of its world, and can do in it."""

    def __init__(self, boot: control.BootRequest) -> None:
        self.id = boot.id
        self.nodes = list(boot.nodes)
        self.peers = list(boot.peers)
        self.incoming = list(boot.incoming)
        self.role = boot.roles.get(boot.id, "")
        self.links = list(boot.links)
        self.routes, self.distances = dict(boot.routes), dict(boot.distances)
        self.params = dict(boot.params)
        self.random = Random(boot.seed)
        self._disk = dict(boot.disk)
        self.disk = MappingProxyType(self._disk)
        self._boot, self._turns = boot, Turns()
        endpoints = [*boot.endpoints.items(), *((link.name, link.endpoint) for link in boot.links)]
        self._links = {to: Link(self, endpoint, queued=boot.direct) for to, endpoint in endpoints}
        self._harness = HarnessStub(Link(self, boot.harness, queued=False).channel)
        self._timers: dict[int, Callable[[], object]] = {}
        self._timer_ids = itertools.count(1)

    def nodes_with(self, role: str) -> list[int]:
        return sorted(node for node, its_role in self._boot.roles.items() if its_role == role)

    def stubs(self, kind: Callable[[grpc.Channel], Any]) -> dict[int | str, Any]:
        """Stubs of the peer service, each made when it is first looked up, as by `channel`."""
        return Stubs(lambda to: kind(self.channel(to)))

    def channel(self, node: int | str) -> grpc.Channel:
        """It leads to one of `peers`, this node, a link by its name, or in an overlay to any id."""
        if node not in self._links and self._boot.overlay:
            endpoint = self._harness.Locate(control.LocateRequest(id=int(node)))
            self._links[node] = Link(self, endpoint, queued=self._boot.direct)
        if node not in self._links:
            raise ValueError(f"node {self.id} has no link to {node!r}. Its peers are {self.peers}")
        return self._links[node].channel

    def report(self, message: Message) -> None:
        name, data = message.DESCRIPTOR.name, message.SerializeToString()
        self._harness.Report(control.ReportRequest(type=name, data=data))

    def write(self, changes: Mapping[str, bytes]) -> None:
        """Changes `disk`, all at once. An empty value deletes its key."""
        self._harness.Write(control.WriteRequest(changes=changes))
        for key, value in changes.items():
            self._disk[key] = value
            if not value:
                del self._disk[key]

    def now(self) -> float:
        return float(self._harness.Now(Empty()).seconds)

    def log(self, *words: object) -> None:
        self._harness.Log(control.LogRequest(text=" ".join(map(str, words))))

    def measure(self, name: str, **fields: Any) -> None:
        """Changes a metric of this node's own, by `add=`, `set=` or `observe=`, with `labels=`."""
        self._harness.Measure(control.Measurement(name=name, **fields))

    def set_timer(self, seconds: float, action: Callable[[], object]) -> int:
        """Returns a number for `cancel_timer`, never 0. Like a handler, `action` must not wait."""
        timer = next(self._timer_ids)
        self._timers[timer] = action
        self._harness.SetTimer(control.Timer(id=timer, seconds=seconds))
        return timer

    def cancel_timer(self, timer: int) -> None:
        """Does nothing if there is no such timer, or it has fired."""
        if self._timers.pop(timer, None):
            self._harness.CancelTimer(control.Timer(id=timer))

    def wait_until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """Lets other code run until the condition holds. False means that the time ran out."""
        with self._turns.lock:
            if timeout is None:
                self._turns.wait_until(condition)
            else:
                timer = self.set_timer(timeout, lambda: None)
                self._turns.wait_until(lambda: condition() or timer not in self._timers)
                self.cancel_timer(timer)
            return bool(condition())

    def sleep(self, seconds: float) -> None:
        self.wait_until(lambda: False, seconds)

    def spawn(self, task: Callable[[], object]) -> None:
        """Runs `task` in a thread that takes turns with the handlers. It may wait."""
        self._turns.spawn(task)

    def _fire(self, timer: int) -> None:
        if action := self._timers.pop(timer, None):
            action()

    def _end(self) -> None:
        self._turns.end()
        for link in list(self._links.values()):
            link.outbox.shutdown(wait=False, cancel_futures=True)
        while self._boot.direct and CHANNELS:  # That ends the calls that wait at a cut link.
            CHANNELS.popitem()[1].close()


class Turns:
    """One lock for all of a boot's code, which gives it up only while it waits."""

    def __init__(self) -> None:
        self.lock = threading.Condition()
        self.over = False
        self._changes = self._asleep = self._woken = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        """Ends only after the threads that it woke have had their turn. So when a call returns,
        the hub knows that the node has nothing left to do, and may skip ahead in time."""
        with self.lock:
            self.check()
            try:
                yield
            finally:
                self._wake()
            self._wait(lambda: not self._woken)

    def wait_until(self, condition: Callable[[], object]) -> None:
        self._wake()
        while not condition():
            self._asleep += 1
            self.lock.notify_all()
            self._wait(partial(lambda seen: self._changes != seen, self._changes))
            self._woken -= 1

    def spawn(self, task: Callable[[], object]) -> None:
        def run() -> None:
            with self.take():
                self._woken -= 1
                task()

        with self.lock:
            self.check()
            self._woken += 1
            threading.Thread(target=self.background, args=[run], daemon=True).start()

    def background(self, task: Callable[[], object]) -> None:
        try:
            task()
        except BaseException as error:
            if not self.over:
                die(error)

    def wake(self) -> None:
        with self.lock:
            self._wake()

    def end(self) -> None:
        self.over = True
        threading.Thread(target=self.wake, daemon=True).start()  # The lock may never come free.

    def check(self) -> None:
        if self.over:
            raise BootOver

    def _wake(self) -> None:
        self._changes += 1
        self._woken += self._asleep
        self._asleep = 0
        self.lock.notify_all()

    def _wait(self, condition: Callable[[], bool]) -> None:
        self.lock.wait_for(lambda: self.over or condition())
        self.check()


class Link(grpc.UnaryUnaryClientInterceptor):
    """Gives every call on `channel` the metadata of one endpoint."""

    def __init__(self, host: Host, endpoint: control.Endpoint, queued: bool) -> None:
        if endpoint.address not in CHANNELS:
            CHANNELS[endpoint.address] = grpc.insecure_channel(endpoint.address, OPTIONS)
        self._host, self._queued, self._bare = host, queued, CHANNELS[endpoint.address]
        self._metadata = tuple(endpoint.metadata.items())
        self.channel = grpc.intercept_channel(self._bare, self)
        self.outbox = ThreadPoolExecutor(max_workers=1)

    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        turns = self._host._turns
        turns.check()
        method = descriptor_pool.Default().FindMethodByName(details.method[1:].replace("/", "."))
        takes, gives = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        if not isinstance(request, takes):
            raise TypeError(f"{method.name} takes a {takes.__name__}, not {request!r:.60}")
        rpc: Any = self._bare.unary_unary(details.method, None, gives.FromString)
        data = request.SerializeToString()
        if gives not in (Empty, control.Time, control.Endpoint):
            call = rpc.future(data, metadata=self._metadata, wait_for_ready=True)
            return Reply(self._host, call, details.timeout)
        done: Future[Message] = Future()
        if self._queued:
            self.outbox.submit(turns.background, lambda: self._send(rpc, data))
        done.set_result(Empty() if self._queued else self._send(rpc, data))
        return done

    def _send(self, rpc: Any, data: bytes) -> Any:
        while True:
            try:
                return rpc(data, metadata=self._metadata, wait_for_ready=True)
            except (grpc.RpcError, ValueError) as error:  # The latter, if the channel is closed.
                code = error.code() if isinstance(error, grpc.RpcError) else None
                if code == grpc.StatusCode.ABORTED or self._host._turns.over:
                    raise BootOver from None
                if not (self._queued and code == grpc.StatusCode.UNAVAILABLE):
                    raise
            time.sleep(0.02)


class DeadlineExceeded(grpc.RpcError):
    def code(self) -> grpc.StatusCode:
        return grpc.StatusCode.DEADLINE_EXCEEDED

    def details(self) -> str:
        return "no reply came in time"


class Reply:
    """A call whose `result` lets other code run, and whose timeout is on the node's clock."""

    def __init__(self, host: Host, call: Any, timeout: float | None) -> None:
        self._host, self._call = host, call
        self._timer = 0 if timeout is None else host.set_timer(timeout, call.cancel)
        call.add_done_callback(lambda _: threading.Thread(target=host._turns.wake).start())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._call, name)

    def result(self) -> Any:
        self._host.wait_until(self._call.done)
        self._host.cancel_timer(self._timer)
        if self._call.cancelled():
            raise DeadlineExceeded
        if self._call.code() == grpc.StatusCode.ABORTED:
            raise BootOver
        return self._call.result()


class Server:
    """Hands each call to the solution's object of the latest boot."""

    def __init__(self, kind: type) -> None:
        self._kind = kind
        self._latest: tuple[Host, Any] | None = None

    def answer(self, method: Any, request: Any, context: grpc.ServicerContext) -> Message:
        gives = GetMessageClass(method.output_type)
        try:
            response = self._dispatch(method, request, context)
            if response is None and gives is Empty:
                return Empty()
            if not isinstance(response, gives):
                raise TypeError(f"{method.name} must return {gives.__name__}, not {response!r:.60}")
            return response
        except BootOver:
            context.abort(grpc.StatusCode.ABORTED, "this boot of the node is over")
        except BaseException as error:
            traceback.print_exception(error)
            context.abort(grpc.StatusCode.UNKNOWN, describe(error, self._kind, method.name))

    def _dispatch(self, method: Any, request: Any, context: grpc.ServicerContext) -> object:
        if method.full_name == "grpc.health.v1.Health.Check":
            # The hub also asks this to let the node finish what it is doing.
            if self._latest and (lock := self._latest[0]._turns.lock).acquire(timeout=0.05):
                lock.release()
            return health_pb2.HealthCheckResponse(status="SERVING")
        if method.full_name == "partita.v1.control.Control.Boot":
            if self._latest:
                self._latest[0]._end()
            host = Host(request)
            self._latest = host, None
            with host._turns.take():
                self._latest = host, self._kind(host)
            return None
        if self._latest is None:
            raise BootOver
        host, node = self._latest
        with host._turns.take():
            if method.full_name == "partita.v1.control.Control.Start":
                getattr(node, "start", lambda: None)()
            elif method.full_name == "partita.v1.control.Control.OnTimer":
                host._fire(request.id)
            else:
                return getattr(node, method.name)(request, context)
        return None


def serve(kind: type) -> None:
    """Serves each service whose generated Servicer class `kind` extends."""
    services: list[Any] = [
        control.DESCRIPTOR.services_by_name["Control"],
        health_pb2.DESCRIPTOR.services_by_name["Health"],
    ]
    for base in kind.__mro__:
        if base.__module__.endswith("_pb2_grpc"):
            file = sys.modules[base.__module__.removesuffix("_grpc")].DESCRIPTOR
            services.append(file.services_by_name[base.__name__.removesuffix("Servicer")])

    threading.excepthook = lambda failure: die(failure.exc_value or RuntimeError())
    server, node = grpc.server(ThreadPoolExecutor(THREADS), options=OPTIONS[-1:]), Server(kind)
    for service in services:
        handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            method.name: grpc.unary_unary_rpc_method_handler(
                partial(node.answer, method),
                GetMessageClass(method.input_type).FromString,
                GetMessageClass(method.output_type).SerializeToString,
            )
            for method in service.methods
            if not method.server_streaming
        }
        generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
        server.add_generic_rpc_handlers([generic])
    server.add_insecure_port("0.0.0.0:50051")
    server.start()
    server.wait_for_termination()


def describe(error: BaseException, kind: type | None = None, rpc: str = "") -> str:
    """`file:line: Type: message`, for the solution's innermost line."""
    frames = [(f.filename, f.lineno, f.name) for f in traceback.extract_tb(error.__traceback__)]
    if kind:  # If no line of the solution is on the stack, its method or class will do.
        for culprit in (kind, getattr(kind, rpc, None)):
            with suppress(OSError, TypeError):
                frames.insert(culprit is not kind, (*_place(culprit), rpc))
    text = error.details() if isinstance(error, grpc.RpcError) else error
    what = " ".join(f"{type(error).__name__}: {text}".removesuffix(": ").split())[:1000]
    for file, line, function in reversed(frames):
        path = Path(file).resolve()
        own = path.is_relative_to(HERE.parent) and path != HERE and path.is_file()
        if own and not path.stem.endswith(("_pb2", "_pb2_grpc")):
            if isinstance(error, NotImplementedError):
                what = f"not written yet: {function}"
            return f"{path.relative_to(HERE.parent)}:{line}: {what}"
    return what


def _place(definition: Any) -> tuple[str, int]:
    return inspect.getfile(definition), inspect.getsourcelines(definition)[1]


def die(error: BaseException) -> None:
    """No call can carry the error of a background thread, so the process's last words do."""
    if not isinstance(error, BootOver):
        traceback.print_exception(error)
        print(describe(error), file=sys.stderr, flush=True)
        os._exit(1)
