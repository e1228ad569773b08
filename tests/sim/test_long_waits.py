from dataclasses import replace

from partita.engine.source import read_solution
from partita.problems import find
from tests.simulator import shared_worker
from tests.support import trial
from tests.worker_jobs import one_run_step_by_step


def test_a_long_wait_can_be_looked_for_at_any_step():
    pause = {"after": {"node": 1, "sends": "Decision"}, "pause": 1, "for": "200s"}
    run = trial(algorithm="two-phase-commit", nodes=3, workload={"transactions": 1}, faults=[pause])
    run = replace(run, schedule=replace(run.schedule, late_timers=True))
    reference = read_solution(find("two-phase-commit").reference)
    (outcome,) = shared_worker().stream(one_run_step_by_step, run, reference)
    assert outcome.judgement.verdict == "pass"
    assert outcome.events[-1].time > 200
