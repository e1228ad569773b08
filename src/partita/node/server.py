"""Serves a real node's own gRPC port: the algorithm's services, health and reflection."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from partita.model.setup import Boot
from partita.node import channel
from partita.node.contract import Contract, Rpc
from partita.node.direct_transport import REPLY_PATH, TOKEN_KEY, DirectTransport

Serve = Callable[[Rpc, tuple[Any, ...], Callable[[bytes], None]], None]


class NodeServer:
    """A node's gRPC server, which any client may call in a cluster that stays up.

    In a judged run they are refused, since a call that bypassed the hub would not be in the trace.
    """

    def __init__(self, address: str, contract: Contract, boot: Boot, serve: Serve) -> None:
        self.transport: DirectTransport | None = None
        self._boot, self._serve = boot, serve
        self._server = server = grpc.server(ThreadPoolExecutor(16), options=channel.OPTIONS)
        services = {
            contract.api.client_service: (contract.client_rpcs.values(), False),
            contract.api.peer_service: (contract.peer_rpcs.values(), True),
        }
        status = health.HealthServicer()
        for name, (rpcs, from_peer) in services.items():
            handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
                rpc.name: grpc.unary_unary_rpc_method_handler(partial(self._handle, rpc, from_peer))
                for rpc in rpcs
            }
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])
            status.set(name, health_pb2.HealthCheckResponse.SERVING)
        _, service, method = REPLY_PATH.split("/")
        handlers = {method: grpc.unary_unary_rpc_method_handler(self._from_peer)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(status, server)
        names = [*services, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, server)
        self.port = server.add_insecure_port(address)
        server.start()

    def _handle(
        self, rpc: Rpc, from_peer: bool, data: bytes, context: grpc.ServicerContext
    ) -> bytes:
        if from_peer and TOKEN_KEY in dict(context.invocation_metadata()):
            return self._from_peer(data, context)
        if not self._boot.standing:
            context.abort(
                grpc.StatusCode.FAILED_PRECONDITION, "a judged run takes no outside calls"
            )
        request = rpc.request.FromString(data)
        arguments = (self._sender(context), request) if from_peer else (request,)
        response: Future[bytes] = Future()
        context.add_callback(response.cancel)  # type: ignore[arg-type]

        def done(data: bytes) -> None:
            with suppress(Exception):  # The caller has hung up.
                response.set_result(data)

        self._serve(rpc, arguments, done)
        return response.result()

    def _from_peer(self, data: bytes, context: grpc.ServicerContext) -> bytes:
        if not (
            self.transport and self.transport.receive(dict(context.invocation_metadata()), data)
        ):
            context.abort(grpc.StatusCode.ABORTED, "that boot of the node is over")
        return b""

    def _sender(self, context: grpc.ServicerContext) -> int:
        sender = str(dict(context.invocation_metadata()).get(channel.SENDER_KEY))
        if sender not in map(str, self._boot.view.incoming):
            problem = f"set the metadata {channel.SENDER_KEY} to a node that has a link to this one"
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, problem)
        return int(sender)
