"""The shape of a run, in the simulator."""

from dataclasses import replace

import pytest

from partita.engine.source import read_solution
from partita.model.trace import Deliver, Inject, Invoke, Send
from partita.problems import find
from partita.runner.experiment import insist_on_faults, run_trial
from tests.support import of_kind, trial


def run(algorithm, **scenario):
    reference = read_solution(find(algorithm).reference)
    return insist_on_faults(run_trial(trial(algorithm=algorithm, **scenario), reference, "sim"))


@pytest.mark.parametrize("algorithm", ["ricart-agrawala", "lcr"])
def test_a_slow_network_holds_for_the_whole_workload_and_fails_nobody(algorithm):
    outcome = run(algorithm, network={"delay": "20s..40s"})
    assert outcome.judgement.verdict == "pass"
    sent = {send.message: send.time for send in of_kind(outcome, Send)}
    assert min(event.time - sent[event.message] for event in of_kind(outcome, Deliver)) >= 20


def test_a_fault_at_the_very_end_still_gets_time_to_settle():
    outcome = run("bully", duration="3s", faults=[{"at": "3s", "crash": 5}])
    assert outcome.judgement.verdict == "pass"


def test_liveness_is_judged_after_the_network_has_calmed():
    assert run("bully", duration="5s", network={"loss": 0.9}).judgement.verdict == "pass"


def test_the_default_workload_goes_on_past_the_last_fault():
    outcome = run("ricart-agrawala", faults=[{"at": "3s", "pause": 1, "for": "1s"}])
    assert of_kind(outcome, Invoke, rpc="Acquire")[-1].time > of_kind(outcome, Inject)[0].time


def test_no_entry_begins_long_after_the_duration():
    outcome = run("ricart-agrawala", duration="1s", workload={"entries": 100_000})
    assert 0.9 < of_kind(outcome, Invoke, rpc="Acquire")[-1].time < 1.03


def test_a_fault_that_never_fires_is_no_pass():
    never = {"after": {"node": 1, "sends": "Coordinator"}, "crash": 1}
    judgement = run("bully", faults=[never]).judgement
    assert judgement.verdict == "inconclusive"
    assert "crash 1 waited until node 1 sends Coordinator" in judgement.reason


def test_a_long_busy_run_is_no_storm():
    judgement = run("ricart-agrawala", nodes=10, workload={"entries": 300}).judgement
    assert (judgement.verdict, judgement.messages) == ("pass", 54_000)


def test_clients_that_never_pause_still_let_time_pass():
    outcome = run("central-mutex", duration="100ms", workload={"think": 0, "hold": 0})
    assert outcome.judgement.verdict == "pass"


def test_a_call_that_is_due_as_its_node_restarts_is_served():
    faults = [{"at": "0.4s", "crash": 1}, {"at": "1s", "restart": 1}]
    workload = {"think": "250ms", "hold": "250ms"}
    assert (
        run("ricart-agrawala", nodes=1, workload=workload, faults=faults).judgement.verdict
        == "pass"
    )


def test_a_solution_that_is_only_slow_passes():
    lcr = read_solution(find("lcr").reference)
    slow = b"""
    def send(self, to, message):
        __import__("asyncio").get_running_loop().call_later(1, super().send, to, message)
"""
    solution = replace(lcr, files={lcr.main: lcr.files[lcr.main] + slow})
    assert run_trial(trial(algorithm="lcr", nodes=8), solution, "sim").judgement.verdict == "pass"
