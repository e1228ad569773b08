"""The pages of the hub and the nodes, as Prometheus and promtool see them."""

import json
import re
from math import isfinite
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from docker.errors import APIError
from docker.models.images import ImageCollection
from prometheus_client.parser import text_string_to_metric_families

from partita.cluster import images, lifecycle
from partita.cluster.docker_engine import client
from partita.grading.isolation import sandbox
from partita.model.errors import MachineError
from partita.model.metrics import METRICS
from partita.problems import find
from partita.starters.lab import write_lab
from tests.cluster.test_standing import COMPOSE_COMMANDS
from tests.grading.classroom import assignment
from tests.support import ROOT, eventually, leftovers, partita, partita_json, solution, trial

MANUAL = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
DASHBOARD = (ROOT / "compose/grafana-dashboard.json").read_text(encoding="utf-8")


def block(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


MEASURED = find("lcr").reference.read_text(encoding="utf-8") + block("python")


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def above_zero(page):
    samples = (s for family in text_string_to_metric_families(page) for s in family.samples)
    return {
        " ".join([s.name.removeprefix("partita_"), *s.labels.values()]): s.value
        for s in samples
        if s.value and not s.name.endswith(("_bucket", "_sum", "cpu_seconds_total"))
    }


def member(cluster, role):
    labels = [f"partita.cluster={cluster}", f"partita.member={role}"]
    (container,) = client().containers.list(filters={"label": labels})
    return container


def page_at(cluster, address):
    read = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode(), end='')"
    command = ["python3", "-c", read, f"http://{address}/metrics"]
    return member(cluster, "hub").exec_run(command).output.decode()


def promtool(cluster, page):
    command = ["sh", "-c", 'printf %s "$PAGE" | promtool check metrics']
    return tuple(member(cluster, "prometheus").exec_run(command, environment={"PAGE": page}))


def test_the_manual_names_every_metric():
    assert [name for name in METRICS if f"{name.removeprefix('partita_')}`" not in MANUAL] == []


def test_the_hub_counts_faults_drops_and_held_messages(cluster_name):
    partita("up", "ricart-agrawala", "--nodes", 5, "--backend", "process")
    for command in (["crash", 5], ["pause", 4], ["cut", 1, 3], ["clock", 2, "--offset", "1s"]):
        partita(*command)
    partita("call", 1, "Acquire", "--timeout", "10ms", status=1)
    url = partita_json("status")["metrics"]
    running = {f"node_state {node} running": 1 for node in (1, 2, 3)}
    lasting = {
        **{f"faults_injected_total {kind}": 1 for kind in ("crash", "pause", "cut", "clock")},
        "faults_active clock 2": 1,
        "messages_dropped_total crashed": 1,
        "calls_open 1": 1,
    }
    troubled = {
        **{f"faults_active {fault}": 1 for fault in ("crash 5", "pause 4", "cut")},
        "node_state 4 paused": 1,
        "node_state 5 crashed": 1,
        "messages_held": 2,
        "delivery_delay_seconds_count": 2,
    }
    eventually(lambda: above_zero(fetch(url)), running | lasting | troubled)

    for command in (["heal"], ["resume", 4], ["restart", 5]):
        partita(*command)
    mended = {
        **{f"faults_injected_total {kind}": 1 for kind in ("heal", "resume", "restart")},
        **{f"node_state {node} running": 1 for node in (4, 5)},
        "node_restarts_total 5": 1,
        "delivery_delay_seconds_count": 6,
    }
    eventually(lambda: above_zero(fetch(url)), running | lasting | mended)


class Prometheus:
    def __init__(self, url):
        self.url = url

    def ask(self, path, **parameters):
        return json.loads(fetch(f"{self.url}/api/v1/{path}?{urlencode(parameters)}"))["data"]

    def now(self, query):
        """By the values of the labels that are not Prometheus's own."""
        try:
            rows = self.ask("query", query=query)["result"]
        except OSError:
            return None
        own = ("__name__", "job", "instance")
        return {
            " ".join(v for k, v in row["metric"].items() if k not in own): float(row["value"][1])
            for row in rows
        }

    def peak(self, query):
        """Of the last ten minutes, so that a rate shows however slow the test was."""
        end = self.ask("query", query="time()")["result"][0]
        rows = self.ask("query_range", query=query, start=end - 600, end=end, step=1)["result"]
        values = (float(value) for row in rows for _, value in row["values"])
        return max(filter(isfinite, values), default=None)


# After an election that node 3 began, node 1 is restarted, and sends to node 2, which is down.
KNOWN = {
    "sum by (type) (partita_messages_sent_total)": {"Candidate": 2, "Elected": 1},
    "partita_faults_active > 0": {"crash 2": 1, "delay": 1},
    'partita_node_state{state!="running"} == 1': {"2 crashed": 1},
    "partita_messages_dropped_total > 0": {"crashed": 1},
    "awake == 1": {"1": 1, "3": 1},
    'sum(partita_node_state{state="running"})': {"": 2},
    "sum(partita_faults_active)": {"": 2},
    "sum by (kind) (partita_faults_active)": {"crash": 1, "delay": 1}
    | dict.fromkeys(["pause", "clock", "partition", "cut", "loss", "duplicate", "reorder"], 0)
    | {"byzantine": 0},
    "sum by (state) (partita_node_state)": {"running": 2, "crashed": 1, "paused": 0, "starting": 0},
    "sum(partita_node_failures_total)": {"": 0},
    "partita_messages_in_flight": {"": 0},
    "partita_messages_held": {"": 0},
    "partita_calls_open": {"1": 0, "2": 0, "3": 0},
    '{job=~"nodes|hub", node!="", le="", __name__!~"partita_.*"}': {"1": 1, "3": 1, "3 other": 1},
}


@pytest.mark.docker
def test_promtool_and_every_query_of_the_manual_and_the_dashboard(cluster_name):
    queries = [line for line in block("promql").splitlines() if line and line[0] != "#"]
    queries += [t["expr"] for panel in json.loads(DASHBOARD)["panels"] for t in panel["targets"]]
    rates = {query for query in queries if "rate(" in query}
    assert set(queries) - rates == set(KNOWN)

    Path("measured.py").write_text(MEASURED, encoding="utf-8")
    up = partita_json("up", "lcr", "--nodes", 3, "--impl", "measured.py")
    prometheus = Prometheus(up["prometheus"])
    assert up["grafana"] is None
    eventually(lambda: prometheus.now("awake"), {"1": 0, "2": 0, "3": 0})
    eventually(lambda: prometheus.now("sum(partita_faults_active)"), {"": 0})
    partita("call", 3, "Elect")
    eventually(lambda: prometheus.now("sum(partita_reports_total)"), {"": 3})
    eventually(lambda: prometheus.now("sum(partita_messages_received_total)"), {"": 6})
    seen = {"1 higher": 1, "2 higher": 1, "3 other": 1}
    eventually(lambda: prometheus.now("candidates_total"), seen)
    for command in (["crash", 1], ["restart", 1], ["crash", 2], ["delay", "5ms"]):
        partita(*command)
    partita("call", 1, "Elect")

    eventually(lambda: {query: prometheus.now(query) for query in KNOWN}, KNOWN)
    eventually(lambda: [query for query in rates if not prometheus.peak(query)], [])

    for address, name in [("hub:9101", "partita_faults_active"), ("node-3:9100", "awake")]:
        page = page_at(cluster_name, address)
        assert f"# TYPE {name} gauge" in page
        assert promtool(cluster_name, page) == (0, b"")
    assert promtool(cluster_name, "# TYPE a counter\na 1\n")[0] != 0


@pytest.mark.soak
@pytest.mark.docker
def test_a_solution_with_metrics_passes_in_the_grading_sandbox():
    source, run = solution(MEASURED), trial(algorithm="lcr", nodes=2)
    isolation = sandbox(assignment(), print)
    with (
        isolation.simulator("lcr", source) as simulator,
        isolation.cluster(source, 2, print) as runner,
    ):
        outcomes = [
            simulator.simulate(run),
            simulator.simulate(run, detailed=True),
            runner.run(run, source),
        ]
    assert [outcome.judgement.verdict for outcome in outcomes] == ["pass"] * 3


MEASURES = """
import grpc
from concurrent.futures import ThreadPoolExecutor
from partita.v1.control import control_pb2 as control, control_pb2_grpc

class Node(grpc.GenericRpcHandler):
    def service(self, details):
        method = getattr(self, details.method.rpartition("/")[2], lambda data: None)
        return grpc.unary_unary_rpc_method_handler(lambda data, context: method(data) or b"")

    def Check(self, data):
        return b"\\x08\\x01"

    def Boot(self, data):
        self.boot = control.BootRequest.FromString(data)

    def Start(self, data):
        for _ in range(self.boot.id):
            self.measure(name="steps_total", help="Steps.", labels={"way": "up"}, add=2)
        self.measure(name="height", set=self.boot.id)
        self.measure(name="wait_seconds", observe=0.5)

    def Elect(self, data):
        self.measure(name="height", add=1)

    def measure(self, **fields):
        end = self.boot.harness
        rpc = control_pb2_grpc.HarnessStub(grpc.insecure_channel(end.address)).Measure
        rpc.future(control.Measurement(**fields), metadata=tuple(end.metadata.items())).exception()

server = grpc.server(ThreadPoolExecutor(8), [Node()])
server.add_insecure_port("0.0.0.0:50051")
server.start()
server.wait_for_termination()
"""
MEASUREMENTS = {
    "steps_total 1 up": 2,
    "steps_total 2 up": 4,
    "height 1": 1,
    "height 2": 2,
    "wait_seconds_count 1": 1,
    "wait_seconds_count 2": 1,
}


def measured(page):
    return {name: value for name, value in above_zero(page).items() if "call" not in name}


@pytest.mark.docker
def test_a_plain_node_measures_through_the_harness(cluster_name):
    write_lab(find("lcr"), Path("lab"), "python-grpc", virtual_time=True)
    Path("lab/solution.py").write_text(MEASURES)
    partita("up", "lcr", "--nodes", 2, "--impl", "lab")
    assert "cannot measure 'height': its kind" in partita("call", 1, "Elect", status=1).stdout
    eventually(lambda: measured(page_at(cluster_name, "hub:9100")), MEASUREMENTS)
    assert promtool(cluster_name, page_at(cluster_name, "hub:9100")) == (0, b"")


@pytest.mark.docker
@pytest.mark.parametrize("compose", COMPOSE_COMMANDS)
def test_the_grafana_profile_with_a_stand_in(compose, cluster_name, build_image, monkeypatch):
    script = r"printf '#!/bin/sh\nexec python3 -m http.server -d /tmp 3000' > /run.sh"
    steps = "USER 0", f"RUN {script} && chmod 755 /run.sh"
    monkeypatch.setattr(images, "GRAFANA", build_image(f"stand-in:{cluster_name}", *steps))
    monkeypatch.setenv("PARTITA_COMPOSE", compose)
    with lifecycle.cluster("compose", [1], print, prometheus_port=0, grafana=True) as machines:

        def provisioned(path):
            try:
                return fetch(f"{machines.grafana}/{path}")
            except OSError:
                return None

        eventually(lambda: provisioned("dashboards/partita.json"), DASHBOARD)
        (source,) = yaml.safe_load(provisioned("provisioning/datasources/partita.yaml"))[
            "datasources"
        ]
        (port,) = member(machines.name, "grafana").ports["3000/tcp"]
    assert {panel["datasource"]["uid"] for panel in json.loads(DASHBOARD)["panels"]} == {
        source["uid"]
    }
    assert port["HostIp"] == "127.0.0.1"
    assert leftovers(machines.name) == []


@pytest.mark.docker
def test_grafana_that_cannot_be_pulled_is_one_sentence(cluster_name, monkeypatch):
    def refuse(self, name):
        raise APIError("no route")

    monkeypatch.setattr(images, "GRAFANA", f"absent:{cluster_name}")
    monkeypatch.setattr(ImageCollection, "pull", refuse)
    with (
        pytest.raises(MachineError, match=r"cannot pull absent:.*leave --grafana out"),
        lifecycle.cluster("compose", [1], print, grafana=True, standing_name=cluster_name),
    ):
        pass
    assert leftovers(cluster_name) == []


def test_grafana_needs_containers(cluster_name):
    said = partita("up", "lcr", "--grafana", "--backend", "process", status=2).stderr
    assert "only --backend compose" in said
