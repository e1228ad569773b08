"""The `check` and `run` commands."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from partita.cli import systems
from partita.cli.options import (
    AlgorithmOrAssignment,
    BackendName,
    FittingBackend,
    Impl,
    Json,
    Out,
    OwnProtocol,
    PlainGrpc,
    ProgramFile,
    SchedulerAddress,
    Settle,
    file_option,
    is_assignment,
    jobs_option,
    pool_factory_for,
    usual_jobs,
)
from partita.cli.output import FAILED, PASSED, STATUS, console, finish, notice, progress
from partita.model.errors import InputError, resolve


def check(
    algorithm: AlgorithmOrAssignment,
    path: Annotated[
        Path | None,
        typer.Argument(
            help="A .py file, or a folder with solution.py, partita.yaml or a Dockerfile. "
            "Default: the reference, or for an assignment, this folder."
        ),
    ] = None,
    backend: FittingBackend = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed tries other runs.")] = 0,
    runs: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100_000_000,
            help="How many runs in all, or with --exhaustive for each scenario.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        jobs_option(
            "Simulator processes, or a program's clusters side by side. "
            "Default: what the machine has room for."
        ),
    ] = None,
    scheduler: SchedulerAddress = None,
    stage: Annotated[str | None, typer.Option(help="Run only this stage.")] = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Visit every order on small clusters instead.")
    ] = False,
    nodes: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=5,
            help="The most nodes for --exhaustive. Default: 3, or the fewest that will do.",
        ),
    ] = None,
    own_protocol: OwnProtocol = False,
    settle: Settle = None,
    program: ProgramFile = None,
    plain_grpc: PlainGrpc = False,
    junit: Annotated[Path | None, file_option("Also write the result as JUnit XML.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Search for a run in which a solution fails, then shrink it and explain it.

    With an assignment, it previews the public score of all its parts.
    """
    if is_assignment(algorithm):
        of_programs = own_protocol, settle, program
        if any((backend, seed, runs, stage, exhaustive, nodes, plain_grpc, *of_programs)):
            raise InputError("an assignment sets its own search. To change it, name an algorithm.")
        if scheduler:
            raise InputError("a preview runs on this machine. With --scheduler, name an algorithm.")
        from partita.cli.preview import preview

        preview(Path(algorithm), path or Path(), jobs or usual_jobs(), out, junit, as_json)

    from partita.cli.inputs import settle_seconds, solution_at
    from partita.engine.backend import Backends
    from partita.engine.program_source import read_keys
    from partita.problems import find_or_load
    from partita.report import run_folder, searches
    from partita.runner.fallback import with_fallback
    from partita.search import exhaustive as every_order
    from partita.search.check import check as search_by_stages
    from partita.search.explain import explain
    from partita.search.result import Explanation, SearchResult
    from partita.search.stages import stages_of

    spec = find_or_load(algorithm)
    settle_s, keys = settle_seconds(settle), read_keys(program, spec) if program else None
    solution = solution_at(path, spec, keys, own_protocol=own_protocol)
    backends = Backends.choose(backend, solution)
    if (own_protocol or settle) and not solution.program:
        option = "--own-protocol" if own_protocol else "--settle"
        named = path or "the reference"
        raise InputError(
            f"{option} is for an ordinary program, and {named} is none. "
            "Give a folder with a partita.yaml (docs/programs.md)."
        )
    if plain_grpc and not (solution.plain or solution.program):
        _refuse_node(spec.name, solution.main, junit, as_json)
    if stage is not None:
        stage = resolve(stage, [each.name for each in stages_of(spec)], "stage")
    if exhaustive and solution.program:
        raise InputError(
            "--exhaustive takes a node's steps to be whole, but a program's threads overlap. "
            "Leave it out: the usual search switches threads too."
        )
    if exhaustive and (stage or backends.first != BackendName.sim or solution.plain):
        raise InputError("--exhaustive runs in the simulator, and has no stages.")
    if nodes and not exhaustive:
        raise InputError("--nodes goes with --exhaustive. A search varies the size by itself.")
    if scheduler and backends.first != BackendName.sim:
        raise InputError("a check on real nodes has one cluster, so --scheduler cannot spread it.")
    run_folder.check_out(out)
    asked_jobs, shown, where = jobs, None, backends.first
    with (
        pool_factory_for(scheduler, jobs, usual_jobs()) as (make_pool, jobs),
        progress() as (say, tick),
    ):
        if exhaustive:
            limit = runs or every_order.DEFAULT_RUNS
            covered = every_order.exhaust(spec, solution, nodes, limit, jobs, tick, make_pool)
            result = searches.of_coverage(spec, covered, limit)
        else:

            def search_on(backend: str) -> SearchResult:
                return search_by_stages(
                    spec,
                    solution,
                    backend=backend,
                    seed=seed,
                    runs=runs,
                    make_pool=make_pool,
                    only_stage=stage,
                    progress=lambda name, done, total: tick(f"{name}: run {done:,} of {total:,}"),
                    say=say,
                    jobs=asked_jobs if solution.program and backend != "sim" else jobs,
                    own_protocol=own_protocol,
                    settle_s=settle_s,
                    found=notice,
                )

            search, where = with_fallback(
                search_on, lambda each: each.total.stopped_at, backends, notice
            )
            result = searches.of_stages(spec, search, where, program=bool(solution.program))
            stage, shown = list(search.stages)[-1], search.shown
        if (found := result.total.stopped_at) and not shown:
            shown = Explanation(found, found)
            if found.judgement.verdict == "fail":
                shown = explain(found, stage, solution, tick, where)
    saved = run_folder.save(out, spec, shown.smallest, solution, where) if shown else {}
    data = searches.data(spec, result, shown, saved)
    data.update(backend=where, seed=seed)
    _write_junit(junit, data, searches.picture(spec, shown) if junit and shown else "")
    text = searches.text(spec, result, shown, data, console().width)
    finish(STATUS[data["verdict"]], as_json, data, text)


def _refuse_node(algorithm: str, file: str, junit: Path | None, as_json: bool) -> NoReturn:
    from partita.model.verdict import Judgement, Violation
    from partita.report import summary

    message = (
        f"{file} uses Node, but this lab asks for plain gRPC. "
        f"Start from `partita new {algorithm} --language python-grpc`"
    )
    judgement = Judgement("fail", (Violation("load-error", message),))
    data = {"algorithm": algorithm, **summary.verdict_data(judgement), "runs": 0}
    _write_junit(junit, data, "")
    finish(FAILED, as_json, data, summary.headline(judgement))


def _write_junit(path: Path | None, data: dict[str, Any], picture: str) -> None:
    if path:
        from partita.report.junit import Case, write_junit

        found = (f"{each['property']}: {each['message']}" for each in data["violations"])
        message = next(found, data["reason"] or "")
        cases = [Case(s["name"], s["verdict"], message, picture) for s in data.get("stages", ())]
        if data["verdict"] not in (case.verdict for case in cases):
            cases.append(Case("check", data["verdict"], message, picture))
        write_junit(path, {data["algorithm"]: cases})


def run(
    scenario: Annotated[
        str, typer.Argument(help="A YAML file, or a name from `partita list --scenarios`.")
    ],
    impl: Impl = None,
    own_protocol: OwnProtocol = False,
    settle: Settle = None,
    program: ProgramFile = None,
    backend: FittingBackend = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the scenario's.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Run one experiment and judge it."""
    from partita.cli.inputs import overrides, scenario_at, solution_for
    from partita.engine.backend import Backends
    from partita.model.choices import Schedule
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.runner.experiment import as_expected, insist_on_faults, run_trial
    from partita.runner.fallback import with_fallback
    from partita.runner.trial import Trial

    systems.refuse_compose_file(scenario)
    plan = systems.for_a_run(scenario_at(scenario, overrides(own_protocol, settle, program)))
    plan = plan if seed is None else replace(plan, seed=seed)
    spec = find(plan.algorithm)
    plan, solution = solution_for(plan, impl)
    backends = Backends.choose(backend, solution, plan)
    run_folder.check_out(out)
    with progress() as (say, _):
        run_on = partial(run_trial, Trial(plan, Schedule(plan.seed)), solution, say=say)
        outcome, where = with_fallback(run_on, lambda each: each, backends, notice)
    outcome = insist_on_faults(outcome)
    data = run_folder.save(out, spec, outcome, solution, where)
    data["as_expected"] = as_expected(outcome)
    status = PASSED if data["as_expected"] else max(FAILED, STATUS[outcome.judgement.verdict])
    finish(status, as_json, data, results.run_text(spec, outcome, data, console().width))
