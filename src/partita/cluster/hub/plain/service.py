"""What the hub serves to plain nodes: the Harness service, each peer's service, and metrics."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from prometheus_client.metrics_core import Metric

from partita.cluster.hub.plain.body import TO_KEY, Body, Misuse
from partita.cluster.hub.plain.driver import Driver
from partita.cluster.hub.seat import Seat
from partita.cluster.hub.tasks import checked
from partita.model.trace import Blame
from partita.node import channel
from partita.node.own_metrics import merged
from partita.v1.control import control_pb2
from partita.v1.hub.hub_pb2 import FromNode

_HARNESS = control_pb2.DESCRIPTOR.services_by_name["Harness"]
_METHODS = {
    f"/{_HARNESS.full_name}/{name}": (
        GetMessageClass(_HARNESS.methods_by_name[name].input_type),
        do,
    )
    for name, do in {
        "Report": Body.report,
        "Write": Body.write,
        "Now": Body.now,
        "SetTimer": Body.set_timer,
        "CancelTimer": Body.cancel_timer,
        "Log": Body.log,
        "Locate": Body.locate,
        "Measure": Body.measure,
    }.items()
}


class PlainNodes(grpc.GenericRpcHandler):
    def __init__(
        self,
        hear: Callable[[Seat, list[FromNode]], None],
        lost: Callable[[Seat], None],
        was_full: Callable[[float], bool],
        *,
        sealed: bool,
    ) -> None:
        self._sealed = sealed
        self._hear, self._lost, self._was_full = hear, lost, was_full
        self._drivers: dict[int, tuple[Driver, asyncio.Task[None]]] = {}

    def dial(self, seat: Seat) -> None:
        """A new container has been started at the seat."""
        if before := self._drivers.get(seat.number):
            before[1].cancel()

        async def drive() -> None:
            await driver.run()
            self._lost(seat)

        driver = Driver(seat, self._hear, self._was_full, sealed=self._sealed)
        self._drivers[seat.number] = driver, checked(drive())

    def _bodies(self) -> list[Body]:
        return [driver.body for driver, _ in list(self._drivers.values()) if driver.body]

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any]":
        return grpc.unary_unary_rpc_method_handler(partial(self._answer, details.method))

    async def _answer(self, path: str, data: bytes, context: Any) -> bytes:
        metadata = dict(context.invocation_metadata() or ())
        if not (token := metadata.get(channel.SECRET_KEY, "")):
            problem = f"{path.rpartition('/')[2][:100]} was called without its endpoint's metadata"
            for driver, _ in self._drivers.values():
                if (
                    driver.body
                    and "Health" not in path
                    and context.peer().split(":")[1] == driver.seat.host
                ):
                    driver.body.outlet.fail(Blame("exception", problem))
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, problem)
        response = None
        if body := {body.token: body for body in self._bodies()}.get(token):
            try:
                response = await _serve(body, path, metadata.get(TO_KEY, ""), data)
            except Misuse as misuse:
                body.outlet.fail(Blame("exception", str(misuse)))
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(misuse))
        if response is None:
            await context.abort(grpc.StatusCode.ABORTED, "this boot of the node is over")
        return response or b""

    def collect(self) -> Iterable[Metric]:
        """Returns one page for all nodes."""
        return merged(
            family
            for body in self._bodies()
            for family in (*body.metrics.collect(), *body.measures.own.collect())
        )


async def _serve(body: Body, path: str, to: str, data: bytes) -> bytes | None:
    service, _, rpc = path[1:].partition("/")
    if service == body.boot.api.peer_service:
        return await body.relay(rpc, to, data)
    if path not in _METHODS:
        raise Misuse(f"a node may not call {path[1:200]}")
    kind, do = _METHODS[path]
    try:
        response = do(body, kind.FromString(data))  # type: ignore[operator]
    except DecodeError:
        raise Misuse(f"the node sent bytes that are no {kind.__name__}") from None
    return bytes(response.SerializeToString()) if response else b""
