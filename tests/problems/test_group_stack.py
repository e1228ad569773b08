"""Choosing layers, what each choice costs and tolerates, and encryption as seen from outside."""

from dataclasses import replace
from functools import cache

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from partita.engine.figures import Phase
from partita.engine.history import History
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.trace import Send
from partita.problems import find
from partita.problems.multicast.stack_layers import all_stacks
from partita.runner.experiment import run_trial
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import judged
from partita.v1.multicast.group_stack_pb2 import Packet, Sealed
from tests.grading.classroom import assignment
from tests.known_solutions import right_solution
from tests.support import of_kind, properties, trial

STACK = find("group-stack")
REFERENCE = read_solution(STACK.reference)
KEY = bytes.fromhex(STACK.default_params["key"])


def stacked(layers, **more):
    return trial(algorithm="group-stack", nodes=3, params={"layers": layers}, **more)


@pytest.fixture(scope="module")
def simulate():
    with SimulatorWorker(STACK.name, REFERENCE) as worker:
        yield worker.simulate


@pytest.mark.parametrize(
    "written", [["Total", "reliability"], "total+reliability", "total, reliability"]
)
def test_layers_are_stacked_in_their_own_order(written):
    assert stacked(written).scenario.params["layers"] == "reliability total"


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"layers": ["encrypton"]}, "params.layers: .*encryption"),
        ({"layers": "fifo causal"}, "fifo and causal fill the same place"),
        ({"layers": ["relay", "relay"]}, "relay is named twice"),
        ({"layers": "none total"}, "goes with no other name"),
        ({"key": "secret"}, "32 hexadecimal digits"),
    ],
)
def test_an_illegal_choice_is_refused(params, complaint):
    with pytest.raises(InputError, match=complaint):
        trial(algorithm="group-stack", params=params)


def test_every_stack_passes_under_all_the_faults_that_it_tolerates(simulate):
    assert len(set(all_stacks())) == 96
    for layers in all_stacks():
        tolerates = STACK.model.under({"layers": layers}).tolerates
        network = {"delay": "1ms..50ms"} | dict.fromkeys(tolerates - {"crash"}, 0.2)
        faults = [{"at": "15ms", "crash": 1}] * ("crash" in tolerates)
        run = stacked(layers, network=network, faults=faults, workload={"multicasts": 2})
        assert not STACK.model.departures(run.scenario)
        assert simulate(run).judgement.verdict == "pass", layers


@pytest.mark.parametrize(
    ("layers", "sent", "most", "promised"),
    [
        ("none", 2, 2, set()),
        ("encryption fifo", 2, 2, {"confidentiality", "unique-nonces", "fifo-order"}),
        ("reliability total", 8, 8, {"quiescence", "total-order"}),
        ("relay causal", 4, 6, {"agreement", "fifo-order", "causal-order"}),
    ],
)
def test_cost_and_properties_follow_the_layers(simulate, layers, sent, most, promised):
    run = stacked(layers, workload={"multicasts": 1}, network={"delay": "5ms"})
    assert simulate(run).judgement.messages == 3 * sent
    assert STACK.formula.total(run.scenario) == most
    names = {each.name for each in STACK.judged_by(run.scenario)}
    assert names == promised | {"integrity", "validity", "message-cost"}


def test_an_assignment_gives_no_points_for_a_stage_beyond_its_stack():
    part = "{algorithm: group-stack, params: {layers: [fifo]}, stages: {%s: 1}}"
    assert assignment(f"title: Lab\nparts: [{part % 'crashes'}]").points == 1
    with pytest.raises(InputError, match="lossy"):
        assignment(f"title: Lab\nparts: [{part % 'lossy'}]")


def test_hours_of_heartbeats_are_skipped(simulate):
    run = stacked("membership", faults=[{"at": "1s", "pause": 3, "for": "10h"}])
    outcome = simulate(replace(run, schedule=replace(run.schedule, late_timers=True)))
    assert outcome.judgement.verdict == "pass" and outcome.judgement.messages < 5_000


@cache
def sealed_run():
    run = stacked("encryption", workload={"script": [{"node": 1, "text": "secret"}]})
    return run_trial(run, REFERENCE, "sim")


def test_the_wire_hides_the_text_and_a_replay_has_the_same_random_nonces():
    random = right_solution("group-stack/one_class").read()
    first = run_trial(sealed_run().trial, random, "sim")
    sent = [send.data for send in of_kind(first, Send, type="Sealed")]
    assert len(sent) == 2 and not any(b"secret" in data for data in sent)
    assert run_trial(first.trial, random, "sim").events == first.events


def seal(text="secret", nonce=bytes(12), key=KEY):
    data = Packet(origin=1, text=text).SerializeToString()
    return Sealed(
        nonce=nonce, ciphertext=AESGCM(key).encrypt(nonce, data, None)
    ).SerializeToString()


@pytest.mark.parametrize(
    ("kind", "data", "complaint"),
    [
        ("Sealed", seal(), None),
        ("Packet", Packet(text="secret").SerializeToString(), "'secret' in the clear"),
        ("Sealed", seal(key=bytes(16)), "does not open"),
        ("Sealed", seal(nonce=bytes(16)), "nonce has 16 bytes"),
        ("Sealed", seal(nonce=b"secret".ljust(12)), "'secret' in the nonce"),
        ("Sealed", seal() + b"\x1a\x06secret", "fields that the contract lacks"),
        ("Sealed", seal(text=""), "in no ciphertext that it got"),
    ],
    ids=["right", "clear", "own key", "long nonce", "in the nonce", "extra field", "smuggled"],
)
def test_the_checker_opens_what_was_sent(kind, data, complaint):
    run = sealed_run()
    events = [replace(e, type=kind, data=data) if isinstance(e, Send) else e for e in run.events]
    outcome = judged(run.trial, events, {})
    assert properties(outcome) == ["confidentiality"] * bool(complaint)
    assert all(complaint in each.message for each in outcome.judgement.violations)


def test_a_report_shows_each_nodes_views():
    run = stacked("membership", faults=[{"at": "1s", "crash": 1}], workload={"multicasts": 1})
    figures = STACK.illustrate(History(run.scenario, run_trial(run, REFERENCE, "sim").events))
    phases = [each.text for each in figures if isinstance(each, Phase) and each.node == 3]
    assert phases == ["view 1 {1, 2, 3}", "view 4 {2, 3}"]
