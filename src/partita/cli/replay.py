"""The `replay` command."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from partita.cli.options import BackendName, Impl, Json, Out, ProgramFile, backend_option
from partita.cli.output import STATUS, console, finish, note, notice


def replay(
    counterexample: Annotated[Path, typer.Argument(help="The file that a failure saved.")],
    impl: Impl = None,
    program: ProgramFile = None,
    backend: Annotated[
        BackendName | None, backend_option("Default: the one that found it.")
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
    from partita.cli.replay_source import backends_for, code_to_replay
    from partita.engine.program_source import read_keys
    from partita.problems import find
    from partita.report import results, run_folder
    from partita.report.counterexample import read_counterexample
    from partita.runner.fallback import with_fallback
    from partita.search.replay import Launcher, Unconfined
    from partita.search.replay import replay as run_again

    stored = read_counterexample(counterexample)
    spec = find(stored.trial.scenario.algorithm)
    keys = read_keys(program, spec) if program else None
    solution, own = code_to_replay(stored, impl, keys, trust=trust)
    backends = backends_for(backend, stored, solution)
    run_folder.check_out(out)
    launcher: Launcher
    if sandboxed := not (own or trust):
        from partita.grading.sandboxed_replay import Sandboxed

        launcher = Sandboxed(notice, stored.property == "load-error")
    else:
        from partita.grading.pythons import runnable, stand_in_notice

        if not solution.plain and (stand_in := stand_in_notice(solution.python, note)):
            note(stand_in)
        solution, launcher = runnable(solution, note), Unconfined(note)
    # No spinner: it would draw over the debugger's prompt.
    run_on = partial(
        run_again, stored.trial, stored.events, stored.shown_by, solution, launcher=launcher
    )
    outcome, where = with_fallback(run_on, lambda each: each, backends, notice)
    data = run_folder.save(out, spec, outcome, solution, where, own=own)
    data |= {
        "reproduced": outcome.breaks(stored.property),
        "departure": outcome.departure or None,
        "sandboxed": sandboxed,
    }
    text = results.replay_text(spec, outcome, stored.property, data, console().width)
    finish(STATUS[outcome.judgement.verdict], as_json, data, text)
