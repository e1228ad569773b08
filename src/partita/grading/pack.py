"""Builds the zip that a student hands in."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from partita.engine.source import may_ask_late
from partita.grading.archives import Refused, unpack, zip_entries
from partita.grading.assignment import Assignment
from partita.grading.exports import zipped
from partita.grading.finder import found_in
from partita.grading.found import Found, NotFound
from partita.grading.isolation import TRUSTED, Say
from partita.grading.part import Part
from partita.grading.preview import preview_isolation
from partita.grading.pythons import DiffersOnPython, runnable
from partita.grading.stage_runs import run_plans
from partita.model.errors import InputError
from partita.model.setup import Solution
from partita.model.verdict import Violation
from partita.node.file_calls import MISSING_FILE
from partita.node.libraries import MISSING_MODULE
from partita.problems import find
from partita.search.check import plan, run_batches, usual_runs


def pack(
    assignment: Assignment, folder: Path, complain: Say, say: Say
) -> tuple[bytes, Mapping[str, str]]:
    """Returns the zip, and each part's file in it. It holds only what the solutions need."""
    files: dict[str, bytes] = {}
    executables, mains = [], {}
    found = found_in(folder, assignment)
    for part in assignment.parts:
        if isinstance(one := found[part.name], NotFound):
            complain(f"{part.name}: {one}")
            continue
        if one.solution.program:
            why = _why_it_does_not_start(assignment, part, one.solution, say)
        else:
            why = _why_it_cannot_run(part, one)
        if why:
            complain(f"{part.name}: {why}")
        home = one.home
        mains[part.name] = str(one.path)
        if one.is_starter(part):
            mains[part.name] += " (still the starter)"
        files |= {str(home / name): data for name, data in one.solution.files.items()}
        executables += [str(home / name) for name in one.solution.executables]
    if not files:
        raise InputError(f"{folder} has no solution to any part. Start with `partita new`.")
    data = zipped(files, executables)
    try:
        kept = set(map("/".join, unpack(zip_entries(ZipFile(BytesIO(data))))))
    except Refused as refusal:
        raise InputError(f"the grader would refuse this: {refusal}.") from None
    if lost := [name for name in files if name not in kept and "/site-packages/" in f"/{name}"]:
        complain(f"the grader leaves out {lost[0]}. Move it, or list it in .dockerignore")
    return data, mains


def _why_it_does_not_start(
    assignment: Assignment, part: Part, program: Solution, say: Say
) -> str | None:
    from partita.grading.program_exam import load_error  # The simulator needs no gRPC.

    isolation, _ = preview_isolation(assignment, [program], lambda text: None)
    program = replace(program, python=part.python)
    return load_error(part, runnable(program) if isolation is TRUSTED else program, isolation, say)


def _why_it_cannot_run(part: Part, found: Found) -> str | None:
    solution = found.solution
    if solution.plain:
        return None
    if part.needs_grpc:
        return f"{found.path} uses Node, but this part asks for plain gRPC"
    try:
        solution = runnable(replace(solution, python=part.python))
    except DiffersOnPython as difference:
        return str(difference)
    for violation in _first_failure(part, solution):
        if MISSING_MODULE in violation.message or MISSING_FILE in violation.message:
            return violation.message
        if violation.property == "load-error":
            return f"{violation.message} (this assignment runs on Python {part.python})"
    return None  # It may be wrong, but a student can hand in what is wrong.


def _first_failure(part: Part, solution: Solution) -> tuple[Violation, ...]:
    algorithm, params = find(part.algorithm), part.params
    asks_late = may_ask_late(solution)
    plans = (
        plan(algorithm, stage, usual if asks_late else 1, 0, real=False, params=params)
        for stage, usual in usual_runs(algorithm, solution, real=False, params=params).items()
    )
    with TRUSTED.simulator(part.algorithm, solution) as simulator:
        found = run_plans(partial(run_batches, simulator), plans).stopped_at
    return found.judgement.violations if found else ()
