"""Chord: the textbook's ring, the number of hops, the figures, and a session by hand."""

import json
from collections import Counter
from functools import cache
from math import log2

import pytest
import yaml

from partita.engine.figures import Edge
from partita.engine.history import History, parse
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Report
from partita.problems import find
from partita.problems.dht.calls import traffic_of
from partita.v1.dht.dht_pb2 import Table
from tests.simulator import simulate
from tests.support import REAL_BACKENDS, eventually, of_kind, partita, partita_json, trial

CHORD = find("chord")


def shipped(name, **changes):
    data = yaml.safe_load(shipped_scenarios()[name].read_bytes()) | changes
    outcome = simulate(trial(**data), read_solution(CHORD.reference))
    assert outcome.judgement.verdict == "pass", outcome.judgement
    return History(outcome.trial.scenario, outcome.events)


@cache
def example(lookup="fingers", lookups=((8, 54),)):
    workload = {"joins": 9, "items": 0, "searches": 0, "lookups": lookups}
    return shipped("chord-example", params={"bits": 6, "lookup": lookup}, workload=workload)


def lookups_in(history):
    return [(call, traffic_of(history)[call]) for call in history.calls("Lookup")]


@pytest.mark.parametrize(
    ("node", "fingers"), [(8, [14, 14, 14, 21, 32, 42]), (42, [48, 48, 48, 51, 1, 14])]
)
def test_joins_alone_build_the_fingers_of_the_example(node, fingers):
    last = of_kind(example(), Report, node=node, type="Table")[-1]
    assert parse(Table, last.data).fingers == fingers


@pytest.mark.parametrize(
    ("lookup", "path"), [("fingers", [8, 42, 51]), ("linear", [8, 14, 21, 32, 38, 42, 48, 51])]
)
def test_key_54_goes_the_way_of_the_example(lookup, path):
    ((call, traffic),) = lookups_in(example(lookup))
    assert (traffic.path, call.response.owner) == (path, 56)


def test_all_640_lookups_have_the_owners_and_hops_of_the_example():
    calls = lookups_in(example(lookups="all"))
    assert Counter(len(traffic.hops) for _, traffic in calls) == {0: 64, 1: 247, 2: 273, 3: 56}
    owners = {(call.request.key, call.response.owner) for call, _ in calls}
    assert len(owners) == 64
    assert owners >= {(0, 1), (10, 14), (24, 32), (38, 38), (57, 1)}


def test_the_report_draws_the_ring_and_the_path():
    edges = [figure for figure in CHORD.illustrate(example()) if isinstance(figure, Edge)]
    assert [(e.node, e.to) for e in edges if e.text == "lookup"] == [(8, 42), (42, 51)]
    ring = example().scenario.nodes
    lasting = {(e.node, e.to) for e in edges if e.text == "successor" and e.until is None}
    assert lasting == set(zip(ring, ring[1:] + ring[:1], strict=True))


@pytest.mark.parametrize("nodes", [64, pytest.param(1_024, marks=pytest.mark.soak)])
@pytest.mark.parametrize("lookup", ["fingers", "linear"])
def test_hops_grow_as_the_textbook_says(lookup, nodes):
    history = shipped("chord-scale", nodes=nodes, params={"lookup": lookup})
    textbook = log2(nodes) / 2 if lookup == "fingers" else nodes / 2
    assert CHORD.problem.display.measures(history)["hops per lookup"] == pytest.approx(
        textbook, rel=0.25
    )


def test_only_an_overlay_may_have_thousands_of_nodes():
    assert len(trial(algorithm="chord", nodes=4_096).scenario.nodes) == 4_096
    with pytest.raises(InputError, match="at most 1,000 nodes"):
        trial(algorithm="bully", nodes=4_096)


@pytest.mark.usefixtures("cluster_name")
@pytest.mark.parametrize(
    "backend", [pytest.param("process", marks=pytest.mark.soak), REAL_BACKENDS[1]]
)
def test_a_key_that_is_put_by_hand_outlives_its_owner(backend):
    partita("up", "chord", "--backend", backend)
    put = partita_json("call", 1, "Put", json.dumps({"key": 3, "value": "kept"}))
    owner = int(put["owner"])
    partita("crash", owner)
    asker = 2 if owner == 1 else 1
    eventually(lambda: partita_json("call", asker, "Get", '{"key": 3}').get("value"), "kept")
