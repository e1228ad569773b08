"""What a workload can wait for and know, shown with a script of a logical clock."""

import pytest

from partita.engine.source import read_solution
from partita.model.trace import End, Invoke, Report, Send
from partita.problems import find
from partita.runner.experiment import run_trial
from tests.known_solutions import mutant
from tests.support import of_kind, properties, trial

SCRIPT = [
    {"node": 1, "event": "a", "to": 2},
    {"node": 1, "event": "b", "to": 2},
    {"node": 2, "event": "c", "receives": "a"},
    {"node": 2, "event": "d", "receives": "b"},
    {"node": 3, "event": "e"},
]


def run(path=None, **scenario):
    solution = read_solution(path or find("lamport-clock").reference)
    return run_trial(trial(algorithm="lamport-clock", **scenario), solution, "sim")


def test_a_workload_waits_for_reports_that_come_late_and_together():
    cut = {"at": "0s", "cut": [1, 2], "for": "10m"}
    outcome = run(workload={"script": [SCRIPT[0] | {"at": "1s"}, *SCRIPT[1:]]}, faults=[cut])
    assert outcome.judgement.verdict == "pass"
    assert of_kind(outcome, Invoke)[-1].time >= of_kind(outcome, Report, node=2)[-1].time >= 600


def test_a_run_ends_although_its_workload_waits_in_vain():
    outcome = run(mutant("lamport-clock/silent_receipt").save(), workload={"script": SCRIPT})
    assert properties(outcome) == ["liveness"]
    # The handout allows 25 s for a Post, and 25 s more for its Note.
    assert of_kind(outcome, End)[0].time == pytest.approx(50.5, abs=1)


def test_a_workload_knows_the_links():
    outcome = run(nodes=3, topology="line", workload={"events": 20, "posts": 1})
    links = {(send.node, send.to) for send in of_kind(outcome, Send)}
    assert links == {(1, 2), (2, 1), (2, 3), (3, 2)}
