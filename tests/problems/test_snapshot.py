"""The snapshot's checkers on traces written by hand, and its reference on real runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.engine.figures import Cut
from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.source import read_solution
from partita.model.faults import Fault
from partita.model.trace import Deliver, End, Inject, Invoke, Report, Return, Send
from partita.problems import find
from partita.problems.snapshot.bank_log import bank_logs, money_in
from partita.runner.experiment import run_trial
from partita.search.replay import replay
from partita.v1.snapshot import snapshot_pb2 as pb
from partita.v1.snapshot.chandy_lamport_pb2 import Marker
from tests.known_solutions import mutant
from tests.simulator import simulate
from tests.support import of_kind, partita, partita_json, properties, trial

ALGORITHM = find("chandy-lamport")
TWO = trial(algorithm="chandy-lamport", nodes=2).scenario
NAME, TEN = {"initiator": 1, "number": 1}, pb.Money(id=7, amount=10)


def report(node, message):
    return Report(0, node, message.DESCRIPTOR.name, message.SerializeToString())


def send(node, number, message):
    return Send(0, node, 3 - node, number, message.DESCRIPTOR.name, message.SerializeToString())


def returns(*pieces):
    state = pb.GlobalState(
        pieces=[pb.Piece(**NAME, node=n, balance=b, in_flight=money) for n, b, *money in pieces]
    )
    return [Return(0, 1, 1, "TakeSnapshot", state.SerializeToString())]


STEPS = {
    "call": [Invoke(0, 1, 1, "TakeSnapshot", b"")],
    "record1": [report(1, pb.Recorded(**NAME)), send(1, 1, Marker(**NAME))],
    "pay": [
        Invoke(0, 2, 2, "Transfer", pb.TransferRequest(id=7, to=1, amount=10).SerializeToString()),
        report(2, pb.Sent(id=7)),
        send(2, 2, TEN),
        Return(0, 2, 2, "Transfer", b""),
    ],
    "record2": [Deliver(0, 2, 1), report(2, pb.Recorded(**NAME)), send(2, 3, Marker(**NAME))],
    "arrive": [Deliver(0, 1, 2)],
    "credit": [report(1, pb.Received(id=7))],
}
EXAMPLE = "call record1 pay record2 arrive credit"
RIGHT = [(1, 100, TEN), (2, 90)]


def events_of(steps, pieces):
    events = [event for step in steps.split() for event in STEPS[step]]
    return [*events, *returns(*pieces), End(9, settled=True, idle=True)]


@pytest.mark.parametrize(
    ("steps", "pieces"),
    [
        (EXAMPLE, RIGHT),
        # Delivered before the cut, but taken from the node's own queue after it.
        ("call pay arrive record1 credit record2", RIGHT),
        ("call pay arrive credit record1 record2", [(1, 110), (2, 90)]),
        ("call record1 record2 pay arrive credit", [(1, 100), (2, 100)]),
    ],
)
def test_the_cut_is_where_the_nodes_report_it(steps, pieces):
    assert judge(ALGORITHM, TWO, events_of(steps, pieces)).verdict == "pass"


@pytest.mark.parametrize(
    ("steps", "pieces", "property", "words"),
    [
        (EXAMPLE, [(1, 110), (2, 90)], "channel-state", "misses transfer 7"),
        (EXAMPLE, [(1, 90, TEN, TEN), (2, 90)], "channel-state", "as in flight twice"),
        (EXAMPLE, [(1, 100), (2, 90, TEN)], "channel-state", "which nobody sent to it"),
        (EXAMPLE, [(1, 95, TEN), (2, 95)], "conservation", "balance of 95, but it had 100"),
        (EXAMPLE, [(1, 100, TEN)], "completeness", "no piece of node 2"),
        (EXAMPLE, [*RIGHT, (2, 0)], "completeness", "2 pieces of node 2"),
        ("call record1 pay arrive credit", RIGHT, "completeness", "2 had not reported Recorded"),
        ("record1 call pay record2 arrive credit", RIGHT, "integrity", "no call asked for"),
        ("call record1 pay record2 credit arrive", RIGHT, "integrity", "no such Money came"),
        (f"{EXAMPLE} credit", RIGHT, "integrity", "Received twice"),
        (f"{EXAMPLE} record2", RIGHT, "integrity", "recorded twice"),
        ("call record1 pay record2 arrive", RIGHT, "transfers-never-stop", "never reported Rec"),
        ("call record2 pay arrive credit record1", [(1, 110), (2, 100)], "consistent-cut", "twice"),
    ],
)
def test_a_wrong_snapshot_is_explained(steps, pieces, property, words):
    first = judge(ALGORITHM, TWO, events_of(steps, pieces)).violations[0]
    assert first.property == property and words in first.message


def test_an_old_snapshot_does_not_answer_a_new_call():
    *events, end = events_of(EXAMPLE, RIGHT)
    again = [Invoke(0, 1, 3, "TakeSnapshot", b""), Return(0, 1, 3, "TakeSnapshot", events[-1].data)]
    (violation,) = judge(ALGORITHM, TWO, [*events, *again, end]).violations
    assert "had recorded before the call" in violation.message


def test_the_figure_has_the_cut_and_the_money_that_crosses_it():
    figures = ALGORITHM.illustrate(History(TWO, events_of(EXAMPLE, RIGHT)))
    cuts = [figure for figure in figures if isinstance(figure, Cut)]
    assert cuts == [Cut("snapshot 1 of node 1", {1: 1, 2: 8}, (2,))]


ANY_STEP = st.sampled_from(
    [
        *(event for step in STEPS.values() for event in step),
        *returns(*RIGHT),
        *returns(),
        *returns((3, 0), *RIGHT),
        *(Inject(0, Fault(kind, node)) for kind in ("crash", "restart") for node in (1, 2)),
        Invoke(0, 1, 4, "Restore", b"\xff"),
        send(1, 4, pb.Piece(**NAME, node=5)),
        report(9, pb.Recorded(**NAME)),
    ]
)


@given(st.lists(st.tuples(st.integers(0, 14), st.none() | ANY_STEP), max_size=8))
def test_no_garbled_run_crashes_a_checker_or_a_figure(edits):
    events = events_of(EXAMPLE, RIGHT)[:-1]
    for at, event in edits:
        events[at : at + (event is None)] = [event] if event else []
    history = History(TWO, [*events, End(9, settled=True)])
    ALGORITHM.illustrate(history), ALGORITHM.measure(history)
    assert all(0 <= at < len(events) for v in ALGORITHM.violations(history) for at in v.events)


def run(backend="sim", **scenario):
    reference = read_solution(ALGORITHM.reference)
    plan = trial(algorithm="chandy-lamport", **scenario)
    outcome = simulate(plan, reference) if backend == "sim" else run_trial(plan, reference, backend)
    assert (outcome.judgement.verdict, properties(outcome)) == ("pass", [])
    return outcome


def test_each_snapshot_sends_one_marker_on_each_directed_link():
    outcome = run(nodes=3, topology="1-2, 2->3, 3->1", workload={"snapshots": 3})
    markers = sorted((each.node, each.to) for each in of_kind(outcome, Send, type="Marker"))
    assert markers == sorted(3 * [(1, 2), (2, 1), (2, 3), (3, 1)])
    assert ALGORITHM.formula.total(outcome.trial.scenario) == 4


def test_money_moves_while_a_held_link_keeps_every_snapshot_waiting():
    outcome = run(nodes=3, workload={"held_link": True})
    assert [each.rpc for each in of_kind(outcome, Return)] == ["Transfer"] * 24


@pytest.mark.parametrize(
    "backend",
    ["sim", "process", pytest.param("compose", marks=[pytest.mark.docker, pytest.mark.soak])],
)
def test_the_whole_cluster_restarts_from_a_snapshot_with_all_its_money(backend):
    workload = {"snapshots": 1, "restore": True}
    outcome = run(backend, nodes=3, network={"delay": "20ms"}, workload=workload)
    kinds = [event.fault.kind for event in of_kind(outcome, Inject)]
    assert kinds == ["crash"] * 3 + ["restart"] * 3
    before, after = bank_logs(History(outcome.trial.scenario, outcome.events))
    assert [call.request.piece for call in after.restores.values()] == sorted(
        before.results[0].response.pieces, key=lambda piece: piece.node
    )
    assert sum(map(money_in, after.results[0].response.pieces)) == 300


def test_real_nodes_follow_a_run_in_which_two_clients_call_one_node():
    wrong = mutant("chandy-lamport/listens_to_the_end").read()
    busy = trial(algorithm="chandy-lamport", nodes=3, workload={"repeats": 1})
    found = simulate(busy, wrong)
    again = replay(found.replay, found.events, len(found.events), wrong, "process")
    assert again.departure == ""
    assert properties(again) == properties(found) == ["channel-state", "conservation"]


@pytest.mark.usefixtures("cluster_name")
def test_load_on_a_standing_bank_allows_for_earlier_transfers():
    partita("up", "chandy-lamport", "--nodes", 3, "--topology", "line", "--backend", "process")
    partita("call", 1, "Transfer", '{"id": 1000000, "to": 2, "amount": 30}')
    # Its snapshot shows that the money has left node 1, and its markers push it to node 2.
    pieces = partita_json("call", 1, "TakeSnapshot")["pieces"]
    assert {piece["node"]: piece["balance"] for piece in pieces} == {1: 70, 2: 130, 3: 100}
    assert partita_json("load", "--duration", "300ms")["violations"] == []
