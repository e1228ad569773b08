"""Runs a real node's process, which outlives boots so that one cluster can serve many runs."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from prometheus_client.metrics_core import Metric

from partita.model.codec import from_json
from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.trace import Blame
from partita.node import ambient, fixed_environment, loader
from partita.node.contract import Rpc, contract_of
from partita.node.direct_transport import DirectTransport
from partita.node.framing import FramedSocket
from partita.node.loop import NodeLoop
from partita.node.metrics import Metrics
from partita.node.program import Program
from partita.node.runtime import Runtime
from partita.node.server import NodeServer
from partita.node.uplink import StreamOutlet, Uplink
from partita.node.watchdog import Watchdog
from partita.node.web import serve_metrics
from partita.v1.hub.hub_pb2 import Envelope, FromNode, FromNodeBatch, Hello, Probed, Rest, ToNode

_TOOK = FromNode(took=True)
_MAX_KEPT_FRAMES = 500
_COLLECT_S = 0.5


class Host:
    """Takes frames from the hub, and hands them to the runtime of the current boot."""

    def __init__(self, uplink: Uplink, listen: str, grpc_port: int, metrics_port: int) -> None:
        self._uplink, self._grpc_address = uplink, f"{listen}:{grpc_port}"
        self._inbox: deque[ToNode] = deque()
        self._arrivals: deque[ToNode] = deque()
        self._loop = NodeLoop(self._rest)
        self._program: Program | None = None
        self._runtime: Runtime | None = None
        self._metrics: Metrics | None = None
        self._server: NodeServer | None = None
        self._pumping = self._has_threads = self._started = self._in_lockstep = False
        self._beats = 0
        self._zero_s = 0.0
        self._lockstep: FramedSocket | None = None
        self._flushing = threading.Lock()
        self._unanswered = 0
        self._alarm_s: float | None = None
        self._kept: deque[FromNode] = deque()
        """In lockstep, a turn's frames travel together."""
        self._metrics_port = serve_metrics(self._collect, listen, metrics_port)

    def _collect(self) -> Iterable[Metric]:
        """Yields the node's metrics.

        A node that is too busy to run the solution's callbacks still serves Partita's part.
        """
        if self._metrics:
            yield from self._metrics.collect()
        if (runtime := self._runtime) and runtime.metrics:
            answer: SimpleQueue[list[Metric]] = SimpleQueue()
            self._post(self._collect_own, answer)
            with suppress(Empty):
                yield from answer.get(timeout=_COLLECT_S)

    def run(self) -> None:
        fixed_environment.install()
        loader.install()
        start_thread = threading.Thread.start

        def note_thread(runtime: Runtime, thread: threading.Thread) -> None:
            self._has_threads = True
            start_thread(thread)

        ambient.replace(threading.Thread, "start", note_thread)
        for name in ("monotonic", "perf_counter"):
            ambient.replace(time, name, lambda node: node.loop.time())
            ambient.replace(time, f"{name}_ns", lambda node: round(node.loop.time() * 1e9))
        self._watchdog = Watchdog(self._heartbeat, self._stuck, self._stalled)
        self._watchdog.start()
        self._uplink.open(self._receive)
        while True:
            self._loop.call_soon(self._wake)
            try:
                self._loop.run_forever()
            except BaseException as error:  # asyncio lets SystemExit out of the loop.
                if self._runtime is None:
                    raise
                self._runtime.blame(error)
            else:
                self._retire()

    # Called from other threads.

    def _post(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # That loop has closed; the next looks in the inbox itself.
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _receive(self, frames: list[ToNode]) -> None:
        for frame in frames:
            if frame.lockstep_port:
                self._lockstep = self._uplink.connect_lockstep(frame.lockstep_port)
            elif not frame.HasField("post"):
                self._inbox.append(frame)
            elif self._server and self._server.transport:
                self._server.transport.post(frame.post)
        self._post(self._wake)

    def _arrive(self, message: Envelope) -> None:
        """Queues a message that came straight from a peer, which may have started first."""
        self._arrivals.append(ToNode(deliver=message))
        self._post(self._let_in)

    def _serve(self, rpc: Rpc, arguments: tuple[Any, ...], done: Callable[[bytes], None]) -> None:
        if self._runtime:
            self._post(self._runtime.serve, rpc, arguments, done)

    def _heartbeat(self) -> int:
        self._post(self._beat)
        return self._beats

    def _stuck(self, blame: Blame) -> None:
        self._outlet.fail(blame)
        self._outlet.shut()
        self._uplink.close()

    def _stalled(self, seconds: float) -> None:
        self._uplink.put(FromNode(stalled_s=seconds))

    def _put(self, frame: FromNode) -> None:
        """Keeps a frame for the hub in lockstep, until the turn ends or the frame is urgent."""
        if frame is _TOOK:
            return
        self._kept.append(frame)
        urgent = len(self._kept) > _MAX_KEPT_FRAMES or frame.HasField("blame_json")
        if urgent or not self._unanswered:
            self._flush()

    def _flush(self) -> None:
        assert self._lockstep
        with self._flushing:
            frames = [self._kept.popleft() for _ in range(len(self._kept))]
            with suppress(OSError):  # The hub is gone, and this process is about to follow.
                self._lockstep.send(FromNodeBatch(frames=frames).SerializeToString())

    # On the loop.

    def _rest(self, alarm_s: float | None) -> None:
        if self._unanswered or alarm_s != self._alarm_s:
            rest = Rest(answers=self._unanswered, alarm=alarm_s, sure=not self._hides_work())
            self._unanswered, self._alarm_s = 0, alarm_s
            self._put(FromNode(rest=rest))

    def _beat(self) -> None:
        self._beats += 1

    def _collect_own(self, answer: SimpleQueue[list[Metric]]) -> None:
        own = self._runtime.metrics if self._runtime else None
        answer.put(own.collect() if own else [])

    def _let_in(self) -> None:
        while self._started and self._arrivals:
            self._inbox.append(self._arrivals.popleft())
        self._wake()

    def _read_lockstep(self, socket: FramedSocket) -> None:
        try:
            self._inbox.extend(map(ToNode.FromString, socket.receive()))
        except OSError:
            ambient.hard_exit(0)
        self._wake()

    def _wake(self) -> None:
        if self._lockstep and not self._loop.has_lockstep_socket:
            self._loop.has_lockstep_socket = True
            self._loop.add_reader(self._lockstep.socket, self._read_lockstep, self._lockstep)
        if not self._pumping:
            self._pump()

    def _pump(self) -> None:
        """Handles one frame, and leaves the next for the loop's next round.

        So an async handler starts before the next message's does.
        """
        self._pumping = bool(self._inbox)
        if not self._inbox:
            return
        if self._runtime and self._inbox[0].HasField("boot_json"):
            self._outlet.shut()
            self._runtime.tasks.close()
            self._loop.retire()
            return
        try:
            frame = self._inbox.popleft()
            if frame.HasField("now"):
                self._loop.turn_to(frame.now)
                self._unanswered += 1
            elif self._runtime and self._in_lockstep:
                return  # It is for the last run, and this one's boot has overtaken it.
            if self._runtime:
                self._handle(self._runtime, frame)
            else:
                self._boot(from_json(Boot, frame.boot_json))
        finally:
            self._loop.call_soon(self._pump)

    def _boot(self, boot: Boot) -> None:
        contract, node = contract_of(boot.api), boot.view.id
        self._server = self._server or NodeServer(self._grpc_address, contract, boot, self._serve)
        self._in_lockstep = bool(self._unanswered)
        loop = self._loop
        put = self._put if self._in_lockstep else self._uplink.put
        loop.scale = boot.scale
        self._watchdog.keen = boot.bounded and not (boot.standing or self._in_lockstep)
        self._zero_s = loop.time()
        self._metrics = Metrics(node, contract, loop.time)
        self._outlet = outlet = StreamOutlet(put, self._metrics, node)
        if boot.addresses:
            self._server.transport = DirectTransport(boot, self._uplink.put, self._arrive)
        if self._program is None or self._program.solution != boot.solution:
            self._program = Program(boot.solution)
        random.seed(f"module/{boot.seed}/{node}/{boot.number}")
        outlet.put(
            FromNode(hello=Hello(grpc_port=self._server.port, metrics_port=self._metrics_port))
        )
        self._runtime = ambient.current = Runtime(
            boot, self._program, contract, outlet, loop, lambda: loop.time() - self._zero_s
        )
        self._runtime.load()
        outlet.put(FromNode(loaded=True))

    def _handle(self, runtime: Runtime, frame: ToNode) -> None:
        assert self._metrics
        match frame.WhichOneof("frame"):
            case "deliver":
                message = frame.deliver
                self._outlet.put(FromNode(arrived=message.number) if message.number else _TOOK)
                if message.peer != runtime.view.id:
                    self._metrics.received(message.type)
                runtime.deliver(message.peer, message.type, message.data, message.call)
            case "invoke":
                self._outlet.put(_TOOK)
                self._metrics.call_began(frame.invoke.call, frame.invoke.rpc)
                runtime.invoke(frame.invoke.call, frame.invoke.rpc, frame.invoke.data)
            case "start":
                self._zero_s = self._loop.time() - frame.start
                self._started = True
                runtime.start()
                self._let_in()
            case "clock_json":
                runtime.clock = from_json(Clock, frame.clock_json)
            case "probe":
                waits = runtime.audit() if frame.probe else {}
                idle = not (self._hides_work() or self._loop.has_work(besides=self))
                self._outlet.put(FromNode(probed=Probed(idle=idle, waits=waits)))

    def _hides_work(self) -> bool:
        return self._has_threads or self._loop.has_sockets

    def _retire(self) -> None:
        fixed_environment.reset()
        if self._server and self._server.transport:
            self._server.transport.close()
        self._arrivals.clear()
        for stale in [frame for frame in list(self._inbox) if frame.deliver.number]:
            self._inbox.remove(stale)
        self._runtime = ambient.current = None
        self._pumping = self._started = False
        old, self._loop = self._loop, NodeLoop(self._rest)
        old.close()
