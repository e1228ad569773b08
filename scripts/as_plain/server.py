"""Serves a `Node` through control.proto. Its asyncio timers become the harness's timers."""

import json
import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import grpc

from partita.model.codec import decode
from partita.model.faults import Clock
from partita.model.setup import Api, Boot, Solution
from partita.model.topology import View
from partita.model.trace import Blame
from partita.node import ambient, channel
from partita.node.contract import contract_of
from partita.node.loop import NodeLoop
from partita.node.program import Program
from partita.node.runtime import Runtime
from partita.v1.control import control_pb2 as control

_WRAPPED = json.loads(Path(__file__).with_name("wrapped.json").read_bytes())
API, PROGRAM = decode(Api, _WRAPPED[0]), Program(decode(Solution, _WRAPPED[1]))
CONTRACT = contract_of(API)
CALLS: SimpleQueue[tuple[str, bytes, dict[str, Any], Future[bytes]]] = SimpleQueue()


@cache
def _method(address: str, path: str) -> Any:
    return _channel(address).unary_unary(path)


@cache
def _channel(address: str) -> grpc.Channel:
    return grpc.insecure_channel(address, channel.OPTIONS)


class Wrapped:
    """One boot. It is the runtime's outlet too. Only one-way peer rpcs are carried."""

    def __init__(self, boot: control.BootRequest) -> None:
        self._boot, self._open = boot, dict[int, Future[bytes]]()
        self._now_s, self._calls = 0.0, 0
        self._alarm_s: float | None = None
        self._loop = NodeLoop(self._rest)
        self._loop.turn_to(0.0)
        known = tuple(boot.nodes), tuple(boot.peers), tuple(boot.incoming), dict(boot.roles)
        params = {name: _value(text) for name, text in boot.params.items()}
        view, solution = View(boot.id, *known, (), {}, False), PROGRAM.solution
        inner = Boot(API, solution, view, params, dict(boot.disk), 0, boot.seed, 0, Clock(), False)
        ambient.current = self._runtime = Runtime(
            inner, PROGRAM, CONTRACT, self, self._loop, lambda: self._now_s
        )
        self._runtime.load()

    def handle(self, rpc: str, data: bytes, metadata: dict[str, Any], done: Future[bytes]) -> None:
        before_s, self._now_s = self._now_s, control.Time.FromString(self._ask("Now")).seconds
        time_s = self._loop.time() + (max(0, self._now_s - before_s) if before_s else 0)
        runtime, client = self._runtime, rpc in CONTRACT.client_rpcs
        if rpc == "OnTimer":
            time_s, self._alarm_s = max(time_s, self._alarm_s or 0), None
        elif rpc == "Start":
            self._loop.call_soon(runtime.start)
        elif client:
            self._calls += 1
            self._open[self._calls] = done
            self._loop.call_soon(runtime.invoke, self._calls, rpc, data)
        else:
            kind = next(k for k, each in CONTRACT.peer_rpcs.items() if each.name == rpc)
            self._loop.call_soon(runtime.deliver, int(metadata[channel.SENDER_KEY]), kind, data, 0)
        self._loop.turn_to(time_s)
        self._loop.run_forever()
        if not client:
            done.set_result(b"")

    def end(self) -> None:
        self._boot = control.BootRequest()
        self._runtime.tasks.close()
        self._loop.close()
        for call in self._open.values():
            call.cancel()

    def _rest(self, alarm_s: float | None) -> None:
        if alarm_s is not None and alarm_s != self._alarm_s:
            self._ask("SetTimer", control.Timer(seconds=alarm_s - self._loop.time()))
        elif alarm_s != self._alarm_s:
            self._ask("CancelTimer")
        self._alarm_s = alarm_s
        self._loop.call_soon_threadsafe(self._loop.retire)

    def _ask(self, rpc: str, request: Any = None) -> bytes:
        data = request.SerializeToString() if request else b""
        return self._call(self._boot.harness, f"/partita.v1.control.Harness/{rpc}", data)

    def _call(self, to: control.Endpoint, path: str, data: bytes) -> bytes:
        if to.address:
            with suppress(grpc.RpcError):  # This boot is over.
                return bytes(_method(to.address, path)(data, metadata=tuple(to.metadata.items())))
        return b""

    def send(self, to: int, type: str, data: bytes, call: int, where: str) -> None:
        self._call(
            self._boot.endpoints[to], f"/{API.peer_service}/{CONTRACT.peer_rpcs[type].name}", data
        )

    def send_shared(self, lan: str, type: str, data: bytes, where: str) -> None:
        raise TypeError("the contract has no shared links")

    def report(self, type: str, data: bytes) -> None:
        self._ask("Report", control.ReportRequest(type=type, data=data))

    def returned(self, call: int, data: bytes) -> None:
        self._open.pop(call).set_result(data)

    def write(self, changes: dict[str, bytes]) -> None:
        self._ask("Write", control.WriteRequest(changes=changes))

    def log(self, text: str) -> None:
        self._ask("Log", control.LogRequest(text=text))

    def fail(self, blame: Blame) -> None:
        if self._boot.id:
            os.write(2, f"{blame.frames[-1]}: {blame.message}\n".encode())
            ambient.hard_exit(1)

    def doubt(self, blame: Blame | None) -> None:
        """Only a failure counts here."""


def _value(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


class _Door(grpc.GenericRpcHandler):
    def service(self, details: grpc.HandlerCallDetails) -> Any:
        return grpc.unary_unary_rpc_method_handler(partial(self._queue, details.method))

    def _queue(self, path: str, data: bytes, context: grpc.ServicerContext) -> bytes:
        done: Future[bytes] = Future()
        CALLS.put((path.rpartition("/")[2], data, dict(context.invocation_metadata()), done))
        return done.result()


def main() -> None:
    server = grpc.server(ThreadPoolExecutor(64), [_Door()])
    server.add_insecure_port(f"0.0.0.0:{channel.NODE_PORT}")
    server.start()
    ambient.install()
    node = None
    while True:
        rpc, data, metadata, done = CALLS.get()
        if rpc == "Check":
            done.set_result(b"\x08\x01")  # SERVING
        elif rpc == "Boot":
            if node:
                node.end()
            node = Wrapped(control.BootRequest.FromString(data))
            done.set_result(b"")
        elif node:
            node.handle(rpc, data, metadata, done)


if __name__ == "__main__":
    main()
