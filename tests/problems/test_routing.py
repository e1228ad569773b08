"""The routing checker: worked examples, legal and illegal trees, and traces of garbage."""

from dataclasses import replace
from random import Random

import pytest

from partita.engine.figures import Edge
from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.faults import Fault
from partita.model.routing import Routing
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, Drop, Report, Send
from partita.problems import find
from partita.problems.routing.network import Outages
from partita.problems.routing.run import read_run
from partita.problems.routing.traffic import Hop
from partita.problems.routing.trees import off_tree
from partita.runner.trial import Trial
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import eventually, handout_of, partita, partita_json, trial

PIM = find("pim-dense")
SQUARE = "1-2, 1-3, 2-4, 3-4"


def run(chosen, solution=None):
    scenario = chosen.scenario
    outcome = simulate(chosen, solution or read_solution(find(scenario.algorithm).reference), False)
    return History(scenario, outcome.events), outcome.judgement


def shipped(name):
    history, judgement = run(Trial(read_scenario(shipped_scenarios()[name], find), Schedule()))
    assert judgement.verdict == "pass"
    return history


def costs(history):
    return [len(packet.hops) for packet in read_run(history).traffic.packets.values()]


@pytest.mark.parametrize(("mode", "cost"), [("rpf", 5), ("rpb", 3)])
def test_the_square_costs_what_the_formula_says(mode, cost):
    history, _ = run(trial(algorithm="reverse-path", topology=SQUARE, params={"mode": mode}))
    formula = find("reverse-path").formula
    assert formula.measured(history) == formula.total(history.scenario) == cost


def test_the_tree_is_flooded_pruned_and_grafted():
    history = shipped("pim-dense-flood-and-prune")
    assert (costs(history)[1:5], costs(history)[5:]) == ([3] * 4, [6] * 5)
    edges = [each for each in PIM.illustrate(history) if isinstance(each, Edge)]
    branch = [e for e in sorted(edges, key=lambda e: e.at) if {e.node, e.to} == {1, 3}]
    assert [edge.text for edge in branch] == ["flood", "pruned", "grafted", "tree"]
    assert [edge.until is None for edge in branch] == [False, False, False, True]
    measures = PIM.measure(history)
    assert measures["transmissions per settled packet"] == 4.5
    assert measures["transmissions as unicasts"] == (3 + 7) / 2
    assert measures["router state (entries)"] == 4 + 2


def test_the_assert_winner_forwards_until_its_link_fails():
    history = shipped("pim-dense-assert")
    packets = read_run(history).traffic.packets.values()
    feeders = [
        sorted(hop.node for hop in packet.hops if hop.link == "shared") for packet in packets
    ]
    assert (feeders[2], feeders[-1]) == ([3], [2])


def test_a_send_on_a_lan_counts_once_and_reaches_all_at_one_moment():
    history = shipped("pim-dense-assert")
    hops = [hop for packet in read_run(history).traffic.packets.values() for hop in packet.hops]
    others = sum(map(len, read_run(history).traffic.control.values()))
    assert len(history.peer_sends) == len(hops) + others < len(history.all(Send))
    came = {event.message: event.time for _, event in history.all(Deliver)}
    for hop in (hop for hop in hops if hop.send.lan):
        assert len({came[hop.send.message + index] for index in range(3)}) == 1


def test_an_expired_prune_floods_again():
    assert costs(shipped("pim-dense-expiry")) == [3, 1, 1, 1, 1] * 2


def test_a_cut_link_drops_packets():
    faults = [{"after": {"node": 1, "sends": "Packet"}, "cut": "1-2", "for": "50ms"}]
    history, judgement = run(trial(algorithm="reverse-path", topology=SQUARE, faults=faults))
    assert ([e.reason for _, e in history.all(Drop)][:1], judgement.verdict) == (["cut"], "pass")


@pytest.mark.parametrize("algorithm", ["reverse-path", "pim-dense"])
@pytest.mark.parametrize(
    "fault",
    [
        {"crash": 2},
        {"crash": 2, "for": "1s"},
        {"pause": 2, "for": "1s"},
        {"partition": [[1, 2]], "for": "1s"},
        {"cut": [1, 2]},
    ],
)
def test_the_references_outlast_ordinary_faults(algorithm, fault):
    _, judgement = run(trial(algorithm=algorithm, faults=[{"at": "1s", **fault}]))
    assert judgement.verdict == "pass", judgement


def test_a_run_too_short_to_judge_is_inconclusive():
    _, judgement = run(trial(algorithm="pim-dense", duration="100ms"))
    assert (judgement.verdict, "last longer" in judgement.reason) == ("inconclusive", True)


def test_a_packet_that_circles_is_a_loop():
    accepts = "        if sender == self.routes.get(packet.source):"
    passes_it_round = "        return self.send(min(set(self.peers) - {sender}), packet)\n"
    wrong = reference_with("reverse-path", {accepts: passes_it_round + accepts})
    _, judgement = run(trial(algorithm="reverse-path", topology="ring"), wrong)
    assert "loop-freedom" in [violation.property for violation in judgement.violations]


def network_of(topology, *faults):
    outages = Outages(trial(algorithm="pim-dense", topology=topology).scenario, Routing())
    for fault in faults:
        outages.apply(fault)
    return outages.network


def judged_tree(topology, sends, targets, **options):
    """`12` is a send from node 1 on its link to node 2. The root is node 1."""
    net, hops = network_of(topology), []
    for at, (node, to) in enumerate(map(int, pair) for pair in sends.split()):
        link = net.link_between(node, to)
        others = [each for each in link.members if each != node]
        hops.append(Hop(at, Send(0, node, to, at, "Packet", b""), link.name, others))
    finding = off_tree(net, 1, hops, targets, **options)
    return finding.message if finding else "legal"


@pytest.mark.parametrize(
    ("topology", "sends", "targets", "words"),
    [
        (SQUARE, "12 24", {4}, "legal"),
        (SQUARE, "13 34", {4}, "legal"),
        (SQUARE, "12 13 34", {2, 4}, "legal"),
        (SQUARE, "12 13 24 34", {2, 3, 4}, "has it by another link"),
        (SQUARE, "12 13 24", {4}, "node 1 sent it on link 1-3, though no node needs it"),
        ("1-2, 2-3, 1-3:5", "13", {3}, "on no shortest path"),
        ("1-2, 1-3, lan a 2 3 4", "13 34", {4}, "legal"),
        ("1-2, 1-3, lan a 2 3 4", "12 13 24 34", {4}, "LAN a carried it twice, from nodes 2 and 3"),
        ("1-2, 1-3, 3-4, lan a 2 4 5", "12 13 34 25", {4, 5}, "legal"),
        ("1-2, 1-3, 3-4, lan a 2 4 5", "12 13 34 25", {4}, "has it by another link"),
        ("lan a 1 2, hosts 1", "12", set(), "legal"),
    ],
)
def test_any_tie_break_is_legal_and_nothing_else(topology, sends, targets, words):
    verdict = judged_tree(topology, sends, targets)
    assert words in verdict


def test_a_two_way_tree_may_climb_to_its_root():
    assert judged_tree(SQUARE, "42 21 13", {1, 3}, two_way=True) == "legal"
    assert judged_tree(SQUARE, "42 21 13", {1, 3}) != "legal"
    assert judged_tree(SQUARE, "42 21 43", {1, 3}, two_way=True) != "legal"


def test_a_partition_splits_a_lan_but_a_cut_within_it_leaves_nothing_to_judge():
    split = network_of("lan a 1 2 3 4", Fault("partition", groups=((1, 2),)))
    assert (split.consistent, split.links[3]["a"].members, split.lost[3]) == (True, (3, 4), [1, 2])
    assert not network_of("lan a 1 2 3 4", Fault("cut", link=(1, 2))).consistent


@pytest.mark.parametrize("name", ["pim-dense-assert", "pim-sparse-join-and-prune", "cbt-two-way"])
def test_garbage_crashes_no_checker_figure_or_measure(name):
    history, rng = shipped(name), Random(0)
    algorithm = find(history.scenario.algorithm)
    payloads = [e.data for e in history.events if isinstance(e, Send | Report)] + [b"", b"\xff"]
    verdicts = set()
    for share in (0.01, 0.03, 0.1, 0.5) * 5:
        events = [
            replace(event, data=rng.choice(payloads))
            if isinstance(event, Send | Report) and rng.random() < share
            else event
            for event in history.events
            if not isinstance(event, Deliver) or rng.random() > share
        ]
        verdicts.add(judge(algorithm, history.scenario, events).verdict)
        assert algorithm.illustrate(garbled := History(history.scenario, events))
        assert algorithm.measure(garbled)
    assert "fail" in verdicts


@pytest.mark.soak
@pytest.mark.usefixtures("cluster_name")
def test_a_cluster_that_stays_up_is_given_new_routes():
    partita("up", "reverse-path", "--nodes", 3, "--topology", "ring", "--backend", "process")
    partita("call", 2, "Join", '{"group": 1}')
    partita("cut", 1, 2, "--both")
    partita("call", 1, "Multicast", '{"group": 1, "text": "round"}')
    eventually(lambda: "Delivery" in partita_json("status")["nodes"][1]["reports"], True)


@pytest.mark.parametrize("name", ["flooding", "igmp", "session-directory"])
def test_the_handout_says_how_to_send_on_a_link(name):
    assert "`self.send(link, message)`" in handout_of(find(name))
