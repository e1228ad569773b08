"""Chooses the code that a replay runs, where it runs, and whether it needs the sandbox."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from partita.cli.inputs import solution_at
from partita.engine.backend import Backends, needs_containers, real_backend
from partita.engine.program_source import program_of
from partita.engine.python_programs import starts_python
from partita.engine.source import is_program, uses_node
from partita.engine.spec import Algorithm
from partita.engine.variants import reference_for
from partita.grading.store import is_submission
from partita.model.errors import InputError
from partita.model.program import Program, ProgramKeys
from partita.model.setup import Solution
from partita.problems import find
from partita.report.counterexample import Counterexample


def code_to_replay(
    stored: Counterexample, impl: Path | None, keys: ProgramKeys | None, *, trust: bool
) -> tuple[Solution, bool]:
    """Returns the code to run, and whether all of it is the user's own."""
    spec = find(stored.trial.scenario.algorithm)
    if stored.solution.program or keys:
        return _program(stored, impl, keys, spec, trust=trust)
    return _solution(stored, impl, spec)


def _solution(stored: Counterexample, impl: Path | None, spec: Algorithm) -> tuple[Solution, bool]:
    """Chooses a solution that is no ordinary program. A reference counts as the user's own."""
    if impl:
        own = not is_submission(impl)
        given = solution_at(impl, spec, trusted=own)
        return replace(given, python=stored.solution.python or given.python), own
    if stored.own:
        return stored.solution, True
    with suppress(InputError):  # An installation for students has no references.
        reference = reference_for(spec, stored.trial.scenario)
        if (reference.main, reference.files) == (stored.solution.main, stored.solution.files):
            return replace(reference, python=stored.solution.python), True
    return stored.solution, False


def _program(
    stored: Counterexample,
    impl: Path | None,
    keys: ProgramKeys | None,
    spec: Algorithm,
    *,
    trust: bool,
) -> tuple[Solution, bool]:
    """Chooses an ordinary program.

    A stored command or build is code like any other. So it makes a run somebody else's, unless
    the file is the user's own.
    """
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


def _without_adapter(solution: Solution) -> Program | None:
    return solution.program and replace(solution.program, adapter=None)


def _changed_program(
    stored: Counterexample, impl: Path, keys: ProgramKeys | None, spec: Algorithm, *, trust: bool
) -> tuple[Solution, bool]:
    """Reads `impl`, and takes from the stored program the keys that it lacks."""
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


def backends_for(named: str | None, stored: Counterexample, solution: Solution) -> Backends:
    """Chooses the backends: by default the one that found the failure, if it fits."""
    if named or needs_containers(solution):
        return Backends.choose(named, solution)
    if stored.backend != "sim" or not solution.program:
        return Backends(stored.backend)
    if not starts_python(solution.program):
        return Backends(real_backend(solution))
    return Backends("sim", real_backend(solution))
