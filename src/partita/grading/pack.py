"""Builds the zip that a student hands in."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from partita.grading.archives import Refused, unpack, zip_entries
from partita.grading.assignment import Assignment, Part
from partita.grading.exports import zipped
from partita.grading.finder import Found, NotFound, found_in
from partita.grading.venue import TRUSTED
from partita.model.choices import Stream
from partita.model.errors import InputError
from partita.problems import find
from partita.search.worlds import Worlds


def pack(
    assignment: Assignment, folder: Path, complain: Callable[[str], None]
) -> tuple[bytes, Mapping[str, str]]:
    """The zip, and each part's file in it. It holds only what the solutions need."""
    files: dict[str, bytes] = {}
    executables, mains = [], {}
    found = found_in(folder, assignment)
    for part in assignment.parts:
        if isinstance(one := found[part.name], NotFound):
            complain(f"{part.name}: {one}")
            continue
        if why := _why_it_cannot_run(part, one):
            complain(f"{part.name}: {why}")
        home = one.path.parent
        mains[part.name] = f"{one.path}{' (still the starter)' * one.is_starter(part)}"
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


def _why_it_cannot_run(part: Part, found: Found) -> str | None:
    solution = found.solution
    if solution.plain:
        return None
    if part.plain_grpc:
        return f"{found.path} uses Node, but this part asks for plain gRPC"
    trial = Worlds(find(part.algorithm), Stream("pack"), params=part.params).calm()
    idle = replace(trial, scenario=replace(trial.scenario, duration_s=0.001))
    with TRUSTED.simulator(part.algorithm, solution) as box:
        violations = box.simulate(idle).judgement.violations
    return next((each.message for each in violations if each.property == "load-error"), None)
