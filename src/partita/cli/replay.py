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
from partita.cli.programs import ProgramFile
from partita.model.errors import InputError
from partita.model.program import ProgramKeys

if TYPE_CHECKING:
    from partita.engine.spec import Algorithm
    from partita.model.program import Program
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
    if stored.solution.program or keys:
        solution, own = _program(stored, impl, keys, spec, trust=trust)
    else:
        solution, own = _solution(stored, impl, spec)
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


def _solution(
    stored: "Counterexample", impl: Path | None, spec: "Algorithm"
) -> tuple["Solution", bool]:
    """Returns the code to run, and whether it is the user's own. A reference counts as theirs."""
    if impl:
        from partita.grading.ledger import is_submission

        own = not is_submission(impl)
        given = solution_at(impl, spec, trusted=own)
        return replace(given, python=stored.solution.python or given.python), own
    if stored.own:
        return stored.solution, True
    with suppress(InputError):  # An installation for students has no references.
        reference = solution_at(None, spec)
        if (reference.main, reference.files) == (stored.solution.main, stored.solution.files):
            return replace(reference, python=stored.solution.python), True
    return stored.solution, False


def _backend(stored: "Counterexample", solution: "Solution") -> BackendName:
    """The one that found the failure, if it can run this solution."""
    from partita.engine.backend import needs_containers

    if needs_containers(solution) or (solution.program and stored.backend == "sim"):
        return fitting(solution)
    return BackendName(stored.backend)


def _program(
    stored: "Counterexample",
    impl: Path | None,
    keys: ProgramKeys | None,
    spec: "Algorithm",
    *,
    trust: bool,
) -> tuple["Solution", bool]:
    """Returns the ordinary program to run, and whether all of it is the user's own.

    A stored command or build is code like any other. So it makes a run somebody else's, unless
    the file is the user's own.
    """
    from partita.engine.program_source import program_of

    before = stored.solution
    if impl:
        solution, own = _changed_program(stored, impl, keys, spec, trust=trust)
    elif keys:
        files, executables = before.files, before.executables
        solution = program_of(Path(before.folder), files, executables, keys, spec)
        own = stored.own
    else:
        solution, own = replace(before, program=_without_adapter(before)), stored.own
    adapter = before.program and before.program.adapter
    if adapter and solution.program and not solution.program.adapter:
        if not (stored.own or stored.own_adapter or trust):
            raise InputError(
                f"this counterexample's adapter, {adapter.main[:100]!r}, is not from your own "
                "check or run, and an adapter cannot run in the sandbox. Name your own copy in a "
                "file for --program, or use --trust if you have read it."
            )
        solution = replace(solution, program=replace(solution.program, adapter=adapter))
    return replace(solution, python=before.python or solution.python), own


def _without_adapter(solution: "Solution") -> "Program | None":
    return solution.program and replace(solution.program, adapter=None)


def _changed_program(
    stored: "Counterexample",
    impl: Path,
    keys: ProgramKeys | None,
    spec: "Algorithm",
    *,
    trust: bool,
) -> tuple["Solution", bool]:
    """Reads `impl`, and takes from the stored program the keys that it lacks."""
    from partita.engine.source import is_program, uses_node
    from partita.grading.ledger import is_submission

    own, before = not is_submission(impl), stored.solution.program
    if keys or not before:
        return solution_at(impl, spec, keys, trusted=own), own
    if is_program(impl):
        given = ProgramKeys(before.given) if stored.own or trust else None
        return solution_at(impl, spec, given, trusted=own), own and (stored.own or not given)
    with suppress(InputError):
        node = solution_at(impl, spec, trusted=own)
        if any(map(uses_node, node.files.values())):
            return node, own
    files = solution_at(impl, spec, ProgramKeys({"command": "true"}))
    assert files.program
    program = replace(before, adapter=None, protos=files.program.protos)
    return replace(files, program=program), own and stored.own
