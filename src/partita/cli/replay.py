"""The `replay` command."""

from pathlib import Path
from typing import Annotated

import typer

from partita.cli.options import (
    BackendName,
    Impl,
    Json,
    Out,
    fitting,
    solution_at,
)
from partita.cli.output import STATUS, console, finish, note


def replay(
    counterexample: Annotated[Path, typer.Argument(help="The file that a failure saved.")],
    impl: Impl = None,
    backend: Annotated[
        BackendName | None,
        typer.Option(help="Default: the one that found it.", case_sensitive=False),
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Make a failing run again, on real nodes too, or try it on a changed solution.

    It runs the solution that the file holds, unless --impl names another.
    """
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.report.counterexample import read_counterexample
    from partita.search.replay import replay as run_again

    stored = read_counterexample(counterexample)
    spec = find(stored.trial.scenario.algorithm)
    solution = solution_at(impl, spec) if impl else stored.solution
    where = backend or fitting(solution, usual=stored.backend)
    run_folder.check_out(out)
    # No spinner: it would draw over the debugger's prompt.
    outcome = run_again(stored.trial, stored.events, stored.shown_by, solution, where, note)
    data = run_folder.save(out, spec, outcome, solution, where)
    data |= {"reproduced": outcome.breaks(stored.property), "departure": outcome.departure or None}
    text = results.replay_text(spec, outcome, stored.property, data, console().width)
    finish(STATUS[outcome.judgement.verdict], as_json, data, text)
