"""Reads an ordinary program: its folder, its keys and its adapter."""

import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from partita.engine.build_context import read_folder
from partita.engine.descriptor_set import descriptor_set
from partita.engine.imports import Modules
from partita.engine.program_schema import ProgramSection
from partita.engine.protoc import compile_protos
from partita.engine.settings import KeyProblem, placed, validated
from partita.engine.spec import Algorithm
from partita.engine.yaml_file import YamlFile
from partita.model.errors import InputError
from partita.model.program import PROGRAM_FILE, PROGRAM_FILES, Adapter, ProgramKeys
from partita.model.setup import DOCKERFILE, Solution

_LEFT_OUT = re.compile(
    r"\.?venv|node_modules|__MACOSX|\.DS_Store|\._.*|.*\.pyc"
    r"|\.(hg|svn|idea|vscode|gradle|tox|hypothesis|direnv|(mypy|pytest|ruff)_cache)"
)
_MARKERS = (
    *(("pyvenv.cfg",), ("conda-meta",), (".rustc_info.json",)),
    *((".partita-sweep",), ("result.json", "scenario.yaml", "report.html")),
)
"""What marks a folder as a Python environment, Cargo's output, or a saved sweep or run."""
_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe\0\0\0\2")
_MERGED = ("env", "files")
"""The keys whose entries are merged one by one."""


def program_file(names: Iterable[str]) -> str | None:
    """Returns the file name that is the folder's `partita.yaml`, however that is spelt."""
    found = sorted(name for name in names if name.lower() in PROGRAM_FILES)
    if len(found) > 1:
        raise InputError(f"the folder has both {found[0]} and {found[1]}. Keep one.")
    return found[0] if found else None


def read_keys(path: Path, algorithm: Algorithm | None = None) -> ProgramKeys:
    """Reads a file like `partita.yaml` that lies outside the program's folder."""
    if algorithm:
        algorithm.require_support(program=True, own_protocol=False)
    file = YamlFile(path, optional=True)
    with placed(file.place):
        return validated(ProgramSection, file.data).checked(path.parent, algorithm)


def read_program(
    folder: Path,
    given: ProgramKeys | None = None,
    algorithm: Algorithm | None = None,
    *,
    trusted: bool = False,
) -> Solution:
    """Reads a program's folder. The other arguments are those of `program_of`."""
    files, executables = read_program_files(folder, given)
    return program_of(folder, files, executables, given, algorithm, trusted=trusted)


def read_program_files(
    folder: Path, given: ProgramKeys | None = None
) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """Returns a program's files by path, and the paths of the executable ones."""
    folder = folder.resolve()
    names = sorted(entry.name for entry in folder.iterdir() if entry.is_file())
    dockerfiles = [name for name in names if name.lower() == DOCKERFILE.lower()]
    always = {DOCKERFILE: dockerfiles[0]} if dockerfiles else {}
    commands = [str(given.values.get("command", ""))] if given else []
    if own := program_file(names):
        always[own] = own
        with (folder / own).open(encoding="utf-8", errors="replace") as file:
            commands.append(file.read(10_000))
    # A command may name a binary in a folder that is otherwise left out.
    for name in re.findall(r"\btarget/[\w/-]{1,100}", " ".join(commands)):
        if (folder / name).is_file():
            always[name] = name
    return read_folder(folder, always, _is_left_out)


def program_of(
    folder: Path,
    files: Mapping[str, bytes],
    executables: Iterable[str] = (),
    given: ProgramKeys | None = None,
    algorithm: Algorithm | None = None,
    *,
    trusted: bool = False,
) -> Solution:
    """Makes a program of files in memory. Raises InputError.

    Each `given` key takes the place of the same key in the program's own `partita.yaml`. An adapter
    runs with the harness, so only a `trusted` program may name one. With an algorithm, the names
    of parameters, roles and reports are checked too.
    """
    if algorithm:
        algorithm.require_support(program=True, own_protocol=False)
    files, given = dict(files), given or ProgramKeys()
    name = program_file(files)
    text = files[PROGRAM_FILE] = files.pop(name) if name else b""
    file = YamlFile(folder / (name or PROGRAM_FILE), text, optional=True)
    with placed(file.place):
        written = validated(ProgramSection, file.data)
        replaced = dict.fromkeys(key for key in given.values if key not in _MERGED)
        own = written.model_copy(update=replaced).checked(folder, algorithm, files.__getitem__)
        if "adapter" in own.values and not trusted:
            message = "an adapter runs with the grader, so only the assignment may name one."
            raise KeyProblem(message, "adapter")
    section = ProgramSection.model_validate(_merged(own.values, given.values))
    if not (section.command or section.image or DOCKERFILE in files):
        where = f"{folder / name} has no command" if name else f"{folder} has no {PROGRAM_FILE}"
        raise InputError(f"{where}, and there is no Dockerfile. {what_to_write(files)}")
    adapter = read_adapter(Path(section.adapter)) if section.adapter else None

    outside = {key: value for key, value in given.values.items() if key != "adapter"}
    runnable = set(executables)
    for path, data in files.items():
        if _is_script(path, data):  # As saved on Windows, or unpacked from a zip, it would not run.
            files[path] = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
            runnable.add(path)
        elif data.startswith(_NATIVE):
            runnable.add(path)
    return Solution(
        str(folder.resolve()),
        PROGRAM_FILE,
        dict(sorted(files.items())),
        tuple(sorted(runnable.intersection(files))),
        program=replace(section.program(adapter, descriptor_set(files)), given=outside),
    )


def read_adapter(path: Path) -> Adapter:
    """Reads an adapter, the modules that it imports, and the `.proto` files beside it."""
    if not path.is_file():
        raise InputError(f"the adapter {path} does not exist.")
    folder = path.parent
    modules = Modules(folder, path)
    modules.add([path.name], [])
    # Not every folder below it, since those may hold a class's submissions.
    words = set(re.findall(r"\w+", b" ".join(modules.files.values()).decode(errors="replace")))
    imported = re.findall(rb"(?m)^\s*(?:from|import) +(\w+)", b"\n".join(modules.files.values()))
    found = list(folder.glob("*.proto"))
    for name in sorted({"proto", "protos", *map(bytes.decode, imported)} - {"partita"}):
        found += (folder / name).rglob("*.proto")
    protos = {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}
    for name, compiled in compile_protos(protos).items():
        stem = Path(name).stem.replace("-", "_")
        if compiled.problem and words & {f"{stem}_pb2", f"{stem}_pb2_grpc"}:
            problem = compiled.problem
            raise InputError(f"{folder / str(problem.frames[0])}: {problem.message}")
    files = {n: data for n, data in modules.files.items() if not re.search(r"_pb2(_grpc)?\.py$", n)}
    return Adapter(path.name, files, descriptor_set(protos | modules.files))


def what_to_write(files: Mapping[str, bytes]) -> str:
    """Tells the author of a program that has no command how to give one."""
    servers = [name for name, data in files.items() if name.endswith(".py") and is_server(data)]
    start = f"python {shlex.quote(min(servers, key=len))}" if servers else "./server"
    return (
        f"Say in {PROGRAM_FILE} how to start one node, as in: "
        f"`command: {start} --id {{id}} --port {{port}} --peers {{peers}}`. "
        "It also gets the variables NODE_ID, PORT and PEERS (docs/programs.md)."
    )


def is_server(source: bytes) -> bool:
    """Whether a Python file starts a gRPC server of its own."""
    return bool(re.search(rb"\.add_(in)?secure_port\(", source))


def _merged(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    merged = {key: {**own.get(key, {}), **given.get(key, {})} for key in _MERGED}
    return {**own, **given, **merged}


def _is_left_out(entry: Path) -> bool:
    with suppress(OSError):
        if entry.is_dir() and any(all((entry / n).exists() for n in each) for each in _MARKERS):
            return True
    return bool(_LEFT_OUT.fullmatch(entry.name))


def _is_script(path: str, data: bytes) -> bool:
    is_text = b"\0" not in data
    return is_text and (path.endswith(".sh") or data.removeprefix(BOM_UTF8).startswith(b"#!"))
