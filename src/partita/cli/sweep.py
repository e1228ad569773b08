"""The `sweep` command, which makes many runs of one scenario into a table and plots."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.options import (
    FittingBackend,
    Json,
    OwnProtocol,
    ProgramFile,
    SchedulerAddress,
    Settle,
    jobs_option,
    pool_factory_for,
    usual_jobs,
)
from partita.cli.output import STATUS, console, finish, note, notice, progress
from partita.model.errors import InputError, resolve
from partita.model.shipped import shipped_scenarios

if TYPE_CHECKING:
    from partita.model.scenario import Scenario
    from partita.model.setup import Solution
    from partita.sweep.execute import Sweep
    from partita.sweep.plan import Base, Plan

_USUAL_CLUSTERS = 2


def sweep(
    scenario: Annotated[
        str,
        typer.Argument(
            help="A YAML file, a name from `partita list --scenarios`, or an algorithm."
        ),
    ],
    vary: Annotated[
        list[str] | None,
        typer.Option(
            help="A scenario key and its values, as in nodes=3,5,9 or network.loss=0,0.1. "
            "Several give every combination.",
            metavar="KEY=V1,V2",
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, help="Runs of each point, from the scenario's seed up. Default: 5."),
    ] = None,
    impl: Annotated[
        list[str] | None,
        typer.Option(help="A solution, or `reference`. Several are compared.", metavar="PATH"),
    ] = None,
    own_protocol: OwnProtocol = False,
    settle: Settle = None,
    program: ProgramFile = None,
    backend: FittingBackend = None,
    jobs: Annotated[
        int | None, jobs_option("Runs at once. Default: one a core, or 2 real clusters.")
    ] = None,
    scheduler: SchedulerAddress = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Where to save the sweep. Default: under runs/.", metavar="DIR"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Vary a scenario's keys over several seeds, and get a table and plots.

    The same command again makes only the runs that are missing.
    """
    from partita.cli.inputs import overrides
    from partita.runner import fallback
    from partita.sweep import summary
    from partita.sweep.axes import parse_axes
    from partita.sweep.execute import LeftTheSimulator
    from partita.sweep.plan import make_plan

    base = _base(scenario)
    data, place = overrides(own_protocol, settle, program).apply(base.data, base.place)
    plan = make_plan(
        replace(base, data=data, place=place),
        parse_axes(vary or ()),
        seeds,
        impl or (),
        _solution,
        backend and backend.value,
    )
    try:
        done = _conduct(plan, out, jobs, scheduler)
    except LeftTheSimulator as why:
        assert plan.fallback
        notice(fallback.notice(str(why), plan.fallback))
        done = _conduct(replace(plan, backend=plan.fallback, fallback=None), out, jobs, scheduler)
    findings = done.findings
    data = summary.data(findings, done.made, done.plots)
    text = summary.text(findings, done.made, console().width)
    finish(STATUS[findings.verdict], as_json, data, text)


def _conduct(plan: "Plan", out: Path | None, jobs: int | None, scheduler: str | None) -> "Sweep":
    from partita.sweep.execute import run_sweep
    from partita.sweep.folder import usual_folder

    usual = usual_jobs() if plan.backend == "sim" else min(usual_jobs(), _USUAL_CLUSTERS)
    out = out or usual_folder(plan)
    try:
        with (
            pool_factory_for(scheduler, jobs, usual) as (make_pool, jobs),
            progress() as (say, tick),
        ):
            return run_sweep(plan, out, jobs, make_pool, say, tick)
    except KeyboardInterrupt:
        note(f"Stopped. The finished runs are kept in {out}, and the same command goes on.")
        raise


def _solution(name: str, scenario: "Scenario") -> "Solution":
    from partita.cli.inputs import solution_in
    from partita.engine.variants import reference_for
    from partita.problems import find
    from partita.sweep.plan import REFERENCE

    if scenario.system:
        raise InputError("a sweep cannot take a system from a Compose file: use `partita run`.")
    if name == REFERENCE:
        return reference_for(find(scenario.algorithm), scenario)
    return solution_in(scenario, Path(name))


def _base(name: str) -> "Base":
    from partita.engine.lab_folder import is_lab
    from partita.engine.yaml_file import YamlFile
    from partita.problems import built_in, names
    from partita.sweep.plan import Base

    path, ready = Path(name), shipped_scenarios()
    if name not in (*ready, *built_in()) and is_lab(path):
        return Base(path.resolve().name, {"algorithm": str(path.resolve())})
    # A solution's folder is often named after its algorithm.
    if path.name == name and not path.suffix and (os.path.isdir(name) or not os.path.exists(name)):  # noqa: PTH110, PTH112
        name = resolve(name, [*ready, *names()], "file, ready scenario or algorithm")
        if name not in ready:
            return Base(name, {"algorithm": name})
        path = ready[name]
    file = YamlFile(path)
    return Base(path.stem, file.data, file.place, path.parent)
