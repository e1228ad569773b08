"""Serves plain nodes the Harness service and each peer's service, and collects their metrics."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from prometheus_client.metrics_core import Metric

from partita.cluster.hub.connection import NodeConnection
from partita.cluster.hub.plain.boot import TO_KEY, Misuse, PlainBoot, parse
from partita.cluster.hub.plain.driver import Driver
from partita.cluster.hub.tasks import checked
from partita.model.trace import Blame
from partita.node import channel
from partita.node.own_metrics import merged
from partita.v1.control import control_pb2

_HARNESS = control_pb2.DESCRIPTOR.services_by_name["Harness"]
_METHODS: dict[str, Callable[[PlainBoot, Any], Message | None]] = {
    "Report": PlainBoot.report,
    "Write": PlainBoot.write,
    "Now": PlainBoot.now,
    "SetTimer": PlainBoot.set_timer,
    "CancelTimer": PlainBoot.cancel_timer,
    "Log": PlainBoot.log,
    "Locate": PlainBoot.locate,
    "Measure": PlainBoot.measure,
}


class PlainNodes(grpc.GenericRpcHandler):
    """The drivers of all plain nodes, and the gRPC handler for the calls that they make."""

    def __init__(
        self, new_driver: Callable[[NodeConnection], Driver], lost: Callable[[NodeConnection], None]
    ) -> None:
        self._new_driver, self._lost = new_driver, lost
        self._drivers: dict[int, tuple[Driver, asyncio.Task[None]]] = {}

    def dial(self, connection: NodeConnection) -> None:
        """Starts a new driver for a seat whose container has just been started."""
        if before := self._drivers.get(connection.seat):
            _, task = before
            task.cancel()

        async def drive() -> None:
            await driver.run()
            self._lost(connection)

        driver = self._new_driver(connection)
        self._drivers[connection.seat] = driver, checked(drive())

    def _nodes(self) -> list[PlainBoot]:
        return [driver.node for driver, _ in list(self._drivers.values()) if driver.node]

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any]":
        return grpc.unary_unary_rpc_method_handler(partial(self._answer, details.method))

    async def _answer(self, path: str, data: bytes, context: Any) -> bytes:
        metadata = dict(context.invocation_metadata() or ())
        if not (token := metadata.get(channel.SECRET_KEY, "")):
            problem = f"{path.rpartition('/')[2][:100]} was called without its endpoint's metadata"
            _, host, *_ = context.peer().split(":")
            for driver, _ in self._drivers.values():
                if driver.node and "Health" not in path and driver.connection.host == host:
                    driver.node.outlet.fail(Blame("exception", problem))
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, problem)
        response = None
        if node := {node.token: node for node in self._nodes()}.get(token):
            try:
                response = await _serve(node, path, metadata.get(TO_KEY, ""), data)
            except Misuse as misuse:
                node.outlet.fail(misuse.blame)
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, misuse.blame.message)
        if response is None:
            await context.abort(grpc.StatusCode.ABORTED, "this boot of the node is over")
        return response or b""

    def collect(self) -> Iterable[Metric]:
        """Returns one page for all nodes."""
        return merged(
            family
            for node in self._nodes()
            for family in (*node.metrics.collect(), *node.measures.own.collect())
        )


async def _serve(node: PlainBoot, path: str, to: str, data: bytes) -> bytes | None:
    service, _, rpc = path[1:].partition("/")
    if service == node.boot.api.peer_service:
        return await node.relay(rpc, to, data)
    if service != _HARNESS.full_name or rpc not in _METHODS:
        raise Misuse(f"a node may not call {path[1:200]}")
    request = parse(GetMessageClass(_HARNESS.methods_by_name[rpc].input_type), data)
    response = _METHODS[rpc](node, request)
    return response.SerializeToString() if response else b""
