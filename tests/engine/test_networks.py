"""Graphs with routers, hosts, weights and LANs: as scenarios write them and as nodes see them."""

from dataclasses import replace
from itertools import islice

import networkx
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from partita.engine.assumptions import views
from partita.engine.scenario_file import parse_scenario, scenario_text
from partita.engine.topology_schema import network_text
from partita.model.choices import Stream
from partita.model.errors import InputError
from partita.model.routing import SPECIAL, Routing, flaw, weighted_pairs
from partita.model.shapes import Shape, no_way
from partita.problems import find
from partita.search.generator import TrialGenerator
from partita.search.strategies import timing

PIM = find("pim-dense")
NETWORK = "1–2, 2–3:5, lan a 1 3 4:2, hosts 4"


def load(text):
    return parse_scenario(yaml.load(text, yaml.BaseLoader), find)


def read(topology, more="", algorithm="pim-dense"):
    return load(f"algorithm: {algorithm}\ntopology: {topology}\n{more}")


def text(scenario):
    return network_text(scenario.topology, scenario.nodes)


@pytest.mark.parametrize(
    "form",
    [
        NETWORK,
        "1-2; 3-2 = 5; LAN 4 3 1 weight 2; routers 1 2 3",
        "{links: [1-2, 2-3: 5], lans: {a: {members: [1, 3, 4], weight: 2}}, hosts: [4]}",
        "{Links: {1-2: 1, 2-3: 5}, LANs: [{name: a, members: 1 3 4, weight: 2}], hosts: 4}",
        "{edges: [[1, 2], {between: [2, 3], weight: 5}], lans: [a: '1 3 4:2'], routers: [1, 2, 3]}",
        "{links: '1-2, 2-3 cost 5', lans: [{members: [1, 3, 4], weight: 2}], hosts: [4]}",
    ],
)
def test_the_ways_to_write_a_network(form):
    scenario = read(form)
    assert (text(scenario), scenario.nodes) == (NETWORK, (1, 2, 3, 4))
    assert load(scenario_text(scenario)) == scenario


def test_a_shape_joins_the_routers():
    scenario = read("{shape: ring, lans: [[3, 4]], hosts: [4], core: 2}", "nodes: 4")
    assert text(scenario) == "1–2, 1–3, 2–3, lan a 3 4, hosts 4, core 2"
    assert text(read("lan")) == "lan a 1 2 3 4 5, hosts 3 4 5"
    assert text(read("{shape: lan, routers: [5]}", "nodes: 5")) == "lan a 1 2 3 4 5, hosts 1 2 3 4"


@pytest.mark.parametrize(
    ("topology", "words"),
    [
        ("[1-2: 0]", "a weight is a whole number from 1"),
        ("[1-2: 2, 2-1: 3]", "listed twice"),
        ("[[1, 2, 3]]", "like `1-2: 5`"),
        ("{lans: {a: [1]}}", "lans.a: a LAN needs two members"),
        ("{lans: [1, 2]}", "a LAN needs two members"),
        ("{lans: {a: [1, x]}}", "a LAN lists its members"),
        ("{lans: {1-2: [1, 2]}}", "a LAN's name is one word"),
        ("{lans: {a: {member: [1, 2]}}}", "Did you mean members?"),
        ("lan a 1 2, lan a 2 3", "two LANs are named a"),
        ("1-2, lan a 1 2 3", "nodes 1 and 2 share both link 1-2 and LAN a"),
        ("1-2, 2-3, hosts 2", "host 2 is on 2 links"),
        ("1-2, lan a 3 4, hosts 3 4", "LAN a has only hosts"),
        ("1-2, hosts 1 2", "every node is a host"),
        ("1-2, hosts 2, routers 1 2", "among the routers too"),
        ("1-2, 1-3, hosts 2, routers 1", "node 3 is among neither"),
        ("1-2, hosts 2, core 2", "node 2 is a host, but `core` names a router"),
        ("1-2, unicast 1, rendezvous 1", "unicast-only, so it cannot be the rendezvous"),
        ("1-2, unicast 1 2", "a router that is not unicast-only"),
        ("1-2, 3-4", "none leads from node 1 to node 3"),
        ("1->2, 2->3, 3->1", "links that go both ways"),
        ("{shape: campus, hosts: [1]}", "of its own"),
        ("{shape: ring, core: 9}", "there is no node 9"),
    ],
)
def test_a_bad_network_is_refused(topology, words):
    with pytest.raises(InputError, match="topology") as error:
        read(topology)
    assert words in str(error.value)


def test_only_routing_takes_a_network():
    with pytest.raises(InputError, match="floodmax does no routing"):
        read(NETWORK, algorithm="floodmax")


@pytest.mark.parametrize(("cut", "back"), [("1-2", True), ("1->2", False), ("[1, 2]", False)])
def test_a_cut_written_as_an_edge_goes_both_ways(cut, back):
    scenario = read(NETWORK, f"faults: [{{at: 1s, cut: {cut}}}]")
    fault = scenario.faults[0].fault
    assert (fault.covers(1, 2), fault.covers(2, 1), fault.covers(2, 3)) == (True, back, False)
    assert load(scenario_text(scenario)) == scenario
    assert not PIM.model.departures(scenario)


def test_a_cut_within_a_lan_leaves_the_model():
    assert PIM.model.departures(read(NETWORK, "faults: [{at: 1s, cut: 1-3}]"))


def test_only_the_kinds_that_an_algorithm_has_are_roles():
    scenario = read("1-2, 2-3, 3-4, core 4, unicast 1")
    model = replace(PIM.model, routing=Routing(routes=False, special=("rendezvous", "unicast")))
    layout = views(model, scenario.nodes, scenario.topology)
    assert layout[4].roles == {2: "rendezvous", 3: "router", 4: "router"}
    assert (layout[1].roles[1], layout[1].routes[4], layout[2].routes) == ("unicast", 2, {})


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 99), min_size=2, max_size=20, unique=True).map(tuple), st.integers(0)
)
def test_a_campus_is_sound_and_its_routes_are_the_shortest(ids, seed):
    shape = Shape("campus", seed=seed)
    assert not flaw(shape, ids)
    assert not no_way(shape.peers(ids))
    graph = networkx.Graph()
    graph.add_weighted_edges_from(weighted_pairs(shape.links(ids)))
    layout = views(PIM.model, ids, shape)
    for goal in ids:
        hops, far = networkx.dijkstra_predecessor_and_distance(graph, goal)
        for node in set(ids) - {goal}:
            view = layout[node]
            assert (view.routes[goal], view.distances[goal]) == (min(hops[node]), far[node])


def test_a_search_varies_networks_and_each_can_be_saved():
    marking = replace(PIM, model=replace(PIM.model, routing=Routing(special=SPECIAL)))
    scenarios = [t.scenario for t in islice(timing.calm(TrialGenerator(marking, Stream("n"))), 30)]
    shapes = [scenario.topology for scenario in scenarios]
    assert any(len({*lan.members} - {*s.hosts}) > 2 for s in shapes for lan in s.lans)
    assert any(shape.weights for shape in shapes)
    assert {kind for shape in shapes for kind, _ in shape.marks} == set(SPECIAL)
    assert all(load(scenario_text(scenario)) == scenario for scenario in scenarios)


def test_a_network_shrinks_by_nodes_links_members_and_weights():
    scenario = read(NETWORK)
    thinner = {network_text(s, scenario.nodes) for s in scenario.topology.thinner(scenario.nodes)}
    assert thinner >= {
        "1–2, lan a 1 3 4:2, hosts 4",
        "1–2, 2–3:5, lan a 3 4:2, hosts 4",
        "1–2, 2–3, lan a 1 3 4, hosts 4",
    }
    fewer = scenario.topology.renamed({2: 9, 3: 8, 4: 7})
    assert network_text(fewer, (7, 8, 9)) == "8–9:5, lan a 7 8:2, hosts 7"
