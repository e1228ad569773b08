"""The protocols that learn their own routes: worked examples, tunnels, and faults of nodes."""

from dataclasses import replace
from random import Random

import pytest

from partita.engine.figures import Reading
from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.spec import views
from partita.model.trace import Deliver, Send
from partita.problems import find
from partita.problems.routing.run import read_run
from tests.problems.test_routing import SQUARE, costs, run, shipped
from tests.support import trial

ALGORITHMS = ["distance-vector", "link-state", "dvmrp", "mospf"]


def layout(algorithm, topology):
    scenario = trial(algorithm=algorithm, topology=topology).scenario
    return views(find(algorithm).model, scenario.nodes, scenario.topology)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_no_routes_are_given(algorithm):
    assert not any(view.routes or view.distances for view in layout(algorithm, SQUARE).values())


def test_three_routers_count_to_infinity():
    history = shipped("distance-vector-count-to-infinity")
    said = [
        each.value
        for each in find("distance-vector").illustrate(history)
        if isinstance(each, Reading) and each.chart == "Advertised distance to node 4"
    ]
    assert sorted(set(said)) == [*range(1, 15), 16]


def test_two_routers_do_not():
    faults = [{"at": "2s", "cut": "2-3"}]
    history, _ = run(trial(algorithm="distance-vector", topology="1-2, 2-3", faults=faults))
    readings = [e for e in find("distance-vector").illustrate(history) if isinstance(e, Reading)]
    assert {each.value for each in readings if each.chart.startswith("Advertised")} <= {1, 2, 16}


@pytest.mark.parametrize(("topology", "infinity"), [(SQUARE, 16), ("1-2:20, 2-3:5, 1-3", 26)])
def test_infinity_is_longer_than_any_path(topology, infinity):
    scenario = trial(algorithm="distance-vector", topology=topology).scenario
    assert find("distance-vector").params.derived(scenario) == {"infinity": infinity}


def test_an_advertisement_costs_a_flood():
    history, _ = run(trial(algorithm="link-state", topology=SQUARE))
    assert len(read_run(history).traffic.control["Advertisement"]) == 4 * (2 * 4 - 3)
    assert set(costs(history)) == {3}


def test_link_state_turns_to_the_heavy_link_and_back():
    packets = read_run(shipped("link-state-cut")).traffic.packets.values()
    heavy = "".join(str(sum(hop.link == "1-4" for hop in packet.hops)) for packet in packets)
    assert (heavy[0], "1" in heavy, heavy[-1]) == ("0", True, "0")


def test_mospf_never_floods_a_packet():
    history = shipped("mospf-join")
    assert costs(history) == [3] * 3 + [6] * 3
    assert find("mospf").measure(history)["router state (entries)"] == 4 + 4


def test_a_tunnel_is_flooded_pruned_and_grafted():
    assert costs(shipped("dvmrp-tunnel")) == [4, 1, 1, 1] + [5] * 4


@pytest.mark.parametrize(
    ("topology", "tunnels"),
    [
        ("1-2, 2-3:4, 3-4, unicast 2 3", {4: 6}),
        ("1-2, 2-3, 2-4, unicast 2", {3: 2, 4: 2}),
        ("1-2, 2-3, 3-4, 4-5, unicast 2 4", {3: 2}),
        ("1-2, 2-4, 1-3, 3-4, unicast 2", {}),
        ("1-2, 2-3, 1-3:5, unicast 2", {}),
    ],
)
def test_a_tunnel_is_the_only_shortest_way_between_strangers(topology, tunnels):
    assert layout("dvmrp", topology)[1].distances == tunnels


@pytest.mark.parametrize(
    "topology",
    [
        "1-2, 2-3, 2-4, 3-5, unicast 2",
        "1-2, 2-3, 1-3:5, 3-4, unicast 2",
        "1-2, 2-4, 1-3, 3-4:2, 4-5, unicast 2 3",
        "1-3, lan a 2 3 4, 2-5, unicast 2 3",
        "1-3, 3-2, 2-4, 2-5, hosts 5, unicast 2",
    ],
)
@pytest.mark.parametrize("faults", [[], [{"at": "7s", "cut": "1-3", "for": "12s"}]])
def test_tunnels_work_on_any_network(topology, faults):
    faults = faults if "1-3" in topology else []
    workload = {"senders": [1, 4], "density": 1.0}
    _, judgement = run(
        trial(algorithm="dvmrp", topology=topology, faults=faults, workload=workload)
    )
    assert judgement.verdict == "pass", judgement


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "fault",
    [
        {"crash": 2},
        {"crash": 2, "for": "1s"},
        {"pause": 2, "for": "7s"},
        {"partition": [[1, 2, 5]], "for": "7s"},
        {"cut": [1, 2]},
    ],
)
def test_the_references_outlast_ordinary_faults(algorithm, fault):
    topology = "1-2, 1-3, lan a 2 3 4 5 6, hosts 5 6"
    workload = {"senders": [1, 5], "members": [2, 4, 6]}
    faults = [{"at": "3s", **fault}]
    _, judgement = run(
        trial(algorithm=algorithm, topology=topology, faults=faults, workload=workload)
    )
    assert judgement.verdict == "pass", judgement


@pytest.mark.parametrize("name", ["dvmrp-tunnel", "mospf-join"])
def test_garbage_crashes_no_checker_figure_or_measure(name):
    history, rng = shipped(name), Random(0)
    algorithm = find(history.scenario.algorithm)
    payloads = [event.data for _, event in history.all(Send)] + [b"", b"\xff"]
    verdicts = set()
    for share in (0.03, 0.1, 0.5) * 5:
        events = [
            replace(event, data=rng.choice(payloads))
            if isinstance(event, Send) and rng.random() < share
            else event
            for event in history.events
            if not isinstance(event, Deliver) or rng.random() > share
        ]
        verdicts.add(judge(algorithm, history.scenario, events).verdict)
        assert algorithm.illustrate(garbled := History(history.scenario, events))
        assert algorithm.measure(garbled)
    assert "fail" in verdicts
