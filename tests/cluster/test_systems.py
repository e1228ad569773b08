"""Existing systems, from their own Compose files: etcd, and a toy that speaks UDP and TCP."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import quote

import pytest

from partita.cluster import docker_engine, docker_parts, images
from partita.cluster.docker_engine import client
from partita.report.metrics_file import read_metrics
from tests.support import ROOT, eventually, leftovers, partita, partita_json

pytestmark = pytest.mark.docker

ETCD = ROOT / "examples/etcd"
COMPOSE_COMMANDS = os.environ.get("PARTITA_TEST_COMPOSE", "").split(os.pathsep)
WAYS = [f"{protocol} {network}" for protocol in ("udp", "tcp") for network in ("front", "back")]
UP = ("up", "chatter/compose.yaml", "--nodes", "a,b,c", "--client-port", 8000)


@pytest.fixture(params=COMPOSE_COMMANDS)
def each_compose(request, monkeypatch):
    monkeypatch.setenv("PARTITA_COMPOSE", request.param)


@pytest.fixture
def chatter(monkeypatch):
    """Copies the toy system here, and returns the first three numbers of its subnet."""
    shutil.copytree(ROOT / "tests/programs/systems/chatter", "chatter")
    monkeypatch.setenv("BASE", images.firewall_image(print))
    monkeypatch.setenv("NET", net := f"198.18.{secrets.randbelow(256)}")
    return net


def get(address, path="/"):
    with closing(HTTPConnection(address.removeprefix("http://"), timeout=20)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def facts(address):
    """What a node of the toy tells, or None while it is down."""
    with suppress(OSError, HTTPException):
        return json.loads(get(address))


def addresses():
    return {node["service"]: node["client"] for node in partita_json("status")["nodes"]}


def states():
    return [node["state"] for node in partita_json("status")["nodes"]]


def heard_while(address, loud, ways=WAYS):
    """What a node hears until `loud` has been heard 20 more times in each way."""

    def since(start):
        return Counter(facts(address)["heard"]) - start

    for _ in range(2):  # The first round lets the node read what had arrived before the fault.
        start = Counter(facts(address)["heard"])
        eventually(lambda: all(since(start)[f"{way} {loud}"] >= 20 for way in ways), True)  # noqa: B023
    return since(start)


def ways_from(heard, sender):
    return {key.rpartition(" ")[0] for key in heard if key.endswith(f" {sender}")}


def files_below(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def assert_gone(name):
    assert (leftovers(name), docker_parts.parts(name)) == ([], [])


def write_scenario(**keys):
    compose = {"file": "chatter/compose.yaml", "nodes": ["a", "b", "c"], "port": 8000}
    data = {"algorithm": "raft", "compose": compose, "adapter": "chatter/adapter.py"}
    Path("s.yaml").write_text(json.dumps(data | keys), encoding="utf-8")
    return "s.yaml"


def one_service(**service):
    """Writes a Compose file, and returns the command that brings it up."""
    services = {"x": {"image": images.firewall_image(print), **service}}
    Path("compose.yaml").write_text(f"services: {json.dumps(services)}", encoding="utf-8")
    return "up", "compose.yaml", "--nodes", "x"


def test_etcd_is_caught_serving_stale_reads():
    result = partita_json("run", ETCD / "stale-reads.yaml", "--out", "out")
    assert result["properties"]["linearizability"] == "broken"
    assert result["faults"][0]["touched"] > 0
    assert "etcd" in Path("out/logs/node-3.out").read_text(encoding="utf-8")
    leaders = read_metrics(Path("out/metrics.jsonl"))["etcd_server_has_leader"].series
    assert {series.labels["node"] for series in leaders} == {"1", "2", "3"}


@pytest.mark.soak
def test_etcd_is_linearizable_under_partitions_and_crashes(each_compose):
    result = partita_json("run", ETCD / "linearizable.yaml")
    assert (result["verdict"], result["properties"]["linearizability"]) == ("pass", "kept")
    assert all(fault["touched"] for fault in result["faults"])


@pytest.mark.soak
def test_etcd_by_hand(cluster_name):
    prometheus = partita_json("up", ETCD / "linearizable.yaml")["prometheus"]
    partita("call", "etcd1", "Put", '{"key": "k", "value": "v"}', "--timeout", "60s")
    assert partita_json("call", 2, "Get", '{"key": "k"}', "--timeout", "60s")["value"] == "v"

    def scraped():
        found = json.loads(
            get(prometheus, f"/api/v1/query?query={quote('etcd_server_has_leader')}")
        )
        return sorted(each["metric"]["node"] for each in found["data"]["result"])

    eventually(scraped, ["1", "2", "3"])
    assert partita_json("chaos", "--duration", "6s", "--every", "1s")["faults"]
    assert (states(), partita_json("status")["faults"]) == (["running"] * 3, [])
    assert partita_json("load")["properties"]["linearizability"] == "kept"
    partita("down")
    assert_gone(cluster_name)


@pytest.mark.soak
def test_faults_act_on_udp_and_tcp_on_every_network(chatter, each_compose, cluster_name):
    before = files_below("chatter")
    partita(*UP)
    a, b, c = addresses().values()
    assert facts(a) | {"heard": 0} == {
        "heard": 0, "boots": [1, 1, 1, 1], "greeting": "hello!", "seed": "sown",
    }  # fmt: skip
    heard_while(a, "c", [*WAYS, "udp linked", "udp named"])

    partita("partition", "a", "2,c")
    assert not ways_from(heard_while(b, "c"), "a")
    partita("crash", "b")
    assert facts(b) is None
    partita("restart", 2)
    eventually(lambda: (facts(b) or {}).get("boots"), [2, 2, 2, 2])
    heard_while(b, "c")
    assert not ways_from(facts(b)["heard"], "a")  # Not one packet, from its first moment on.
    assert facts(a)
    assert partita_json("status")["lost_packets"]["partition 1 | 2,3"] > 20
    partita("heal")
    heard_while(b, "a")

    partita("cut", "a", "b")
    assert not ways_from(heard_while(b, "c"), "a")
    heard_while(a, "b", ["udp front", "udp back"])
    partita("heal")

    partita("loss", "0.9", "--link", 1, 2)
    heard = heard_while(b, "c")
    assert heard["udp front a"] + heard["udp back a"] < heard["udp front c"] + heard["udp back c"]
    assert partita_json("status")["lost_packets"]["loss 0.9 1→2"] > 0
    partita("heal")

    partita("pause", "c")
    assert not ways_from(heard_while(a, "b"), "c")
    partita("resume", "c")
    heard_while(a, "c")
    assert facts(c)["boots"] == [1, 1, 1, 1]

    logs = partita("logs").stdout
    assert logs.count("b   | b is up") == 2 and "hub | $5 left alone" in logs
    assert partita("logs", "a").stdout == "a | a is up\n"
    assert "has no `delay` fault" in partita("delay", "1s", status=2).stderr
    partita("down")
    assert_gone(cluster_name)
    assert files_below("chatter") == before


@pytest.mark.soak
def test_the_users_own_project_is_left_alone(chatter, cluster_name):
    """It runs meanwhile, with the same container names, ports, volumes and folders."""
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    text = f"""
services:
  x:
    image: {images.firewall_image(print)}
    container_name: own-{chatter}
    command: sh -c 'echo . >> /a/n; echo . >> /b/n; echo . >> /c/n; exec python3 -m http.server 80'
    ports: ["127.0.0.1:{port}:80"]
    volumes: ["named:/a", "outside:/b", "./chatter:/c"]
networks: {{default: {{external: true, name: net-{chatter}}}}}
volumes: {{named: {{name: named-{chatter}}}, outside: {{external: true, name: out-{chatter}}}}}
"""
    Path("compose.yaml").write_text(text, encoding="utf-8")
    own = [*docker_engine.compose_command(), "--project-name", f"own-{cluster_name}"]
    network, volume = (
        client().networks.create(f"net-{chatter}"),
        client().volumes.create(f"out-{chatter}"),
    )
    try:
        subprocess.run([*own, "up", "--detach"], check=True)
        eventually(Path("chatter/n").exists, True)
        partita("up", "compose.yaml", "--nodes", "x", "--client-port", 80)
        ours = partita_json("status")["ports"][0]["address"]
        assert [get(ours, f"/{each}/n") for each in "abc"] == [".\n", ".\n", ".\n.\n"]
        assert len(client().api.inspect_network(network.id)["Containers"]) == 1
        partita("crash", "x")
        partita("down")
        assert [get(f"127.0.0.1:{port}", f"/{each}/n") for each in "abc"] == [".\n"] * 3
    finally:
        subprocess.run([*own, "down", "--volumes", "--timeout", "0"], check=True)
        network.remove()
        volume.remove()


@pytest.mark.soak
def test_an_adapter_may_speak_http(chatter):
    faults = [{"at": "1s", "cut": "a-b", "for": "2s"}, {"at": "1s", "loss": 0.5, "link": ["c", 1]}]
    result = partita_json(
        "run", write_scenario(duration="4s", faults=faults), "--out", "o", status=1
    )
    assert result["properties"]["linearizability"] == "broken"
    assert all(fault["touched"] for fault in result["faults"])
    assert Path("o/logs/service-hub.out").read_text(encoding="utf-8") == "$5 left alone\n"


@pytest.mark.soak
def test_a_node_that_ends_by_itself_shows_as_crashed(cluster_name):
    command = "sh -c 'until [ -e /tmp/end ]; do sleep 0.1; done; rm /tmp/end; echo no room; exit 7'"
    partita(*one_service(command=command))
    assert "--client-port" in partita("call", 1, "Get", status=2).stderr
    (node,) = client().containers.list(
        filters={"label": [f"partita.cluster={cluster_name}", "partita.member=1"]}
    )
    node.exec_run("touch /tmp/end")
    eventually(states, ["crashed"])
    assert "ended with status 7: no room" in partita("status").stdout
    partita("restart", 1)
    assert states() == ["running"]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("service", "words"),
    [
        ({"command": "sh -c 'echo bad flag >&2; exit 3'"}, ["ended with status 3", "│ bad flag"]),
        (
            {"command": "sh -c 'echo again; exit 3'", "restart": "always"},
            ["keeps ending", "│ again"],
        ),
        ({"command": "no-such-program"}, ["x cannot start", "no-such-program"]),
        ({"build": "."}, ["x does not build", "wrong step"]),
    ],
)
def test_a_system_that_does_not_start_is_explained(service, words, each_compose, cluster_name):
    dockerfile = f"FROM {images.firewall_image(print)}\nRUN echo wrong step; false"
    Path("Dockerfile").write_text(dockerfile, encoding="utf-8")
    text = " ".join(partita(*one_service(**service), status=1).stdout.split())
    assert all(each in text for each in words), text
    assert_gone(cluster_name)


@pytest.mark.soak
def test_a_wrong_port_is_explained(cluster_name):
    one_service(command="python3 -m http.server 80")
    compose = {"nodes": "x", "port": 8080, "start_timeout": "40s"}
    Path("s.yaml").write_text(
        json.dumps({"algorithm": "raft", "compose": compose}), encoding="utf-8"
    )
    (violation,) = partita_json("run", "s.yaml", status=1)["violations"]
    assert "does not listen on port 8080, only on 80" in violation["message"]


@pytest.mark.soak
@pytest.mark.parametrize("moment", ["partita-link-1", "running"])
def test_nothing_is_left_after_kill_9(chatter, start, moment):
    harness = start("run", write_scenario(duration="10m"))
    harness.await_part(moment)
    harness.send_signal(signal.SIGKILL)
    harness.assert_leaves_nothing()
    assert docker_parts.parts(harness.name) == []
