"""What is judged under a protocol of one's own, and which labs allow one."""

from dataclasses import replace

import pytest

from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.source import read_solution
from partita.kit.open_tries import MOST_OPEN
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.faults import Fault
from partita.model.program import Program
from partita.model.setup import Solution
from partita.model.trace import Abort, End, Inject, Invoke, Return, Serve
from partita.problems import find, names
from partita.problems.store.requests import requests_of
from partita.v1.commit.commit_pb2 import Outcome, Transaction, Work
from partita.v1.store.store_pb2 import Request
from tests.known_solutions import mutant, right_solutions
from tests.problems.black_box_jobs import first_failure
from tests.simulator import shared_worker, simulate
from tests.support import of_kind, partita_json, properties, solution, trial

OPEN_LABS = [name for name in names() if not find(name).why_no_own_protocol]
PROGRAM = Solution("", "partita.yaml", {}, program=Program(("server",)))


def own(changes=None, **data):
    made = trial(**data)
    return replace(made, scenario=replace(made.scenario, own_protocol=True, **changes or {}))


def search(name, solution, runs):
    return list(shared_worker().stream(first_failure, name, solution, runs, {}))


def test_six_problems_allow_it_and_the_list_says_why_others_do_not():
    listed = {each["name"]: each for each in partita_json("list")}
    allowed = {each["problem"] for each in listed.values() if each["own_protocol"]}
    assert allowed == {"mutex", "election", "store", "commit", "multicast", "dht"}
    programs = [listed[name]["programs"] for name in ("raft", "rmi", "ntp")]
    assert programs == ["any protocol", "lab's protocol", "none"]
    assert all(
        bool(each["why_no_own_protocol"]) != each["own_protocol"] for each in listed.values()
    )


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("ntp", {}, "cannot take an ordinary gRPC program, because its nodes must read a clock"),
        ("flooding", {}, "send on LANs"),
        ("rmi", {"own_protocol": True}, "does not allow a protocol of one's own, because"),
        ("raft", {"missing_calls": ("Put",)}, "no function `put`"),
    ],
)
def test_a_lab_refuses_what_it_cannot_judge(name, changes, words):
    scenario = replace(trial(algorithm=name).scenario, **changes)
    with pytest.raises(InputError, match=words):
        find(name).setup(scenario, PROGRAM, Schedule(0))


def test_the_setup_says_what_a_program_may_leave_out():
    def setup(name):
        return find(name).setup(own(algorithm=name).scenario, PROGRAM, Schedule(0))

    assert setup("lcr").optional_calls == ("Elect",)
    assert find("lcr").problem.programs.optional_calls(trial(algorithm="lcr").scenario) == ()
    assert (setup("raft").calls_may_fail, setup("token-ring").calls_may_fail) == (True, False)
    assert setup("primary-backup").idle_messages == ()


def test_the_settle_time_is_generous_unless_the_scenario_sets_one():
    raft, usual = find("raft"), trial(algorithm="raft").scenario
    scenarios = usual, replace(usual, own_protocol=True), replace(usual, settle_s=7)
    assert [raft.settle_for(each) for each in scenarios] == [3, 20, 7]


def test_the_other_properties_are_listed_as_not_judged():
    judgement = simulate(own(algorithm="raft"), read_solution(find("raft").reference)).judgement
    assert judgement.kept == ["linearizability", "liveness"]
    assert len(judgement.not_judged) == 9
    assert set(judgement.not_judged.values()) == {"it needs the lab's own messages or reports"}


@pytest.mark.parametrize("name", OPEN_LABS)
def test_the_reference_passes(name):
    assert not search(name, read_solution(find(name).reference), 1)


@pytest.mark.soak
@pytest.mark.parametrize("name", OPEN_LABS)
def test_every_right_solution_passes(name):
    assert not search(name, read_solution(find(name).reference), 25)
    for each in right_solutions(name):
        assert not search(name, each.read(), 25), each


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("chord/does_nothing", "ring"),
        ("chord/one_heir", "durability"),
        ("two-phase-commit/does_nothing", "non-triviality"),
        ("two-phase-commit/counts_votes", "validity"),
    ],
)
def test_a_wrong_solution_fails(name, broken):
    wrong = mutant(name)
    (found,) = search(wrong.algorithm, wrong.read(), 25)
    assert broken in properties(found)


def test_a_commit_needs_work_that_reached_every_participant():
    def broken(*served):
        work = Work(transaction=1, can_commit=True).SerializeToString()
        events = [
            *(Invoke(0, node, node, "Execute", work) for node in (2, 3)),
            *(Serve(0, node, node) for node in served),
            Invoke(0, 1, 1, "Commit", Transaction(transaction=1).SerializeToString()),
            Return(0, 1, 1, "Commit", Outcome(committed=True).SerializeToString()),
        ]
        scenario = own(algorithm="two-phase-commit", nodes=3).scenario
        return [
            each.message for each in judge(find(scenario.algorithm), scenario, events).violations
        ]

    assert broken(2, 3) == []
    assert broken(2) == ["node 1 committed transaction 1, but no Work of it had reached node 3"]


STORE = """
    import asyncio
    from partita import Node
    from partita.v1.store.store_pb2 import Result

    class Solution(Node):
        '''One copy, with no sessions. A write is slow for the first seconds.'''

        def start(self):
            self.values, self.began = {}, self.now()

        def get(self, request):
            return Result(value=self.values.get(request.key, ""))

        async def put(self, request):
            self.values[request.key] = request.value
            if self.now() - self.began < SLOW_S:
                await asyncio.Event().wait()
            return Result()
"""


def slow_store(slow_s, sessions, **workload):
    changes = {"sessions": sessions, "missing_calls": ("Cas",)}
    made = own(changes, algorithm="raft", nodes=1, workload={"reads": 0.3, **workload})
    outcome = simulate(made, solution(STORE.replace("SLOW_S", str(slow_s))))
    return outcome, requests_of(History(made.scenario, outcome.events))


def test_without_sessions_a_write_is_never_sent_again():
    outcome, requests = slow_store(1, sessions=False)
    writes = [each for each in requests if each.rpc != "Get"]
    assert outcome.judgement.verdict == "pass"
    assert {(each.rpc, len(each.tries)) for each in writes} == {("Put", 1)}
    assert not writes[0].answers and writes[-1].answers


def test_without_sessions_some_write_must_still_be_answered():
    outcome, _ = slow_store(1000, sessions=False, clients=1, requests=1, reads=0)
    assert properties(outcome) == ["liveness"]


def test_clients_do_not_flood_a_node_whose_calls_wait():
    outcome, _ = slow_store(1000, sessions=True, timeout="5ms", reads=0)
    early = [each for each in of_kind(outcome, Invoke) if each.time < 5]
    assert len(early) == MOST_OPEN
    assert properties(outcome) == ["liveness"]


def test_a_liveness_failure_quotes_the_commonest_status():
    data = Request(key="x", session=1, sequence=1).SerializeToString()
    events = [Inject(0, Fault("heal"))]
    for call, status in enumerate(["UNAVAILABLE: busy", "UNKNOWN: KeyError", "UNKNOWN: KeyError"]):
        events += [Invoke(0, 1, call, "Get", data), Abort(0, 1, call, status)]
    scenario = own(algorithm="raft", nodes=3).scenario
    (violation,) = judge(find("raft"), scenario, [*events, End(30, True)]).violations
    assert violation.message.endswith("2 calls ended with UNKNOWN: KeyError")
