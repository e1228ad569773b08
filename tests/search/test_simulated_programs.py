"""The search of ordinary programs in the simulator: what it finds, what it spares, how it tells."""

import os
import re
from pathlib import Path

import pytest
from rich.console import Console

from partita.model.trace import Remark, Report
from partita.report.summary import evidence
from partita.runner.experiment import run_trial
from partita.search.check import check
from tests.programs.cases import BLOCKING, BULLY, RICART
from tests.programs.simulated_cases import RIGHT, WRONG, load
from tests.support import DEEP, of_kind, partita, partita_json, trial


def search(case, **options):
    algorithm, solution = load(case, Path("lab").absolute())
    return check(algorithm, solution, own_protocol=case.own_protocol, **options).total


def output(*arguments):
    """Of a check that fails, with no line wrapped."""
    environment = {**os.environ, "COLUMNS": "250"}
    return partita("check", *arguments, "--jobs", 1, status=1, env=environment).stdout


def broken(total):
    assert total.verdict == "fail"
    return total.stopped_at.judgement.violations[0].property


@pytest.mark.parametrize(
    ("name", "stage", "properties"),
    [
        ("missing-lock", "reordered", {"liveness", "mutual-exclusion"}),
        ("store-missing-lock", "reordered", {"linearizability"}),
        ("wakes-one-waiter", "calm", {"liveness"}),
        ("deadline-is-a-grant", "stalled", {"mutual-exclusion"}),
        ("file-rewritten-in-place", "restarts", {"exit"}),
    ],
)
def test_a_stage_finds_the_mistake_that_it_is_for(name, stage, properties):
    assert broken(search(WRONG[name], only_stage=stage)) in properties


@pytest.mark.parametrize("seed", range(3))
def test_a_store_soon_loses_what_all_its_nodes_rewrite_in_place(seed):
    case = WRONG["store-rewritten-in-place"]
    assert search(case, only_stage="restarts", seed=seed, runs=100).verdict == "fail"


def test_a_right_program_gets_the_same_runs_with_any_number_of_jobs():
    one, two = (search(BULLY, runs=120, jobs=jobs) for jobs in (1, 2))
    assert one.verdict == "pass"
    assert (one.runs, one.steps, one.messages) == (120, two.steps, two.messages)


def test_a_short_deadline_is_no_flaw_where_no_call_may_fail():
    grace_cut_short = RICART.but(("wait_for_ready=True", "timeout=0.05"))
    assert search(grace_cut_short, only_stage="reordered", runs=40).verdict == "pass"


def test_timers_that_fire_while_threads_are_held_up_are_no_flaw():
    assert search(RIGHT["commit-reference"], only_stage="reordered", runs=120).verdict == "pass"


def test_a_program_that_asks_again_all_through_a_stall_keeps_near_its_budget():
    total = search(RIGHT["commit-reference"], only_stage="stalled")
    assert (total.verdict, total.steps < 500_000) == ("pass", True)


def test_a_long_timeout_is_a_flaw_only_if_it_breaks_safety():
    gives_up = BLOCKING.but(("wait_for_ready=True", "timeout=60"))
    assert search(gives_up, only_stage="stalled", runs=30).verdict == "pass"
    goes_in = BLOCKING.but(*gives_up.edits, ("call.result()", "call.exception()"))
    assert broken(search(goes_in, only_stage="stalled")) == "mutual-exclusion"


def test_ids_may_be_counted_from_one_but_not_ordered_as_text():
    by_count = BULLY.but(("in PEERS if node > ME", "in range(ME + 1, len(PEERS) + 2)"))
    assert search(by_count, only_stage="calm", runs=12).verdict == "pass"
    as_text = BULLY.but(("node > ME", "str(node) > str(ME)"), ("node < ME", "str(node) < str(ME)"))
    assert broken(search(as_text, only_stage="calm")) == "agreement"


def test_a_race_shows_where_a_thread_was_held_up_and_replays_exactly():
    arguments = WRONG["gap-between-two-locks"].check_arguments(Path("lab"))
    said = output(*arguments, "--stage", "reordered", "--out", "found")
    lines = Path("lab/server.py").read_text(encoding="utf-8").splitlines()
    second_lock = lines.index("            if defers:")
    assert "2 nodes" in said
    assert f"OnRequest's handler is held up at server.py:{second_lock} " in said
    assert "OnRequest's handler goes on" in said
    assert f"server.py:{second_lock}: with self.changed:" in said
    partita("replay", "found", "--out", "again", status=1)
    assert Path("again/trace.jsonl").read_bytes() == Path("found/trace.jsonl").read_bytes()
    mended = partita_json("replay", "found", "--impl", RICART.write(Path("right")))
    assert (mended["backend"], mended["reproduced"]) == ("sim", False)


def test_a_deadlock_names_each_thread_and_a_replay_stops_at_a_breakpoint():
    case = WRONG["call-under-a-lock"]
    case = case.but(*case.edits, ("self.highest += 1", "self.highest += 1; breakpoint()"))
    arguments = case.check_arguments(Path("lab"))
    said = output(*arguments, "--out", "found")
    assert "serving Ask from node 2, waits for the lock self.changed, which" in said
    assert "serving Acquire, waits for the reply to its call of Ask on node 1" in said
    assert "MainThread" not in said
    debugged = partita("replay", "found", input="p self.highest + 41\nq\n", status=1).stderr
    assert "(node 1 at 0.000s) 42" in debugged


def evidence_of(name, **scenario):
    """What the terminal shows of one run of that wrong program."""
    case = WRONG[name]
    algorithm, solution = load(case, Path("lab").absolute())
    asked = trial(algorithm=case.algorithm, own_protocol=True, program={}, **scenario)
    outcome, console = run_trial(asked, solution, "sim"), Console(width=250, record=True)
    console.print(*evidence(algorithm, outcome, console.width))
    return console.export_text()


def test_a_full_pool_comes_first_and_alike_waits_are_one_line():
    waits = evidence_of("exhausted-pool", nodes=5, workload={"think": 0}).split("at the end:")[1]
    assert "all 4 threads of ThreadPoolExecutor-0, made at server.py:" in waits.splitlines()[1]
    assert "3 handlers, serving Ask from nodes " in waits


def test_a_waiter_hears_of_the_notify_that_passed_it_over():
    assert "(the last notify, at server.py:39, left " in evidence_of("wakes-one-waiter", nodes=4)


def test_a_crash_says_which_file_operation_it_followed():
    crash = {"after": {"node": 2, "writes": "state.json"}, "crash": 2, "for": "1s"}
    said = evidence_of("file-rewritten-in-place", nodes=2, faults=[crash])
    assert "had just opened, and thereby emptied, state.json" in said
    assert "starts again" in said


def test_a_crash_says_what_was_not_flushed():
    solution = load(WRONG["journal-not-flushed"], Path("lab").absolute())[1]
    crash = {"after": {"node": 2, "sends": "Append reply"}, "crash": 2, "for": "1s"}
    asked = trial(algorithm="raft", own_protocol=True, program={}, nodes=3, faults=[crash])
    (remark,) = of_kind(run_trial(asked, solution, "sim"), Remark)
    assert re.fullmatch(r"loses \d+ unflushed bytes of journal", remark.text)


def test_a_delivered_message_is_handled_though_its_cancellation_was_quicker():
    solution = load(RIGHT["commit-reference"], Path("lab").absolute())[1]
    faults = [
        {"at": 0, "delay": "300ms", "link": [1, 2]},
        {"after": {"node": 1, "sends": "Prepare"}, "heal": "all"},
        {"after": {"node": 1, "sends": "Prepare"}, "crash": 1, "for": "1s"},
    ]
    asked = trial(algorithm="two-phase-commit", program={}, nodes=2, faults=faults)
    outcome = run_trial(asked, solution, "sim")
    assert of_kind(outcome, Report, type="Decided")[0].time < 1
    assert outcome.judgement.verdict == "pass"


@pytest.mark.soak
def test_real_processes_follow_a_simulated_counterexample():
    arguments = WRONG["no-tie-break"].check_arguments(Path("lab"))
    partita("check", *arguments, "--out", "found", status=1)
    again = partita_json("replay", "found", "--backend", "process", status=1)
    assert (again["backend"], again["reproduced"]) == ("process", True)


@pytest.mark.soak
@pytest.mark.parametrize("name", RIGHT)
def test_a_right_program_passes(name):
    total = search(RIGHT[name], runs=10_000 if DEEP else None, jobs=2)
    assert total.verdict == "pass", total.stopped_at.judgement


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(10 if DEEP else 1))
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_program_fails(name, seed):
    assert search(WRONG[name], seed=seed, jobs=2).verdict == "fail"
