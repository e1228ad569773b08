"""Each property ends as kept, broken or not judged, and a fault that touched nothing is no pass."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from partita.engine.history import History
from partita.engine.judge import judge_history
from partita.engine.properties import Finding, NotJudged, Property
from partita.engine.source import read_solution
from partita.model.trace import Blame, End, Failure, Invoke, Return, Trouble
from partita.problems import find
from partita.report import searches
from partita.runner.experiment import insist_on_faults
from partita.search.result import SearchResult
from partita.search.tally import Tally
from tests.simulator import simulate
from tests.support import partita, trial
from tests.tampering import run

CALL = [Invoke(0, 1, 1, "Acquire", b""), Return(0, 1, 1, "Acquire", b"")]
HOLDS = Property("holds", "", lambda history: None)
FALLS = Property("falls", "", lambda history: Finding("it fell"))
UNTESTED = Property("untested", "", lambda history: NotJudged("nobody asked"))


def judged(properties, *last, from_boot=True):
    algorithm = replace(find("central-mutex"), properties=tuple(properties))
    scenario = trial(algorithm="central-mutex").scenario
    events = [*CALL, *(last or [End(1, settled=True)])]
    return judge_history(algorithm, History(scenario, events, from_boot=from_boot))


def test_each_property_has_one_of_three_statuses():
    judgement = judged([HOLDS, FALLS, UNTESTED])
    assert judgement.statuses == {"holds": "kept", "falls": "broken", "untested": "not-judged"}
    assert judgement.not_judged == {"untested": "nobody asked"}


def test_a_property_whose_need_is_not_met_cannot_fall():
    judgement = judged([HOLDS, FALLS.needing(lambda history: "it rained")])
    assert (judgement.verdict, judgement.not_judged) == ("pass", {"falls": "it rained"})


def test_a_run_that_judges_nothing_is_no_pass():
    assert judged([UNTESTED]).verdict == "inconclusive"


@pytest.mark.parametrize(
    "ending", [Trouble(1, "the hub died"), Failure(1, 1, Blame("exception", "KeyError"))]
)
def test_a_run_that_is_cut_short_keeps_nothing(ending):
    judgement = judged([HOLDS], ending)
    assert not judgement.kept and list(judgement.not_judged) == ["holds"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "broken"),
        ({"from_boot": True}, "not-judged"),
        ({"at_end": True}, "not-judged"),
        ({"at_end": True, "from_boot": False}, "broken"),
    ],
)
def test_a_load_judges_what_needs_no_run_from_boot(options, status):
    assert judged([replace(FALLS, **options)], from_boot=False).statuses["falls"] == status


def test_a_search_keeps_what_any_run_judged():
    def tally(**properties):
        return Tally(runs=1, properties=properties)

    total = Tally()
    for each in (tally(a="early", b="never"), tally(a=None, b="no"), tally(a="late", b="no")):
        total.add(each)
    assert total.properties == {"a": None, "b": "never"}


@pytest.mark.parametrize(
    ("faults", "verdict"), [([], "not-judged"), ([{"at": 1, "crash": 5}], "pass")]
)
def test_a_stage_of_faults_earns_its_tick_only_if_one_struck(faults, verdict):
    tally = Tally.of(run("bully", faults=faults))
    search = SearchResult({"crashes": tally}, {"crashes": 1}, tally)
    (stage,) = searches.of_stages(find("bully"), search, "sim").details["stages"]
    assert stage["verdict"] == verdict


BRIEF = {"algorithm": "central-mutex", "nodes": 3, "workload": {"entries": 1}}


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ({"at": "5s", "partition": [[1], [2, 3]], "for": "1s"}, "met no message"),
        ({"at": 0, "cut": "2-3"}, "met no message"),
        ({"at": 0, "delay": "1s", "link": [2, 3]}, "met no message"),
        ({"at": "5s", "loss": 0.5}, "met no message"),
        ({"at": "5s", "duplicate": 0.5}, "met no message"),
        ({"at": "5s", "byzantine": 2}, "met no message"),
        ({"at": "5s", "crash": 2}, "after the last message"),
        ({"at": "5s", "crash": 2, "for": "1s"}, "after the last message"),
        ({"at": "5s", "pause": 2, "for": "1s"}, "after the last message"),
        ({"at": "5s", "clock": {"node": 2, "offset": "1s"}}, "after the last message"),
    ],
)
def test_a_fault_that_touched_nothing_is_no_evidence(fault, why):
    judgement = insist_on_faults(run(**BRIEF, faults=[fault])).judgement
    assert judgement.verdict == "inconclusive" and why in judgement.reason
    assert not judgement.kept


@pytest.mark.parametrize(
    "fault",
    [
        {"at": 0, "partition": [[1], [2, 3]], "for": "1s"},
        {"at": 0, "pause": 1, "for": "1s"},
        {"at": "5s", "loss": 0},
        {"at": "5s", "heal": "all"},
    ],
)
def test_a_fault_that_bit_or_only_ends_others_leaves_the_pass(fault):
    assert insist_on_faults(run(**BRIEF, faults=[fault])).judgement.verdict == "pass"


def test_a_lock_that_nobody_competed_for_was_not_tested():
    made = trial(algorithm="ricart-agrawala", nodes=1)
    outcome = simulate(made, read_solution(find("ricart-agrawala").reference))
    assert outcome.judgement.statuses["mutual-exclusion"] == "not-judged"


def test_the_terminal_the_result_and_the_report_agree():
    Path("calm.yaml").write_text("algorithm: raft\nnodes: 3\nduration: 2s", encoding="utf-8")
    said = partita("run", "calm.yaml", "--out", "out").stdout
    result = json.loads(Path("out/result.json").read_bytes())
    assert result["properties"]["stability"] == "kept"
    assert result["properties"]["quorum"] == "not-judged"
    assert result["not_judged"]["quorum"] == "there was no partition"
    for text in (said, Path("out/report.html").read_text(encoding="utf-8")):
        headline = next(line for line in text.splitlines() if "✓ pass" in line)
        assert "stability" in headline and "quorum" not in headline
        assert "(there was no partition)" in text
