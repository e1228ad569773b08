"""The worked figures of pim-sparse and cbt, and what they do beyond the search's reach."""

import pytest

from partita.engine.figures import Edge
from partita.problems import find
from partita.problems.routing.run import read_run
from tests.patches import reference_with
from tests.problems.test_routing import costs, run, shipped
from tests.support import trial

BOTH = pytest.mark.parametrize("algorithm", ["pim-sparse", "cbt"])


def paths(history):
    """Each packet's transmissions, by sender and type."""
    packets = read_run(history).traffic.packets.values()
    return [sorted((hop.node, hop.send.type) for hop in packet.hops) for packet in packets]


def sent(history, kind):
    return [(hop.node, *hop.to) for hop in read_run(history).traffic.control.get(kind, ())]


def test_a_packet_costs_the_hops_to_the_rendezvous_point_and_the_tree():
    history = shipped("pim-sparse-join-and-prune")
    assert costs(history) == [2 + 2] * 3 + [2 + 4] * 3 + [2 + 2] * 3
    assert paths(history)[0] == [(1, "Register"), (2, "Packet"), (3, "Packet"), (5, "Packet")]
    edges = [each for each in find("pim-sparse").illustrate(history) if isinstance(each, Edge)]
    branch = [e.text for e in sorted(edges, key=lambda e: e.at) if {e.node, e.to} == {2, 3}]
    assert (branch[:2], branch[-1]) == (["joined", "tree"], "pruned")


def test_a_branch_whose_prune_is_lost_lasts_until_its_join_expires():
    totals = costs(shipped("pim-sparse-lost-prune"))
    assert (totals[:6], totals[-3:]) == ([2] * 6, [0] * 3)


def test_joins_are_refreshed_each_minute():
    workload = {"senders": [1], "members": [2], "changes": [{"wait": "250s"}]}
    history, _ = run(
        trial(algorithm="pim-sparse", nodes=2, params={"second": 1}, workload=workload)
    )
    times = [hop.time for hop in read_run(history).traffic.control["Join"]]
    assert [round(time - times[0]) for time in times] == [0, 60, 120, 180, 240]


@pytest.mark.parametrize(("algorithm", "feeder"), [("pim-sparse", 3), ("cbt", 2)])
def test_each_protocol_breaks_a_tie_on_a_lan_its_own_way(algorithm, feeder):
    network = "1-2, 1-3, lan a 2 3 4 5, hosts 5"
    workload = {"senders": [1], "members": [4, 5], "changes": []}
    history, judgement = run(trial(algorithm=algorithm, topology=network, workload=workload))
    assert (paths(history)[-1], judgement.verdict) == ([(1, "Packet"), (feeder, "Packet")], "pass")


def test_a_member_sends_both_ways_and_any_other_through_the_core():
    member, *_, other = paths(shipped("cbt-two-way"))
    assert member == [(node, "Packet") for node in (2, 2, 3, 4, 5)]
    assert [node for node, kind in other if kind == "Tunnel"] == [2, 3]
    assert [node for node, kind in other if kind == "Packet"] == [1, 2, 4, 5]


def test_a_flushed_branch_grows_again_the_other_way_round():
    history = shipped("cbt-flush")
    senders = [[node for node, _ in path] for path in paths(history)]
    assert (senders[0], senders[-1]) == ([1, 2], [1, 3, 4])


def test_a_lost_join_request_is_sent_again():
    faults = [{"at": 0, "loss": "100%", "link": [2, 1], "for": "100ms"}]
    workload = {"senders": [1], "members": [2], "changes": []}
    history, judgement = run(trial(algorithm="cbt", nodes=2, workload=workload, faults=faults))
    assert (sent(history, "JoinRequest"), judgement.verdict) == ([(2, 1)] * 2, "pass")


def test_a_child_whose_echoes_get_no_reply_joins_again():
    faults = [{"at": "2s", "loss": "100%", "link": [1, 2], "for": "2s"}]
    workload = {"senders": [1], "members": [2], "changes": [{"wait": "5s"}]}
    history, judgement = run(trial(algorithm="cbt", nodes=2, workload=workload, faults=faults))
    assert (sent(history, "Quit"), len(sent(history, "JoinAck"))) == ([(2, 1)], 2)
    assert judgement.verdict == "pass"


@BOTH
def test_a_cut_that_parts_the_group_from_its_root_is_no_failure_but_its_crash_is(algorithm):
    def judged(fault):
        workload = {"senders": [2], "members": [2, 3], "changes": []}
        keys = {"topology": "1-2, 2-3", "workload": workload, "faults": [{"at": "1s", **fault}]}
        return run(trial(algorithm=algorithm, **keys))[1]

    assert judged({"cut": "1-2"}).verdict == "pass"
    assert judged({"crash": 1}).violations[0].message.endswith("node 1, is down")


@BOTH
@pytest.mark.parametrize(
    "fault",
    [
        {"crash": 2},
        {"crash": 2, "for": "1s"},
        {"pause": 2, "for": "6s"},
        {"partition": [[1, 2]], "for": "1s"},
    ],
)
def test_the_references_outlast_faults_of_other_routers(algorithm, fault):
    network = "1-2, 1-3, lan a 2 3 4 5, 4-6, hosts 5"
    workload = {"senders": [5, 6], "members": [1, 4, 5]}
    faults = [{"at": "1s", **fault}]
    _, judgement = run(
        trial(algorithm=algorithm, topology=network, workload=workload, faults=faults)
    )
    assert judgement.verdict == "pass", judgement


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("def multicast(self, request): pass", "Node 2 never sent it"),
        (
            "def on_register(self, sender, register):\n"
            "        if sender == self.id: self.send_toward_root(register)",
            "came to the rendezvous point, node 1: node 2 sent its last Register to node 3",
        ),
        (
            "def outgoing(self, group): return [] if self.is_root else super().outgoing(group)",
            "from the rendezvous point, node 1, node 1 had it, and did not pass it on to node 3",
        ),
    ],
)
def test_a_lost_packet_is_traced_along_the_shared_tree(mistake, words):
    wrong = reference_with("pim-sparse", {}, appended=f"class Wrong(PimSparse):\n    {mistake}")
    workload = {"senders": [2], "members": [4], "changes": []}
    chosen = trial(
        algorithm="pim-sparse", topology="1-3, 2-3, 3-4, rendezvous 1", workload=workload
    )
    assert run(chosen, wrong)[1].violations[0].message.endswith(words)
