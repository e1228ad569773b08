"""Servers and stubs for the cases of threaded grpcio."""

import itertools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import echo_pb2_grpc
import grpc
from echo_pb2 import Note
from observing import SIMULATED

_kept = []
_simulated_ports = itertools.count(30_000)


class Echo(echo_pb2_grpc.EchoServicer):
    def Unary(self, request, context):
        return request

    def Download(self, request, context):
        return notes(request.text)

    def Upload(self, requests, context):
        return Note(text="".join(texts(requests)))

    def Chat(self, requests, context):
        yield from requests


class Gate:
    """A handler that holds each call until `opened` is set."""

    def __init__(self):
        self.entered, self.opened = threading.Semaphore(0), threading.Event()
        self.heard, self.contexts = [], []

    def __call__(self, request, context):
        self.heard.append(request.text)
        self.contexts.append(context)
        self.entered.release()
        self.opened.wait()
        return request


def notes(letters):
    return (Note(text=letter) for letter in letters)


def texts(messages):
    return [message.text for message in messages]


def start(address="127.0.0.1:0", workers=4, settings=None, **handlers):
    """Returns a running Echo server, with these handlers in place of its own, and its address."""
    server, servicer = grpc.server(ThreadPoolExecutor(workers), **(settings or {})), Echo()
    vars(servicer).update(handlers)
    echo_pb2_grpc.add_EchoServicer_to_server(servicer, server)
    port = server.add_insecure_port(address)
    server.start()
    return server, f"127.0.0.1:{port}"


def serve(*args, **keywords):
    """Returns the address of a server that lasts."""
    server, address = start(*args, **keywords)
    _kept.append(server)
    return address


def stub_at(address, options=None):
    return echo_pb2_grpc.EchoStub(grpc.insecure_channel(address, options))


def stub_for(**keywords):
    return stub_at(serve(**keywords))


def vacant_address():
    """Nothing listens there, and no other process can take the port."""
    if SIMULATED:
        return f"127.0.0.1:{next(_simulated_ports)}"
    _kept.append(reserved := socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    reserved.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{reserved.getsockname()[1]}"


def outcome(function, *args, **keywords):
    """Returns the text of a reply, the status of a failed call, or the type of another error."""
    try:
        reply = function(*args, **keywords)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    except Exception as error:
        return type(error).__name__
    return getattr(reply, "text", reply)


def code_of(function, *args, **keywords):
    """Like `outcome`, for a status whose details vary."""
    found = outcome(function, *args, **keywords)
    return found[0] if isinstance(found, tuple) else found
