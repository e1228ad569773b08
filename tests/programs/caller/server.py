"""Makes the peer call that a client's Get describes, and answers with what it observed."""

import json
import os
import sys
import time
from concurrent import futures
from pathlib import Path

import grpc
import probe_pb2_grpc
from probe_pb2 import Note

from partita.v1.store.store_pb2 import Request, Result

PEERS = dict(entry.split("=") for entry in os.environ["PEERS"].split(","))
PEERS[os.environ["NODE_ID"]] = os.environ["ADDRESS"]
CHANNELS = {node: grpc.insecure_channel(address) for node, address in PEERS.items()}
HEARD = Path(os.environ["DATA_DIR"], "heard")
HEARD.touch()


def note(text):
    with HEARD.open("a") as file:
        print(text, file=file)


class Probe(probe_pb2_grpc.ProbeServicer):
    def Echo(self, request, context):
        if request.text == "watch":
            context.add_callback(lambda: note("ended"))
        note(request.text[:20])
        if request.text == "refuse":
            context.abort(grpc.StatusCode.NOT_FOUND, "no such thing: 100 % é")
        if request.text in ("hang", "watch"):
            time.sleep(600)
        if request.text == "metadata":
            given = dict(context.invocation_metadata())
            return Note(text=f"{given['partita-sender']} {given['colour']}")
        return request

    def Spell(self, request, context):
        yield from (Note(text=letter) for letter in request.text)

    def Join(self, requests, context):
        return Note(text="".join(request.text for request in requests))

    def Chat(self, requests, context):
        yield from requests


def call(rpc, to, text="", times=1, address=None, back_off_ms=1000, gzip=False, **options):
    settings = [("grpc.initial_reconnect_backoff_ms", back_off_ms)]
    channel = grpc.insecure_channel(address, settings) if address else CHANNELS[str(to)]
    KEPT.append(channel)
    method = getattr(probe_pb2_grpc.ProbeStub(channel), rpc)
    request = Note(text=text * times)
    if rpc in ("Join", "Chat"):
        request = (Note(text=letter) for letter in text)
    options["compression"] = grpc.Compression.Gzip if gzip else None
    try:
        reply = method(request, metadata=[("colour", "red")], **options)
        text = reply.text if rpc in ("Echo", "Join") else "".join(each.text for each in reply)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    return text if times == 1 else str(len(text))


KEPT = []


def get(request, context):
    if request.key == "heard":
        return Result(value=HEARD.read_text())
    if request.key == "variable":
        return Result(value=os.environ.get(request.value, "unset"))
    if request.key == "print":
        sys.stdout.write(request.value)
        return Result()
    if request.key == "drop":
        probe_pb2_grpc.ProbeStub(CHANNELS[request.value]).Echo.future(Note(text="dropped"))
        return Result()
    if request.key == "stop":
        server.stop(0.1)
        return Result()
    if request.key == "raise":
        raise ValueError("on purpose")
    if request.key == "exit":
        print("giving up", file=sys.stderr)
        os._exit(3)
    return Result(value=call(**json.loads(request.value)))


server = grpc.server(futures.ThreadPoolExecutor(20))
probe_pb2_grpc.add_ProbeServicer_to_server(Probe(), server)
handler = grpc.unary_unary_rpc_method_handler(get, Request.FromString, Result.SerializeToString)
server.add_generic_rpc_handlers(
    [grpc.method_handlers_generic_handler("partita.v1.store.Store", {"Get": handler})]
)
server.add_insecure_port(f"localhost:{os.environ['PORT']}")
server.start()
server.wait_for_termination()
time.sleep(600)
