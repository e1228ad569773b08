"""The `replay` command."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from partita.model.errors import InputError

if TYPE_CHECKING:
    from partita.engine.spec import Algorithm
    from partita.model.setup import Solution
    from partita.report.counterexample import Counterexample


def replay(
    counterexample: Annotated[Path, typer.Argument(help="The file that a failure saved.")],
    impl: Impl = None,
    backend: Annotated[
        BackendName | None,
        typer.Option(help="Default: the one that found it.", case_sensitive=False),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run somebody else's code as you, with no sandbox.")
    ] = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Make a failing run again, on real nodes too, or try it on a changed solution.

    It runs the solution that the file holds, unless --impl names another. Code that does not come
    from your own check or run goes into the sandbox, which needs Docker.
    """
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.report.counterexample import read_counterexample
    from partita.report.text import printable
    from partita.search.replay import Runner, Unconfined
    from partita.search.replay import replay as run_again

    stored = read_counterexample(counterexample)
    spec = find(stored.trial.scenario.algorithm)
    solution, own = _solution(stored, impl, spec)
    where = backend or fitting(solution, usual=stored.backend)
    run_folder.check_out(out)
    runner: Runner
    if sandboxed := not (own or trust):
        from partita.grading.sandboxed_replay import Sandboxed

        runner = Sandboxed(lambda text: note(printable(text)), stored.property == "load-error")
    else:
        from partita.grading.pythons import runnable, stand_in_notice

        if not solution.plain and (notice := stand_in_notice(solution.python, note)):
            note(notice)
        solution, runner = runnable(solution, note), Unconfined(note)
    # No spinner: it would draw over the debugger's prompt.
    outcome = run_again(stored.trial, stored.events, stored.shown_by, solution, where, runner)
    data = run_folder.save(out, spec, outcome, solution, where, own=own)
    data |= {
        "reproduced": outcome.breaks(stored.property),
        "departure": outcome.departure or None,
        "sandboxed": sandboxed,
    }
    text = results.replay_text(spec, outcome, stored.property, data, console().width)
    finish(STATUS[outcome.judgement.verdict], as_json, data, text)


def _solution(
    stored: "Counterexample", impl: Path | None, spec: "Algorithm"
) -> tuple["Solution", bool]:
    """Returns the code to run, and whether it is the user's own. A reference counts as theirs."""
    if impl:
        from partita.grading.ledger import is_submission

        given = solution_at(impl, spec)
        python = stored.solution.python or given.python
        return replace(given, python=python), not is_submission(impl)
    if stored.own:
        return stored.solution, True
    with suppress(InputError):  # An installation for students has no references.
        reference = solution_at(None, spec)
        if (reference.main, reference.files) == (stored.solution.main, stored.solution.files):
            return replace(reference, python=stored.solution.python), True
    return stored.solution, False
