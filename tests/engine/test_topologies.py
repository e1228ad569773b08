"""A scenario's graph: its edges, how it is written, and who honours it."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.engine.scenario_file import parse_scenario, read_scenario, scenario_data
from partita.engine.topology_schema import fitted
from partita.model.choices import Stream
from partita.model.errors import InputError
from partita.model.shapes import STRONGLY_CONNECTED, Shape, diameter, no_way
from partita.model.trace import Send
from partita.problems import find
from partita.report.summary import links
from partita.runner.experiment import run_trial
from partita.search.exhaustive import small_scenarios
from partita.search.explain import explain
from partita.search.generator import TrialGenerator
from partita.search.strategies import timing
from tests.known_solutions import mutant
from tests.support import BACKENDS, of_kind, partita, partita_json, solution, trial

ONE_ROUND_SHORT = mutant("floodmax/one_round_short")


def read(topology, nodes=3, algorithm="floodmax", more=""):
    text = f"algorithm: {algorithm}\nnodes: {nodes}\ntopology: {topology}\n{more}"
    Path("s.yaml").write_text(text, encoding="utf-8")
    return read_scenario(Path("s.yaml"), find)


@pytest.mark.parametrize(
    ("topology", "nodes", "edges", "widest"),
    [
        ("mesh", 4, "1–2, 1–3, 1–4, 2–3, 2–4, 3–4", 1),
        ("ring", 5, "1–2, 1–5, 2–3, 3–4, 4–5", 2),
        ("ring", 2, "1–2", 1),
        ("one-way ring", [3, 1, 20, 2], "1→20, 2→3, 3→1, 20→2", 3),
        ("line", [3, 1, 2], "1–2, 1–3", 2),
        ("star", [9, 1, 2, 3], "1–9, 2–9, 3–9", 2),
        ("tree", 6, "1–2, 1–3, 2–4, 2–5, 3–6", 4),
        ("{shape: tree, width: 3}", 6, "1–2, 1–3, 1–4, 2–5, 2–6", 3),
        ("grid", 5, "1–2, 1–4, 2–3, 2–5, 4–5", 3),
        ("{shape: grid, width: 2}", 6, "1–2, 1–3, 2–4, 3–4, 3–5, 4–6, 5–6", 3),
        ("{shape: grid, width: 9}", 3, "1–2, 2–3", 2),
        # Stored counterexamples name a random graph by its seed, so these two may never change.
        ("{shape: random, seed: 7}", 6, "1–4, 1–6, 2–5, 2–6, 3–5, 3–6, 4–5, 5–6", 2),
        ("{shape: one-way random, seed: 7}", 6, "1–2, 1→5, 2–4, 3→4, 4→5, 5→6, 6→1, 6→3", 4),
    ],
)
def test_each_shape_has_its_edges(topology, nodes, edges, widest):
    scenario = read(topology, nodes)
    assert (links(scenario), diameter(scenario.topology, scenario.nodes)) == (edges, widest)
    assert read(edges, nodes).peers == scenario.peers
    assert parse_scenario(scenario_data(scenario), find) == scenario


@given(
    st.sampled_from(STRONGLY_CONNECTED),
    st.lists(st.integers(1, 5000), min_size=2, max_size=40, unique=True).map(tuple),
    st.integers(0, 10**6),
)
def test_every_shape_is_strongly_connected_and_goes_by_place_alone(shape, ids, seed):
    shape = Shape(shape.kind, shape.directed, seed)
    peers, places = shape.peers(ids), shape.peers(tuple(range(len(ids))))
    assert no_way(peers) is None
    assert all(node not in others for node, others in peers.items())
    assert shape.directed or all(a in peers[b] for a in ids for b in peers[a])
    assert peers == {ids[i]: tuple(sorted(ids[j] for j in places[i])) for i in places}


def test_a_random_graph_follows_its_own_seed_and_not_the_runs():
    assert read("random", 9, more="seed: 1").peers == read("random", 9, more="seed: 2").peers
    assert len({links(read(f"{{shape: random, seed: {n}}}", 9)) for n in range(10)}) == 10


@pytest.mark.parametrize(
    ("edges", "forms"),
    [
        ("1–2, 1–3, 2–3", ["Full Mesh", "fully-connected", "complete", "RING", "cycle", ""]),
        (
            "1–2, 2–3",
            [
                *["chain", "{Shape: Line}", "[[1, 2], [3, 2], [2, 1]]", "[1-2, 2 - 3]", "1-2,2-3"],
                *["1--2; 2<->3;", "\n  - 1 2\n  - 2,3", "\n  edges:\n    - [1, 2]\n    - 2–3"],
                "{edges: [1-2, 2-3], directed: no}",
            ],
        ),
        (
            "1→2, 2→3, 3→1",
            [
                *["one-way ring", "Directed_Ring", "unidirectional ring", "{shape: oneway ring}"],
                *["{shape: ring, directed: yes}", "[1->2, 2 -> 3, 3 --> 1]"],
                "{edges: [[1, 2], [2, 3], [3, 1]], directed: true}",
            ],
        ),
        ("1–2, 2→3, 3→1", ["1-2, 2->3, 3->1", "[[1, 2], 2->3, 3->1]"]),
    ],
)
def test_the_ways_to_write_a_graph(edges, forms):
    for form in forms:
        scenario = read(form)
        assert links(scenario) == edges, form
        assert parse_scenario(scenario_data(scenario), find) == scenario


@pytest.mark.parametrize(
    ("topology", "words"),
    [
        ("rign", "unknown shape 'rign'. Did you mean ring?"),
        ("hypercube", "Choose from: mesh, ring, line, star, tree, grid, random, campus, lan."),
        ("3x3 grid", "Did you mean grid?"),
        ("{type: ring}", "unknown key 'type'"),
        ("{}", "either a `shape`"),
        ("{shape: ring, edges: [1-2]}", "either a `shape`"),
        ("{shape: ring, seed: 1}", "seed goes with the shape random"),
        ("{shape: ring, width: 2}", "width goes with the shape grid or tree"),
        ("{shape: grid, width: 0}", "topology.width"),
        ("one-way star", "a star has links both ways"),
        ("{shape: one-way ring, directed: false}", "the graph has one-way links"),
        ("[1, 2]", "edges[0]: an edge is two ids"),
        ("[12, 23]", "edges[0]: an edge is two ids"),
        ("[[1, 2, 3]]", "an edge is two ids"),
        ("1-2-3", "an edge is two ids"),
        ("1<-2", "an edge is two ids"),
        ("[a-b]", "a node's id is a whole number"),
        ("[[1, 2], [2, 2]]", "edges[1]: an edge joins two different nodes"),
        ("[[1, 2], [2, 7]]", "there is no node 7, only nodes 1, 2 and 3"),
        ("[[1, 2]]", "none leads from node 1 to node 3"),
        ("[]", "none leads from node 1 to node 2"),
        ("1->2, 2-3", "none leads from node 2 to node 1"),
    ],
)
def test_a_bad_graph_is_refused_at_its_line(topology, words):
    with pytest.raises(InputError, match=r"s\.yaml:3: topology") as error:
        read(topology)
    assert words in str(error.value)


def test_a_fixed_topology_takes_only_the_links_that_it_has():
    for algorithm, topology in [("lcr", "ring"), ("lcr", "one-way ring"), ("bully", "mesh")]:
        assert read(topology, 4, algorithm).topology is None
    for algorithm, topology in [
        ("lcr", "line"),
        ("lcr", "1->3, 3->2, 2->4, 4->1"),
        ("bully", "ring"),
    ]:
        with pytest.raises(InputError, match=f"{algorithm} has its own topology"):
            read(topology, 4, algorithm)


def test_a_model_without_directed_shapes_refuses_a_one_way_link():

    floodmax = find("floodmax")
    two_way = replace(floodmax, model=replace(floodmax.model, shapes=(Shape("line"),)))
    assert fitted(None, two_way, (1, 2, 3)) == Shape("line")
    with pytest.raises(InputError, match="node 2 has none back to node 1"):
        fitted(Shape("ring", directed=True), two_way, (1, 2, 3))


def test_a_fault_needs_a_link_of_the_graph():
    with pytest.raises(InputError, match="node 2 has no link to node 1"):
        read("one-way ring", more="faults: [{at: 1s, cut: [2, 1]}]")


def test_a_search_tries_every_shape_and_each_world_can_be_saved():
    generator = TrialGenerator(find("floodmax"), Stream("shapes"))
    scenarios = [each.scenario for each in islice(timing.calm(generator), 120)]
    shapes = {each.topology for each in scenarios}
    assert {Shape(s.kind, s.directed) for s in shapes} == set(STRONGLY_CONNECTED)
    assert len({shape.seed for shape in shapes}) > 10
    for each in scenarios:
        assert parse_scenario(scenario_data(each), find).peers == each.peers


def test_the_exhaustive_search_has_each_graph_once():
    generator = [s for s in small_scenarios(find("floodmax"), 3) if s.workload.starters == (1,)]
    graphs = [links(each) for each in generator]
    assert len(graphs) == len(set(graphs))
    assert set(graphs) >= {
        *["1–2", "1–2, 1–3, 2–3", "1–2, 2–3", "1–2, 1–3", "1–3, 2–3"],
        *["1→2, 2→3, 3→1", "1→3, 2→1, 3→2"],
    }


def test_shrinking_drops_nodes_and_edges_and_keeps_the_graph_connected():
    wrong = ONE_ROUND_SHORT.read()
    edges = "1-2, 1-3, 1-4, 2-3, 2-4, 3-4, 4-5, 3-5"
    found = run_trial(trial(algorithm="floodmax", topology=edges), wrong, "sim")
    smallest = explain(found, None, wrong, lambda text: None).smallest
    assert smallest.breaks("agreement")
    assert links(smallest.trial.scenario) == "1–2, 2–3"


def test_a_counterexample_keeps_its_graph():
    saved = partita_json("check", "floodmax", ONE_ROUND_SHORT.save(), "--jobs", 1, status=1)
    assert saved["counterexample"]["nodes"] == 3
    assert partita_json("replay", saved["counterexample"]["path"], status=1)["reproduced"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_node_knows_its_links_and_can_send_on_no_other(backend):
    source = solution("""
        from partita import Node
        from partita.v1.election.floodmax_pb2 import Highest

        class Backwards(Node):
            def elect(self, request):
                assert (self.nodes, self.peers, self.incoming) == ([1, 2, 4], [2], [4])
                assert self.params == {"diameter": 3}
                self.broadcast(Highest())
            def on_highest(self, sender, message):
                self.send(sender, message)
    """)
    ring = trial(algorithm="floodmax", nodes=4, topology="one-way ring", workload={"starters": [1]})
    outcome = run_trial(ring, source, backend)
    assert [(send.node, send.to) for send in of_kind(outcome, Send)] == [(1, 2)]
    (violation,) = outcome.judgement.violations
    assert "node 2 has no link to 1. It can send to 3" in violation.message


@pytest.mark.usefixtures("cluster_name")
def test_a_standing_cluster_has_its_scenarios_graph():
    partita(
        "up", "floodmax", "--nodes", 5, "--topology", "1-2,2-9", "--backend", "process", status=2
    )
    partita("up", "floodmax-line", "--backend", "process")
    assert "node 3 has no link to node 2" in partita("cut", 3, 2, status=2).text
