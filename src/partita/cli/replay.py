"""The `replay` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.options import (
    BackendName,
    Impl,
    Json,
    Out,
    fitting,
)
from partita.cli.output import STATUS, console, finish, note
from partita.cli.programs import ProgramFile

if TYPE_CHECKING:
    from partita.model.setup import Solution
    from partita.report.counterexample import Counterexample


def replay(
    counterexample: Annotated[Path, typer.Argument(help="The file that a failure saved.")],
    impl: Impl = None,
    program: ProgramFile = None,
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
    from partita.cli.replay_source import code_to_replay
    from partita.engine.program_source import read_keys
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.report.counterexample import read_counterexample
    from partita.report.text import printable
    from partita.search.replay import Runner, Unconfined
    from partita.search.replay import replay as run_again

    stored = read_counterexample(counterexample)
    spec = find(stored.trial.scenario.algorithm)
    keys = read_keys(program, spec) if program else None
    solution, own = code_to_replay(stored, impl, keys, trust=trust)
    where = backend or _backend(stored, solution)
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


def _backend(stored: "Counterexample", solution: "Solution") -> BackendName:
    """The one that found the failure, if it can run this solution."""
    from partita.engine.backend import needs_containers

    if needs_containers(solution) or (solution.program and stored.backend == "sim"):
        return fitting(solution)
    return BackendName(stored.backend)
