"""Compiles the `.proto` files of a folder, wherever in it they and their imports lie."""

import ast
import posixpath
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files as package_files
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from partita.engine.imports import parse
from partita.model.errors import InputError, MachineError
from partita.model.limits import MAX_PROTO_FILES, MAX_PROTOC_S
from partita.model.shipped import shipped
from partita.model.trace import Blame, Frame

_IMPORT = re.compile(rb"""(\bimport\s+(?:public\s+|weak\s+)?["'])([^"'\n]+)(?=["'])""")
_ERROR = re.compile(r"(.+?\.proto):(\d+):\d+: (?!warning:)(.*)")
_PLAIN_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
_SCRIPT = """
import os, sys
from grpc_tools import protoc
for out, name in enumerate(sys.argv[3:]):
    os.mkdir(f"../{out}")
    os.dup2(os.open(f"../{out}/errors", os.O_WRONLY | os.O_CREAT), 2)
    outputs = [f"--python_out=../{out}", f"--grpc_python_out=../{out}", f"-o../{out}/set"]
    paths = ["-I.", "-I" + sys.argv[1], "-I" + sys.argv[2]]
    protoc.main(["protoc", *paths, *outputs, "--include_imports", "./" + name])
"""
"""Compiles each file alone, since two may define the same names and one may be broken."""


@dataclass(frozen=True)
class Compiled:
    """What one `.proto` file gives."""

    descriptors: tuple[FileDescriptorProto, ...] = ()
    """Those of all that it imports, and last its own."""
    messages: str = ""
    services: str = ""
    """The texts of its `_pb2` and `_pb2_grpc` modules."""
    problem: Blame | None = None
    """Why it does not compile. Then there is nothing else."""


def compile_protos(files: Mapping[str, bytes]) -> Mapping[str, Compiled]:
    """Compiles each `.proto` among the files. Raises InputError if they are too many or slow."""
    sources = {name: data for name, data in files.items() if _is_own_proto(name)}
    if len(sources) > MAX_PROTO_FILES:
        raise InputError(f"the program has more than {MAX_PROTO_FILES} .proto files.")
    if not sources:
        return {}
    # A module that was handed in must find its imports under the names that it was made with.
    names = {path: path for path in sources}
    for module, descriptor in handed_in(files).items():
        for name in (descriptor.name, *descriptor.dependency):
            path = _find(name, module, sources)
            if path and name not in names.values() and _PLAIN_PATH.fullmatch(name):
                names[path] = name
    return _compile(tuple((path, names[path], data) for path, data in sorted(sources.items())))


def handed_in(files: Mapping[str, bytes]) -> dict[str, FileDescriptorProto]:
    """The descriptor in each `_pb2.py` among the files, which is read and never run."""
    found = {
        name: _descriptor_in(data)
        for name, data in files.items()
        if name.endswith("_pb2.py") and "google/protobuf/" not in name
    }
    return {name: descriptor for name, descriptor in found.items() if descriptor}


def _is_own_proto(name: str) -> bool:
    others = re.search(r"(^|/)(vendor|google/protobuf)/", name)
    return name.endswith(".proto") and not others


@lru_cache(maxsize=64)
def _descriptor_in(module: bytes) -> FileDescriptorProto | None:
    for node in ast.walk(parse(module)):
        match node:
            case (
                ast.Call(func=ast.Attribute(attr="AddSerializedFile"), args=[value])
                | ast.keyword(arg="serialized_pb", value=ast.Call(args=[value]) | value)
            ) if isinstance(value, ast.Constant):
                with suppress(DecodeError, TypeError, UnicodeError):
                    data = value.value
                    raw = data.encode("latin-1") if isinstance(data, str) else data
                    return FileDescriptorProto.FromString(raw)  # type: ignore[arg-type]
    return None


def folders_above(path: str) -> Iterator[str]:
    """The folder that holds the file, then each above it, and last the top one: ``."""
    while path:
        yield (path := posixpath.dirname(path))


def nearest(paths: Iterable[str], to: str) -> str | None:
    """The path that shares the most folders with `to`, and of those the shortest."""
    return min(
        paths,
        key=lambda path: (-len(posixpath.commonpath([path, to])), len(path), path),
        default=None,
    )


def _find(imported: str, importer: str, sources: Mapping[str, bytes]) -> str | None:
    """The file that an import means, whichever folders its author gave protoc to search."""
    if imported.startswith("google/protobuf/"):
        return None
    for folder in folders_above(importer):
        path = posixpath.normpath(posixpath.join(folder, imported))
        if path in sources and path != importer:
            return path
    for ending in (imported, posixpath.basename(imported)):
        alike = (path for path in sources if path != importer and f"/{path}".endswith(f"/{ending}"))
        if found := nearest(alike, importer):
            return found
    return None


@lru_cache(maxsize=8)
def _compile(protos: tuple[tuple[str, str, bytes], ...]) -> dict[str, Compiled]:
    """Each proto is its path, the name to compile it under, and its text."""
    names = {path: name for path, name, _ in protos}
    sources = {path: data for path, _, data in protos}
    with tempfile.TemporaryDirectory(prefix="partita-protoc-") as scratch:
        root = Path(scratch, "in")
        for path, name in names.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(_with_imports_renamed(path, sources, names))
        includes = [str(package_files("grpc_tools") / "_proto"), str(shipped("protos"))]
        command = [sys.executable, "-P", "-c", _SCRIPT, *includes, *names.values()]
        try:
            done = subprocess.run(command, cwd=root, capture_output=True, timeout=MAX_PROTOC_S)
        except subprocess.TimeoutExpired:
            raise InputError(f"the .proto files took over {MAX_PROTOC_S}s to compile.") from None
        if not Path(scratch, "0").exists():
            reason = done.stderr.decode(errors="replace").strip()[-300:]
            raise MachineError(f"protoc does not start: {reason}")
        return {
            path: _result(Path(scratch, str(number)), path, sources, names)
            for number, path in enumerate(names)
        }


def _with_imports_renamed(
    path: str, sources: Mapping[str, bytes], names: Mapping[str, str]
) -> bytes:
    def renamed(found: re.Match[bytes]) -> bytes:
        meant = _find(found[2].decode(errors="replace"), path, sources)
        return found[1] + names[meant].encode(errors="replace") if meant else found[0]

    return _IMPORT.sub(renamed, sources[path])


def _result(
    out: Path, path: str, sources: Mapping[str, bytes], names: Mapping[str, str]
) -> Compiled:
    modules = [next(out.rglob(f"*{end}.py"), None) for end in ("_pb2", "_pb2_grpc")]
    if all(modules) and (out / "set").exists():
        descriptors = FileDescriptorSet.FromString((out / "set").read_bytes()).file
        messages, services = (each.read_text("utf-8", "replace") for each in modules if each)
        return Compiled(tuple(descriptors), messages, services)
    errors = (out / "errors").read_text("utf-8", "replace") if out.exists() else ""
    paths = {name: each for each, name in names.items()}
    for found in _ERROR.finditer(errors):
        if file := paths.get(found[1].removeprefix("./")):
            line = int(found[2])
            text = b"".join(sources[file].splitlines()[line - 1 : line]).decode(errors="replace")
            frame = Frame(file, line, text=text.strip()[:200])
            return Compiled(problem=Blame("load-error", found[3][:300], (frame,)))
    message = errors.strip()[:300] or "protoc could not compile it."
    return Compiled(problem=Blame("load-error", message, (Frame(path, 1),)))
