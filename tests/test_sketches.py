"""Later problems fit the core as it is, from a package of their own, on every backend."""

import pytest

from partita.engine.source import read_solution
from partita.model.trace import Report, Send
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.search.check import check
from tests.patches import replace_texts
from tests.support import BACKENDS, of_kind, partita, trial

pytestmark = pytest.mark.usefixtures("course")


def run(backend, algorithm, **scenario):
    reference = read_solution(find(algorithm).reference)
    outcome = run_trial(trial(algorithm=algorithm, **scenario), reference, backend)
    assert outcome.judgement.verdict == "pass", outcome.judgement
    return outcome


def reported(outcome, name):
    kind = find(outcome.trial.scenario.algorithm).contract.reports[name]
    return [(report.node, kind.FromString(report.data)) for report in of_kind(outcome, Report)]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_coordinator_that_crashes_after_logging_keeps_its_decision(backend):
    crash = {"after": {"node": 1, "writes": "commit"}, "crash": 1, "for": "100ms"}
    decided = reported(run(backend, "commit-sketch", nodes=3, faults=[crash]), "Decided")
    assert sorted(node for node, _ in decided) == [2, 3]
    assert decided[0][1] == decided[1][1]


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_send_reaches_a_whole_lan_and_no_further(backend):
    outcome = run(backend, "igmp-sketch", nodes=5)
    queries = [(send.lan, send.to) for send in of_kind(outcome, Send, type="Query")]
    assert queries == [("a", 2), ("a", 4), ("b", 3), ("b", 5)]
    assert {(node, m.lan, m.group) for node, m in reported(outcome, "Listening")} == {(1, "a", 7)}


@pytest.mark.parametrize(
    ("algorithm", "right", "wrong"),
    [
        (
            "commit-sketch",
            ' and "commit" not in self.disk:\n            self.decide',
            ":\n            self.decide",
        ),
    ],
)
@pytest.mark.soak
def test_the_general_search_tells_a_right_sketch_from_a_wrong_one(algorithm, right, wrong):
    spec = find(algorithm)
    good = read_solution(spec.reference)
    bad = replace_texts(good, {right: wrong})
    assert check(spec, good, runs=300).total.verdict == "pass"
    violation = check(spec, bad).total.stopped_at.judgement.violations[0]
    assert violation.property == spec.properties[0].name


def test_an_outside_algorithm_is_listed_and_gets_a_lab(tmp_path):
    assert "commit-sketch" in partita("list").stdout
    partita("new", "commit-sketch", "lab")
    assert (tmp_path / "lab/protos/course/protos/commit.proto").is_file()
    assert "Return the Vote." in (tmp_path / "lab/solution.py").read_text()
