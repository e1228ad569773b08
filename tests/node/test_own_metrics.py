"""A solution's own metrics, made with prometheus_client."""

from pathlib import Path

import pytest
from prometheus_client import Counter, Gauge
from prometheus_client.core import GaugeMetricFamily

from partita.cluster.hub.plain.measures import Measures
from partita.model.trace import Log
from partita.node.own_metrics import MAX_SERIES, OwnMetrics
from partita.report.metrics_file import read_metrics, write_metrics
from partita.runner.experiment import run_trial
from partita.v1.control.control_pb2 import Measurement
from tests.probing import node, notes, prober
from tests.support import of_kind, trial

METERS = """
from prometheus_client import Counter, Gauge, Histogram
POKES = Counter("pokes", "Pokes served.")
ID = Gauge("own_id", "From a callback.")
NAPS = Histogram("nap_seconds", "Naps.")
"""
COUNTS_POKES = """
import meters
from prometheus_client import REGISTRY

def start(self):
    self.meters.ID.set_function(lambda: self.id)
    asyncio.get_running_loop().call_later(float("inf"), print)

async def poke(self, request):
    with self.meters.NAPS.time():
        await asyncio.sleep(0.125)
    self.meters.POKES.inc()
    self.note(self.REGISTRY.get_sample_value("pokes_total"))
    return Poked()
"""
STEPS = 1, 1, 2, 2, 2, {"kind": "crash", "node": 2}, {"kind": "restart", "node": 2}, 2


def saved(outcome, scraped):
    write_metrics(Path("metrics.jsonl"), outcome, scraped=scraped)
    return read_metrics(Path("metrics.jsonl"))


def by_node(family, name):
    return {each.labels["node"]: each.points for each in family.series if each.name == name}


def last(family, name):
    return {node: points[-1][1] for node, points in by_node(family, name).items()}


@pytest.mark.parametrize("backend", ["sim", "process"])
def test_each_boot_of_each_node_counts_for_itself(backend, course):
    run = trial(algorithm="probe", nodes=3, workload={"steps": STEPS})
    outcome = run_trial(run, node(COUNTS_POKES, meters=METERS), backend)
    assert (notes(outcome, 1), notes(outcome, 2)) == (["1.0", "2.0"], ["1.0", "2.0", "3.0", "1.0"])
    metrics = saved(outcome, scraped=backend != "sim")
    assert (metrics["pokes_total"].type, metrics["pokes_total"].help) == (
        "counter",
        "Pokes served.",
    )
    assert last(metrics["pokes_total"], "pokes_total") == {"1": 2, "2": 1, "3": 0}
    assert last(metrics["own_id"], "own_id") == {"1": 1, "2": 2, "3": 3}
    assert last(metrics["nap_seconds"], "nap_seconds_count") == {"1": 2, "2": 1, "3": 0}
    if backend == "sim":
        assert last(metrics["nap_seconds"], "nap_seconds_sum")["1"] == 0.25
        pokes = by_node(metrics["pokes_total"], "pokes_total")["1"]
        assert pokes == [(0, 0), (0.13, 1), (0.25, 2)]
    else:
        restarts = "partita_node_restarts_total"
        assert last(metrics[restarts], restarts) == {"1": 0, "2": 1, "3": 0}


def test_a_process_that_plays_many_boots_keeps_them_apart(course):
    with prober("lockstep") as probe:
        for _ in range(2):
            outcome = probe(COUNTS_POKES, *STEPS, helpers={"meters": METERS})
            assert notes(outcome, 2) == ["1.0", "2.0", "3.0", "1.0"]


def test_measuring_does_not_change_a_simulated_run(course):
    source = """
    async def start(self):
        {}
        import random, time
        for _ in range(20):
            await asyncio.sleep(random.random() / 10)
            print(time.time())
    """
    measure = "import prometheus_client as p, time; p.Gauge('t', 't').set_function(time.monotonic)"
    with prober("sim") as probe:
        plain, measured = (probe(source.format(line), 2.0, 1) for line in ("pass", measure))
    assert of_kind(plain, Log) == of_kind(measured, Log) != []
    assert plain.pages == ()
    points = by_node(saved(measured, scraped=False)["t"], "t")["1"]
    assert len(points) > 20
    assert all(0 <= time - value < 0.05 for time, value in points)


def served(own):
    return {(s.name, *s.labels.values()): s.value for f in own.collect() for s in f.samples}


class Twice:
    def collect(self):
        family = GaugeMetricFamily("twice", "", labels=["a"])
        for _ in range(2):
            family.add_metric(["x"], 1)
        return [family]


def test_what_cannot_be_served_is_named_and_costs_nothing_else():
    own = OwnMetrics(7)
    many = Gauge("many", "", ["n"], registry=own)
    for number in range(MAX_SERIES + 1):
        many.labels(number)
    Counter("partita_messages_sent", "", registry=own)
    Gauge("broken", "", registry=own).set_function(lambda: 1 / 0)
    own.register(Twice())
    Gauge("peer", "", ["node"], registry=own).labels(3).set(5)
    assert served(own) == {
        ("peer", "3", "7"): 5,
        ("partita_metrics_left_out", "7", "many", "too many series"): 1,
        ("partita_metrics_left_out", "7", "partita_messages_sent", "bad name"): 1,
        ("partita_metrics_left_out", "7", "broken", "ZeroDivisionError"): 1,
        ("partita_metrics_left_out", "7", "Twice", "bad labels"): 1,
    }
    assert 'peer{exported_node="3",node="7"} 5.0' in own.pages()["peer"]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"name": "a"}, "one of add, set and observe"),
        ({"name": "a", "set": 1}, "differ from its first use"),
        ({"name": "a", "add": 1, "labels": {"b": "c"}}, "differ from its first use"),
        ({"name": "a", "add": -1}, "non-negative"),
        ({"name": "a" * 501, "add": 1}, "at most 500"),
    ],
)
def test_a_plain_node_is_told_what_is_wrong_with_a_measurement(fields, complaint):
    measures = Measures(7)
    measures.take(Measurement(name="a", add=2))
    with pytest.raises(ValueError, match=complaint):
        measures.take(Measurement(**fields))
    assert served(measures.own) == {("a_total", "7"): 2}


def test_the_hub_keeps_only_so_many_series_for_a_plain_node():
    measures = Measures(7)
    measures.take(Measurement(name="kept", set=1))
    for number in range(3 * MAX_SERIES):
        measures.take(Measurement(name="many", set=1, labels={"n": str(number)}))
    assert len(list(measures.own.as_made())[1].samples) <= MAX_SERIES
    assert served(measures.own) == {
        ("kept", "7"): 1,
        ("partita_metrics_left_out", "7", "many", "too many series"): 1,
    }
