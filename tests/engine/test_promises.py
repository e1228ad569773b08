"""Which properties judge a run: by its parameters, and by what its scenario expects to fall."""

from dataclasses import replace

import pytest

from partita import problems
from partita.engine.judge import judge
from partita.engine.properties import Finding, Property
from partita.engine.spec_parts import Search
from partita.model.trace import End, Invoke, Return
from partita.report import record, results, summary
from partita.report.page.html import page_bytes
from partita.runner.trial import Outcome
from tests.support import handout_of, trial

CENTRAL = problems.find("central-mutex")
FAIR = Property("fair", "All are served.", lambda history: None)
FAST = Property("fast", "Nobody waits.", lambda history: Finding("somebody waited"))
BOLD = Property("bold", "Nobody asks.", lambda history: Finding("somebody asked"))
ALGORITHM = replace(
    CENTRAL,
    problem=replace(CENTRAL.problem, properties=(BOLD,)),
    properties=(
        FAIR.only_if("`policy` is `arrival`", lambda params: params["policy"] == "arrival"),
        FAST.only_if("`policy` is `priority`", lambda params: params["policy"] == "priority"),
    ),
)
EVENTS = [Invoke(0, 1, 1, "Acquire", b""), Return(0, 1, 1, "Acquire", b""), End(1, settled=True)]


@pytest.fixture(autouse=True)
def _the_only_algorithm(monkeypatch):
    monkeypatch.setattr("tests.support.find", lambda name: ALGORITHM)
    monkeypatch.setattr(record, "find", lambda name: ALGORITHM)


def outcome_of(policy, violates=None):
    expect = {"violates": violates} if violates else "pass"
    made = trial(algorithm="central-mutex", params={"policy": policy}, expect=expect)
    return Outcome(made, EVENTS, {}, judge(ALGORITHM, made.scenario, EVENTS))


def texts_of(outcome):
    """What `run` prints, and its page."""
    result = summary.verdict_data(outcome.judgement)
    data = {"backend": "sim", "outside_model": [], "folder": "", "report": ""}
    page = page_bytes(record.Record(outcome.trial.scenario, EVENTS, result), live=False)
    return "\n".join(map(str, results.run_text(ALGORITHM, outcome, data, 100))), page.decode()


@pytest.mark.parametrize(
    ("policy", "violates", "broken"),
    [
        ("arrival", None, []),
        ("priority", None, ["fast"]),
        ("priority", "fast", ["fast"]),
        ("arrival", "fast", ["fast"]),
        ("arrival", "bold", ["bold"]),
        ("priority", "bold", ["fast", "bold"]),
    ],
)
def test_a_run_is_judged_by_what_is_promised_and_what_is_expected(policy, violates, broken):
    assert [each.property for each in outcome_of(policy, violates).judgement.violations] == broken


def test_the_summary_and_the_page_name_only_what_judged_the_run():
    for text in texts_of(outcome_of("arrival")):
        assert "kept fair" in text and "fair, fast" not in text and "Nobody waits" not in text
    for text in texts_of(outcome_of("arrival", "bold")):
        assert "does not promise" in text


def test_a_search_keeps_what_any_of_its_parameters_promise():
    assert {each.name for each in ALGORITHM.promises()} == {"fair"}
    both = replace(ALGORITHM, search=Search(params=[{}, {"policy": "priority"}]))
    assert [each.name for each in both.promises()] == ["fair", "fast"]


def test_the_handout_gives_each_condition():
    assert "| `fast` | Nobody waits. Only if `policy` is `priority`. |" in handout_of(ALGORITHM)
