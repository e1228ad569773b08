"""check, replay and run: the commands that end in a verdict."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from partita.cli.options import (
    AlgorithmName,
    Backend,
    BackendName,
    Impl,
    Json,
    Out,
    scenario_at,
    solution_at,
)
from partita.cli.output import FAILED, PASSED, STATUS, console, finish, progress
from partita.model.errors import resolve

_MAX_DEFAULT_JOBS = 8


def check(
    algorithm: AlgorithmName,
    path: Annotated[
        Path | None,
        typer.Argument(help="A .py file, or a folder with solution.py. Default: the reference."),
    ] = None,
    backend: Backend = BackendName.sim,
    seed: Annotated[int, typer.Option(min=0, help="Another seed tries other runs.")] = 0,
    runs: Annotated[
        int | None, typer.Option(min=1, max=100_000_000, help="How many runs, over all stages.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Simulator processes. Default: one a core.")
    ] = None,
    stage: Annotated[str | None, typer.Option(help="Run only this stage.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Search for a run in which a solution fails."""
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.search.check import check as search_for_failure
    from partita.search.worlds import stages_of

    spec = find(algorithm)
    solution = solution_at(path, spec)
    only_stage = stage and resolve(stage, [each.name for each in stages_of(spec)], "stage")
    run_folder.check_out(out)
    with progress() as (say, tick):
        search = search_for_failure(
            spec,
            solution,
            backend=backend,
            seed=seed,
            runs=runs,
            jobs=jobs or min(os.cpu_count() or 1, _MAX_DEFAULT_JOBS),
            only_stage=only_stage,
            progress=lambda name, done, total: tick(f"{name}: run {done:,} of {total:,}"),
            say=say,
        )
    stopped_at = search.total.stopped_at
    saved = run_folder.save(out, spec, stopped_at, solution, backend) if stopped_at else None
    data = results.check_data(spec, search, saved) | {"backend": backend, "seed": seed}
    text = results.check_text(spec, search, data, console().width, reference=path is None)
    finish(STATUS[search.total.verdict], as_json, data, text)


def run(
    scenario: Annotated[
        str, typer.Argument(help="A YAML file, or a name from `partita list --scenarios`.")
    ],
    impl: Impl = None,
    backend: Backend = BackendName.sim,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the scenario's.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Run one experiment and judge it."""
    from partita.model.choices import Dice
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.search.experiment import as_expected, insist_on_faults, run_trial
    from partita.search.trial import Trial

    plan = scenario_at(scenario)
    plan = plan if seed is None else replace(plan, seed=seed)
    spec = find(plan.algorithm)
    solution = solution_at(impl, spec)
    run_folder.check_out(out)
    with progress() as (say, _):
        outcome = insist_on_faults(run_trial(Trial(plan, Dice(plan.seed)), solution, backend, say))
    data = run_folder.save(out, spec, outcome, solution, backend)
    data["as_expected"] = as_expected(outcome)
    status = PASSED if data["as_expected"] else max(FAILED, STATUS[outcome.judgement.verdict])
    finish(status, as_json, data, results.run_text(spec, outcome, data, console().width))


def replay(
    counterexample: Annotated[Path, typer.Argument(help="The file that a failure saved.")],
    impl: Impl = None,
    backend: Backend = BackendName.sim,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Make a failing run again, or try it on a changed solution."""
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.report.counterexample import read_counterexample
    from partita.search.experiment import run_trial

    stored = read_counterexample(counterexample)
    spec = find(stored.trial.scenario.algorithm)
    solution = solution_at(impl, spec) if impl else stored.solution
    run_folder.check_out(out)
    with progress() as (say, _):
        outcome = run_trial(stored.trial, solution, backend, say)
    data = run_folder.save(out, spec, outcome, solution, backend)
    text = results.run_text(spec, outcome, data, console().width)
    finish(STATUS[outcome.judgement.verdict], as_json, data, text)
