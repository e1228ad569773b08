"""A cluster that stays up, used by hand."""

import json
import os
import socket
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from partita.cluster import lifecycle
from partita.cluster.docker_engine import client
from partita.cluster.wire import seat_secret
from partita.node import channel
from tests.support import REAL_BACKENDS, eventually, leftovers, partita, partita_json

pytestmark = pytest.mark.usefixtures("cluster_name")
COMPOSE_COMMANDS = os.environ.get("PARTITA_TEST_COMPOSE", "").split(os.pathsep)


def leaders():
    nodes = partita_json("status")["nodes"]
    return [node["reports"].get("Leader", {}).get("id") for node in nodes]


def query(expression):
    url = f"{partita_json('status')['prometheus']}/api/v1/query?query={quote(expression)}"
    try:
        answer = json.load(build_opener(ProxyHandler({})).open(url, timeout=10))
    except OSError:
        return []
    return [float(row["value"][1]) for row in answer["data"]["result"]]


def true_state(name, node):
    """As Docker or the kernel sees it, not the hub."""
    machines = lifecycle.find(name)
    if machines.backend == "compose":
        labels = [f"partita.cluster={name}", f"partita.member={node}"]
        (container,) = client().containers.list(all=True, filters={"label": labels})
        state = container.attrs["State"]
        return {137: "killed"}.get(state["ExitCode"], state["Status"])
    process = machines._process(str(node))
    if process is None:
        return "killed"
    return "paused" if process.status() == psutil.STATUS_STOPPED else "running"


@pytest.mark.parametrize(
    ("backend", "compose"),
    [
        pytest.param("process", "", marks=pytest.mark.soak),
        *(pytest.param("compose", each, marks=pytest.mark.docker) for each in COMPOSE_COMMANDS),
    ],
)
def test_break_a_bully_cluster_and_watch_it_recover(backend, compose, cluster_name, monkeypatch):
    monkeypatch.setenv("PARTITA_COMPOSE", compose)
    said = partita("up", "bully", "--backend", backend).stdout
    eventually(leaders, [5] * 5)
    assert "already up" in partita("up", "lcr", "--backend", backend, status=2).stderr
    if backend == "compose":
        assert partita_json("status")["prometheus"] in said
        eventually(lambda: query("up"), [1] * 6)
        (before,) = query("sum(partita_messages_received_total)")
        eventually(lambda: query("sum(partita_messages_received_total)")[0] > before, True)

    partita("crash", 5)
    assert true_state(cluster_name, 5) == "killed"
    eventually(leaders, [4, 4, 4, 4, None])
    assert "it is crashed" in partita("pause", 5, status=2).stderr
    assert "node 5 is down" in partita("call", 5, "Elect", status=1).stdout
    partita("partition", "1,2", "3,4")
    eventually(leaders, [2, 2, 4, 4, None])
    partita("heal")
    eventually(leaders, [4, 4, 4, 4, None])
    partita("restart", 5)
    eventually(leaders, [5] * 5)
    partita("pause", 5)
    assert true_state(cluster_name, 5) == "paused"
    eventually(leaders, [4, 4, 4, 4, 5])
    partita("resume", 5)
    eventually(leaders, [5] * 5)
    assert "node 2   node 2 leads" in partita("logs", 2).stdout

    partita("pause", 1)
    partita("down")
    assert leftovers(cluster_name) == []


@pytest.mark.soak
def test_liars_are_outvoted_until_there_are_too_many():
    partita("up", "active-replication", "--nodes", 3, "--backend", "process")
    assert "byzantine 2 lie" in partita("byzantine", 2, "--strategy", "lie").stdout
    assert "Did you mean silent?" in partita("byzantine", 3, "--strategy", "silnt", status=2).stderr
    assert partita_json("load", "--duration", "200ms")["violations"] == []
    partita("byzantine", 3, "--strategy", "lie")
    assert partita_json("status")["faults"] == ["byzantine 2 lie", "byzantine 3 lie"]
    assert partita_json("call", 1, "Execute", '{"kind": "OPEN", "amount": 5}')["balance"] == 6
    partita("byzantine", 3, "--strategy", "honest")
    assert partita_json("call", 1, "Execute")["balance"] == 5


@pytest.mark.parametrize(
    "backend", [pytest.param("process", marks=pytest.mark.soak), REAL_BACKENDS[1]]
)
def test_call_and_load_a_lock(backend):
    Path("s.yaml").write_text("algorithm: ricart-agrawala\nnodes: [3, 10, 7]")
    partita("up", "s.yaml", "--backend", backend)
    assert partita_json("call", 3, "acquire", "{}") == {}
    assert "still open" in partita("call", 7, "Acquire", "--timeout", "1s", status=1).stdout
    partita("call", 3, "Release")
    eventually(lambda: partita_json("status")["messages"], 8)
    partita("call", 7, "Release")
    load = partita_json("load", "--set", "entries=4", "--duration", "2m")
    assert (load["operations"], load["messages"], load["violations"]) == (24, 48, [])

    for command in (
        ["delay", "5ms"],
        ["loss", "0%"],
        ["duplicate", 0],
        ["reorder", 0.1],
        ["cut", 3, 7],
    ):
        partita(*command)
    faults = ["delay 5ms", "loss 0", "duplicate 0", "reorder 0.1", "cut 3→7"]
    assert partita_json("status")["faults"] == faults
    assert "still open" in partita("load", status=1).stdout

    for arguments, message in [
        (["call", 4, "Acquire"], "there is no node 4"),
        (["call", 3, "Aquire"], "Did you mean Acquire?"),
        (["call", 3, "Acquire", '{"x": 1}'], "no AcquireRequest"),
        (["partition", "3,x"], "a node's id"),
        (["delay", "fast"], "not a duration"),
    ]:
        assert message in partita(*arguments, status=2).stderr


@pytest.mark.quick
def test_a_node_serves_its_services_health_and_reflection():
    partita("up", "lcr", "--nodes", 3, "--backend", "process")
    with grpc.insecure_channel(partita_json("status")["nodes"][0]["grpc"], channel.OPTIONS) as node:
        services = set(ProtoReflectionDescriptorDatabase(node).get_services())
        assert services >= {"partita.v1.election.Election", "partita.v1.election.lcr.Lcr"}
        health = health_pb2_grpc.HealthStub(node).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        with pytest.raises(grpc.RpcError, match="partita-sender"):
            node.unary_unary("/partita.v1.election.lcr.Lcr/OnCandidate")(b"", timeout=30)
        assert node.unary_unary("/partita.v1.election.Election/Elect")(b"", timeout=30) == b""
    eventually(leaders, [3, 3, 3])


def test_the_hub_wants_its_token_and_a_nodes_secret_opens_only_its_own_seat(cluster_name):
    partita("up", "lcr", "--nodes", 2, "--backend", "process")
    machines = lifecycle.find(cluster_name)
    secret = (channel.SECRET_KEY, seat_secret(machines.token, 1))
    with grpc.insecure_channel(machines.address, channel.OPTIONS) as hub:
        for rpc, metadata, code in [
            ("Control", (), grpc.StatusCode.UNAUTHENTICATED),
            ("Control", (secret,), grpc.StatusCode.UNAUTHENTICATED),
            ("Attach", (secret, (channel.SEAT_KEY, "2")), grpc.StatusCode.UNAUTHENTICATED),
            ("Attach", (secret, (channel.SEAT_KEY, "1")), grpc.StatusCode.ALREADY_EXISTS),
        ]:
            call = hub.stream_stream(f"/{channel.SERVICE}/{rpc}")
            assert call(iter(()), metadata=metadata, timeout=30).code() == code


def test_a_solution_that_does_not_start_leaves_no_cluster(cluster_name):
    Path("a.py").write_text("from partita import Node\nclass A(Node):\n  def start(self): 1 / 0")
    said = partita("up", "lcr", "--impl", "a.py", "--backend", "process", status=1).stdout
    assert "a.py:3: ZeroDivisionError" in said
    assert leftovers(cluster_name) == []


def test_status_shows_a_failure_that_comes_later():
    source = "from partita import Node\nclass A(Node):\n  def elect(self, r):\n"
    source += "    while self.id > 1: pass\n    1 / 0"
    Path("a.py").write_text(source)
    partita("up", "lcr", "--nodes", 2, "--impl", "a.py", "--backend", "process")
    assert "a.py:5: ZeroDivisionError" in partita("call", 1, "Elect", status=1).stdout
    assert "a.py:4" in partita("call", 2, "Elect", "--timeout", "1m", status=1).stdout
    first, second = partita_json("status")["nodes"]
    assert (first["state"], second["state"]) == ("running", "crashed")
    assert "ZeroDivisionError" in first["error"]
    partita("restart", 2)
    assert partita_json("status")["nodes"][1]["error"] is None


@pytest.mark.docker
def test_a_taken_port_is_one_sentence(cluster_name):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is taken" in partita("up", "bully", "--port", port, status=2).stderr
    assert leftovers(cluster_name) == []
