"""What the hub makes of a plain node that breaks its contract. One image plays every part."""

from pathlib import Path

import pytest

from partita.engine.source import read_solution
from partita.problems import find
from partita.runner.cluster import ClusterRunner
from partita.starters.lab import write_lab
from tests.support import partita, partita_json, trial

RA = "ricart-agrawala"
NODE = """
import os, grpc
from concurrent.futures import ThreadPoolExecutor
from partita.v1.control import control_pb2 as control, control_pb2_grpc

class Node(grpc.GenericRpcHandler):
    def service(self, details):
        method = getattr(self, details.method.rpartition("/")[2], None)
        return method and grpc.unary_unary_rpc_method_handler(lambda *call: method(*call) or b"")

    def Check(self, data, context):
        return b"\\x08\\x01"

    def Boot(self, data, context):
        self.boot = control.BootRequest.FromString(data)
        if self.boot.id == 8:
            self.call(self.boot.endpoints[8], "RicartAgrawala/OnReply")
            context.abort(grpc.StatusCode.INTERNAL, "too soon")

    def Start(self, data, context):
        own, harness = self.boot.endpoints[self.boot.id], self.boot.harness
        print("node", self.boot.id, "starts", flush=True)
        match self.boot.id:
            case 2: self.call(own, "RicartAgrawala/OnRequest", b"\\xff")
            case 3: self.call(own, "RicartAgrawala/OnRequest", bytes(5 << 20))
            case 4: self.call(harness, "RicartAgrawala/OnRequest")
            case 5: self.call(harness, "Harness/Report", b"\\x0a\\x06Leader")
            case 6: context.abort(grpc.StatusCode.UNKNOWN, "main.go:7: boom")
            case 7: os.write(2, b"panic: oops\\n\\t/src/solution.py:3 +0x1d\\n") and os._exit(2)
            case 10: self.call(control.Endpoint(address=own.address), "RicartAgrawala/OnReply")
            case 9: os.write(2, b"main.go:9: late\\n") and os.write(1, b"bye\\n") and os._exit(1)

    def call(self, endpoint, path, data=b""):
        package = "control" if "Harness" in path else "mutex.ricart_agrawala"
        rpc = grpc.insecure_channel(endpoint.address).unary_unary(f"/partita.v1.{package}.{path}")
        rpc.future(data, metadata=tuple(endpoint.metadata.items())).exception()

server = grpc.server(ThreadPoolExecutor(8), [Node()])
server.add_insecure_port("0.0.0.0:50051")
server.start()
server.wait_for_termination()
"""
# By the node's id. The last ones end its process or leave it unfit, so they cost a new cluster.
SLIPS = {
    2: ("exception", "the node sent bytes that are no Request"),
    3: ("exception", "a message holds at most 4 MiB"),
    4: ("exception", "OnRequest was called without the metadata of a peer's endpoint"),
    5: ("exception", "cannot report 'Leader'. This algorithm can report: nothing"),
    6: ("exception", "main.go:7: boom"),
    10: ("exception", "OnReply was called without its endpoint's metadata"),
    8: ("exception", "Boot ended with INTERNAL: too soon"),
    9: ("exception", "main.go:9: late"),
    1: ("load-error", "the node does not serve partita.v1.mutex.Mutex/Acquire"),
    7: ("exit", "solution.py:3: the node's process ended with status 2: panic: oops"),
}


@pytest.mark.docker
def test_each_slip_is_named():
    write_lab(find(RA), Path("lab"), "python-grpc", virtual_time=True)
    Path("lab/solution.py").write_text(NODE)
    solution = read_solution(Path("lab"))
    with ClusterRunner("compose", [1], lambda text: None) as runner:
        for node, (property, message) in SLIPS.items():
            outcome = runner.run_in_lockstep(trial(algorithm=RA, nodes=[node]), solution)
            (violation,) = outcome.judgement.violations
            assert (violation.property, violation.message[: len(message)]) == (property, message)
    assert "node 7 starts\n" in dict(outcome.printed)[7]


def test_a_lab_can_ask_for_plain_grpc():
    (violation,) = partita_json("check", RA, "--plain-grpc", status=1)["violations"]
    assert "asks for plain gRPC" in violation["message"]


@pytest.mark.parametrize("backend", ["sim", "process"])
def test_a_dockerfile_needs_containers(backend):
    partita("new", RA, "lab", "--language", "java", "--virtual-time")
    assert (
        "only in containers" in partita("check", RA, "lab", "--backend", backend, status=2).stderr
    )
