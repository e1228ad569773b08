"""Makes a runnable program of the files that a student handed in, and of what the part gives."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from partita.engine.program_source import program_of
from partita.grading.found import FOLDER
from partita.grading.part import Part
from partita.grading.program_names import is_copy_of, named_files, same_name, without_copy_number
from partita.model.errors import InputError
from partita.model.program import PROGRAM_FILE, Program, ProgramKeys
from partita.model.setup import DOCKERFILE, Solution
from partita.problems import find

_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\x00", b"MZx\x00")
"""How a program or object file of Linux, macOS, Java or Windows begins."""
_LIBRARY = re.compile(r".*\.(so(\.\d+)*|node)")


def load_program(part: Part, sent: Solution) -> Solution:
    """Reads a program that the finder found. Raises InputError if that is the student's fault.

    The part's keys take the place of the submission's, and only the part names an adapter.
    """
    files = _with_provided(sent.files, part.provided)
    try:
        solution = _read(part, files, sent.executables)
    except InputError:
        if not (part.has_command and files.pop(PROGRAM_FILE, b"")):
            raise
        solution = _read(part, files, sent.executables)  # The part has no need of that file.
    assert solution.program
    if (repaired := _repaired(files, solution.program, part.provided)) != files:
        solution = _read(part, repaired, sent.executables)
    assert solution.program
    program = replace(solution.program, adapter=part.adapter)
    return replace(solution, folder=FOLDER, python=sent.python, program=program)


def _read(part: Part, files: Mapping[str, bytes], executables: tuple[str, ...]) -> Solution:
    keys = ProgramKeys({**(part.program or {}), "adapter": None})
    try:
        return program_of(Path(FOLDER), files, executables, keys, find(part.algorithm))
    except InputError as error:
        raise InputError(re.sub(r"[/\\]lab[/\\]", "", str(error))) from None


def _with_provided(files: Mapping[str, bytes], provided: Mapping[str, bytes]) -> dict[str, bytes]:
    """Adds those of the course's files that are missing. A student's own copy stays.

    Students may have added their peer rpcs to the course's `.proto`, or have moved it.
    """
    merged, others = dict(files), sorted(files.keys() - provided.keys())
    protos = [posixpath.basename(name) for name in others if name.lower().endswith(".proto")]
    for name in (name for name in provided if name not in files):
        if own := next((each for each in others if is_copy_of(each, name)), None):
            others.remove(own)
            merged[name] = merged.pop(own)
        elif not any(is_copy_of(each, posixpath.basename(name)) for each in protos):
            merged[name] = provided[name]
    return merged


def _repaired(
    files: Mapping[str, bytes], program: Program, provided: Collection[str]
) -> dict[str, bytes]:
    """Gives files their names back, and drops what another machine compiled if there is a build."""
    found, text = dict(files), f"{' '.join(program.command)} {program.build}"
    for name in (name for name in named_files(program) if name not in files):
        if len(copies := [each for each in found if same_name(each, name)]) == 1:
            # Python may import the file under the name that it has.
            found[name] = found[copies[0]] if name.endswith(".py") else found.pop(copies[0])
    for name in list(found):
        folder, file = posixpath.split(name)
        usual = posixpath.join(folder, without_copy_number(file))
        if same_name(name, DOCKERFILE) and DOCKERFILE not in found:
            found[DOCKERFILE] = found.pop(name)
        elif usual == name or file in text or not name.endswith((".py", ".proto")):
            continue
        elif name in provided or _is_used_as(file, files):
            continue  # Its number is part of its name, as in `lab-3.proto`.
        elif usual not in found:
            found[usual] = found.pop(name)
        elif name.endswith(".proto"):  # It would define everything a second time.
            del found[name]
    if program.build:  # `make` would take them to be up to date.
        return {name: data for name, data in found.items() if not _is_compiled(name, data)}
    return found


def _is_used_as(file: str, files: Mapping[str, bytes]) -> bool:
    """Says whether any file refers to this name, or to the module that protoc makes of it."""
    module = file.replace("-", "_").replace(".proto", "_pb2")
    names = [name.encode(errors="replace") for name in (file, module)]
    return any(name in data for data in files.values() for name in names)


def _is_compiled(name: str, data: bytes) -> bool:
    return data.startswith(_COMPILED) and not _LIBRARY.fullmatch(name)
