"""Raft's `stability` is judged wherever nothing could have cost a heartbeat."""

import pytest

from tests.loads import simulated_loads
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import trial
from tests.tampering import run

FOLLOW = "            self.set_leader(sender)\n"
RESET = FOLLOW + "            self.reset_election_timer()\n"
BEAT = 'self.set_timer(self.params["heartbeat"], self.send_heartbeats)'
MISTAKES = {
    "followers ignore heartbeats": {RESET: FOLLOW},
    "only entries set the timer": {
        RESET: FOLLOW + "            if message.entries: self.reset_election_timer()\n"
    },
    "heartbeats come too seldom": {BEAT: "self.set_timer(5, self.send_heartbeats)"},
    "the leader's own timer runs on": {
        "        self.send_heartbeats()\n\n    def set_leader": "        self.send_heartbeats()\n"
        "        asyncio.get_running_loop().call_later(1, self.start_election)\n"
        "\n    def set_leader"
    },
}
SURROUNDINGS = {
    "calm": {},
    "FIFO": {"network": {"reorder": False}},
    "reordered": {"network": {"reorder": 0.3}},
    "slow": {"network": {"delay": "30ms..60ms"}},
    "repeating": {"network": {"duplicate": 0.1}},
    "a wrong clock": {"faults": [{"at": 1, "clock": {"node": 2, "offset": "1ms"}}]},
    "a node down": {"faults": [{"at": 1, "crash": 1}]},
    "a partition long over": {"faults": [{"at": 0.5, "partition": [[1, 2]], "for": "500ms"}]},
    "short timeouts": {"params": {"election_timeout": "150ms", "heartbeat": "50ms"}},
}
QUIET = {"duration": "8s", "workload": {"clients": 1, "think": "1s"}}


@pytest.mark.parametrize("surroundings", SURROUNDINGS)
def test_it_holds_for_the_reference_and_falls_without_heartbeats(surroundings):
    scenario = {**QUIET, **SURROUNDINGS[surroundings]}
    assert run("raft", **scenario).judgement.statuses["stability"] == "kept"
    wrong = reference_with("raft", MISTAKES["followers ignore heartbeats"])
    assert simulate(trial(algorithm="raft", **scenario), wrong).breaks("stability")


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_run_and_each_load_catch_the_mistake(mistake):
    wrong = reference_with("raft", MISTAKES[mistake])
    assert simulate(trial(algorithm="raft", **QUIET), wrong).breaks("stability")
    loads = simulated_loads("raft", wrong, **QUIET)
    assert [each.statuses["stability"] for each in loads] == ["broken", "broken"]


def test_a_leader_that_never_has_peace_leaves_it_not_judged():
    judgement = run(
        "raft", nodes=3, duration="2s", faults=[{"at": 0, "partition": [[1]]}]
    ).judgement
    assert judgement.statuses["stability"] == "not-judged"
