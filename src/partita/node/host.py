"""The process around a real node. It outlives boots, so one cluster can serve many runs."""

import asyncio
import json
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from time import monotonic
from typing import Any

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.metrics_core import Metric

from partita.model.codec import decode
from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.trace import Blame
from partita.node import ambient
from partita.node.contract import Rpc, contract_of
from partita.node.metrics import Metrics
from partita.node.program import Program
from partita.node.runtime import Runtime
from partita.node.server import NodeServer
from partita.node.tasks import STOPS_THE_LOOP, require_callback
from partita.node.uplink import StreamOutlet, Uplink
from partita.node.watchdog import Watchdog
from partita.v1.hub.hub_pb2 import FromNode, Hello, Probed, ToNode

_TOOK = FromNode(took=True)


class _Loop(asyncio.SelectorEventLoop):
    """Refuses what the simulator's loop refuses."""

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        require_callback(callback)
        return super().call_soon(callback, *args, context=context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        require_callback(callback)
        return super().call_at(when, callback, *args, context=context)

    def stop(self) -> None:
        raise RuntimeError(STOPS_THE_LOOP)

    def retire(self) -> None:
        super().stop()


class Host:
    def __init__(self, uplink: Uplink, listen: str, grpc_port: int, metrics_port: int) -> None:
        self._uplink, self._grpc_address = uplink, f"{listen}:{grpc_port}"
        self._inbox: deque[ToNode] = deque()
        self._loop = _Loop()
        self._runtime: Runtime | None = None
        self._metrics: Metrics | None = None
        self._server: NodeServer | None = None
        self._pumping = self._has_threads = False
        self._beats = 0
        self._zero_s = monotonic()
        registry = CollectorRegistry()
        registry.register(self)
        self._metrics_port = start_http_server(metrics_port, listen, registry)[0].server_port

    def collect(self) -> Iterable[Metric]:
        return self._metrics.collect() if self._metrics else ()

    def run(self) -> None:
        ambient.install()
        start_thread = threading.Thread.start

        def note_thread(runtime: Runtime, thread: threading.Thread) -> None:
            self._has_threads = True
            start_thread(thread)

        ambient.replace(threading.Thread, "start", note_thread)
        Watchdog(self._heartbeat, self._stuck, self._stalled).start()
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
        self._inbox.extend(frames)
        self._post(self._wake)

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

    # On the loop.

    def _beat(self) -> None:
        self._beats += 1

    def _wake(self) -> None:
        if not self._pumping:
            self._pump()

    def _pump(self) -> None:
        """One frame a round, so that an async handler starts before the next message's does."""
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
            if self._runtime:
                self._handle(self._runtime, frame)
            else:
                self._boot(decode(Boot, json.loads(frame.boot_json)))
        finally:
            self._loop.call_soon(self._pump)

    def _boot(self, boot: Boot) -> None:
        contract, node = contract_of(boot.api), boot.view.id
        self._server = self._server or NodeServer(self._grpc_address, contract, boot, self._serve)
        self._metrics = Metrics(node, contract, monotonic)
        self._outlet = outlet = StreamOutlet(self._uplink.put, self._metrics, node)
        outlet.put(
            FromNode(hello=Hello(grpc_port=self._server.port, metrics_port=self._metrics_port))
        )
        self._runtime = ambient.current = Runtime(
            boot,
            Program(boot.solution),
            contract,
            outlet,
            self._loop,
            lambda: monotonic() - self._zero_s,
        )
        self._runtime.load()
        outlet.put(FromNode(loaded=True))

    def _handle(self, runtime: Runtime, frame: ToNode) -> None:
        assert self._metrics
        match frame.WhichOneof("frame"):
            case "deliver":
                message = frame.deliver
                self._outlet.put(_TOOK)
                if message.peer != runtime.view.id:
                    self._metrics.received(message.type)
                runtime.deliver(message.peer, message.type, message.data, message.call)
            case "invoke":
                self._outlet.put(_TOOK)
                self._metrics.call_began(frame.invoke.call, frame.invoke.rpc)
                runtime.invoke(frame.invoke.call, frame.invoke.rpc, frame.invoke.data)
            case "start":
                self._zero_s = monotonic() - frame.start
                runtime.start()
            case "clock_json":
                runtime.clock = decode(Clock, json.loads(frame.clock_json))
            case "probe":
                waits = runtime.audit() if frame.probe else {}
                self._outlet.put(FromNode(probed=Probed(idle=self._idle(), waits=waits)))

    def _idle(self) -> bool:
        loop: Any = self._loop  # asyncio has no public way to ask.
        timers = any(not timer.cancelled() for timer in loop._scheduled)
        sockets = len(loop._selector.get_map()) > 1
        owners = [getattr(handle._callback, "__self__", None) for handle in list(loop._ready)]
        ready = any(owner is not loop and owner is not self for owner in owners)
        return not (self._has_threads or timers or sockets or ready)

    def _retire(self) -> None:
        ambient.forget_loggers()
        self._runtime = ambient.current = None
        self._pumping = False
        old, self._loop = self._loop, _Loop()
        old.close()
