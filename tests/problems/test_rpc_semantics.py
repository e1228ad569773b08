"""The four semantics side by side, the bank, and what the checkers say."""

from dataclasses import replace

import pytest

from partita.engine.figures import Caption
from partita.engine.history import History, parse
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Invoke, Report, Return
from partita.problems import find
from partita.problems.rpc_semantics.submissions import submissions_of
from partita.runner.trial import Trial
from partita.v1.rpc_semantics.rpc_semantics_pb2 import Outcome
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import eventually, leftovers, of_kind, partita, partita_json, properties, trial

ALGORITHM = find("rpc-semantics")
REFERENCE = read_solution(ALGORITHM.reference)


def shipped(name, **params):
    scenario = read_scenario(shipped_scenarios()[f"rpc-semantics-{name}"], find)
    scenario = replace(scenario, params={**scenario.params, **params})
    outcome = simulate(Trial(scenario, Schedule(0)), REFERENCE)
    return outcome, History(scenario, outcome.events)


def run(semantics, right="", wrong="", amount=10, **more):
    changed = reference_with("rpc-semantics", {right: wrong} if right else {})
    workload = {"semantics": semantics, "calls": 1, "amount": amount}
    return simulate(trial(algorithm="rpc-semantics", nodes=3, workload=workload, **more), changed)


def test_the_same_faults_give_each_semantics_its_own_counts():
    outcome, history = shipped("side-by-side")
    rows = {}
    for call in submissions_of(history).all:
        rows.setdefault(call.semantics, []).append(
            f"{len(call.executions)}{'' if call.result else '?'}"
        )
    assert outcome.judgement.verdict == "pass"
    assert rows == {
        "maybe": ["0?", "1?", "1?"],
        "at-least-once": ["1", "2", "2"],
        "at-most-once": ["1", "1", "1?"],
        "exactly-once": ["1", "1", "1"],
    }
    assert ALGORITHM.measure(history)["executions per call, at-least-once"] == pytest.approx(5 / 3)
    captions = [each.text for each in ALGORITHM.illustrate(history) if isinstance(each, Caption)]
    assert {"ran 0×, unsure", "ran 2×"} <= set(captions)


@pytest.mark.parametrize(("atomic", "balance"), [(True, 10), (False, 20)])
def test_only_one_atomic_step_pays_once(atomic, balance):
    outcome, _ = shipped("two-steps", atomic=atomic)
    (returned,) = of_kind(outcome, Return, rpc="Submit")
    assert parse(Outcome, returned.data).result.balance == balance
    assert properties(outcome) == ([] if atomic else ["exactly-once"])


def test_a_copy_that_meets_the_first_is_executed_only_under_at_least_once():
    _, history = shipped("slow-server")
    repeated = {call.semantics for call in submissions_of(history).all if len(call.executions) > 1}
    assert repeated == {"at-least-once"}
    assert all(len(call.requests) > 1 for call in submissions_of(history).all)


def test_a_refusal_is_a_result_and_costs_two_messages():
    outcome = run("exactly-once", amount=-1)
    results = [parse(Outcome, each.data).result for each in of_kind(outcome, Return, rpc="Submit")]
    assert [(each.error, each.balance) for each in results] == [("not enough money", 0)] * 2
    assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", 4)


ASK = "self.report(question)\n        return result_of(await self.answers.get())"


@pytest.mark.parametrize(
    ("semantics", "right", "wrong", "complaint"),
    [
        ("at-least-once", ASK, "return Result(receipt='o2.1#1-0000')", "the bank had not given"),
        (
            "maybe",
            "return message.result if",
            "return Result(receipt=message.result.receipt) if",
            "not with the balance",
        ),
        (
            "maybe",
            "async with self.turn:",
            "async with asyncio.Lock():",
            "before the bank had answered",
        ),
        ("maybe", 'timeout=self.params["timeout"]', "timeout=0.001", "gave up after 0.001s"),
        ("maybe", "reply.set_result(message)", "pass", "a Reply with one had come in time"),
        ("maybe", "self.send(self.server, message)", "pass", "without having sent"),
        (
            "maybe",
            "order=request.order)\n        while",
            "order={})\n        while",
            "no user had submitted",
        ),
        ("at-most-once", "if key in self.disk:", "if True:", "the server was up all through"),
        ("exactly-once", 'timeout=self.params["timeout"]', "timeout=0.005", "but the limit is 4"),
    ],
)
def test_a_short_cut_is_named(semantics, right, wrong, complaint):
    outcome = run(semantics, right, wrong, network={"delay": "2ms"})
    assert complaint in " ".join(each.message for each in outcome.judgement.violations)


def test_a_client_that_has_the_bank_work_for_ever_still_gets_its_verdict():
    outcome = run("at-least-once", "reply.set_result(message)", "pass")
    assert properties(outcome)[0] == "liveness"
    assert len(of_kind(outcome, Invoke, rpc="Executed")) > 100


def test_a_long_queue_is_no_deadlock():
    outcome = run("exactly-once", params={"work": "50s", "timeout": "5s"})
    assert outcome.judgement.verdict == "pass"
    assert of_kind(outcome, Report, type="Execute")[1].time > 50


def test_unknown_semantics_are_refused():
    with pytest.raises(InputError, match="at-most-once, exactly-once or mixed"):
        run("twice")


@pytest.mark.soak
def test_the_bank_of_a_standing_cluster_outlives_calls_and_crashes(cluster_name):
    def submit(*options, status=0):
        order = '{"order": {"account": "ada", "amount": 10}}'
        return partita_json("call", 2, "Submit", order, *options, status=status)

    def executions():
        return "Execute" in partita_json("status")["nodes"][0]["reports"]

    partita("up", "rpc-semantics", "--nodes", 2, "--backend", "process")
    assert submit()["result"]["balance"] == 10
    partita("crash", 1)
    submit("--timeout", "100ms", status=1)
    partita("restart", 1)
    eventually(executions, True)
    assert submit()["result"]["balance"] == 30
    assert partita_json("load", "--duration", "300ms")["violations"] == []
    partita("down")
    assert leftovers(cluster_name) == []
