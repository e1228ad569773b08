"""Calls of threaded grpcio, as their caller sees them."""

from concurrent.futures import ThreadPoolExecutor

import echo_pb2_grpc
import grpc
from echo_pb2 import Note
from observing import escapes


def case_an_rpc_that_is_not_overridden():
    server = grpc.server(ThreadPoolExecutor(1))
    echo_pb2_grpc.add_EchoServicer_to_server(echo_pb2_grpc.EchoServicer(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        echo_pb2_grpc.EchoStub(grpc.insecure_channel(f"127.0.0.1:{port}")).Unary(Note())
    except grpc.RpcError as error:
        yield error.code(), error.details()


@escapes("TLS")
def case_a_secure_channel():
    yield grpc.secure_channel("localhost:1", None)
