"""Supplies the `_pb2` modules that a program's Python imports and that its folder lacks."""

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from packaging.version import Version

from partita.engine.imports import parse
from partita.engine.protoc import Compiled, compile_protos, folders_above, handed_in, nearest
from partita.model.setup import DOCKERFILE, Solution
from partita.model.trace import Blame

_MODULE = re.compile(r"(\w+)_pb2(_grpc)?")
_IMPORT = re.compile(r"^(?:from (?!google\.protobuf)([\w.]+) )?import (\w+)_pb2 as (\w+)$", re.M)
_OLD_STYLE = b"_descriptor.FieldDescriptor("
_MADE_FOR = {
    "protobuf": re.compile(rb"ValidateProtobufRuntimeVersion\([^,]+,\s*(\d+),\s*(\d+),\s*(\d+)"),
    "grpcio": re.compile(rb"GRPC_GENERATED_VERSION = '(\d+)\.(\d+)\.(\d+)"),
}


def with_generated(solution: Solution, *, own_image: bool = False) -> Solution:
    """Returns the program with the generated modules that it needs to run.

    A module that cannot be made or used raises the reason when it is imported. So a broken `.proto`
    fails only a program that needs it. With `own_image` the program brings its own protobuf, so
    modules that were handed in stay as they are, and a build that runs protoc is left to do so.
    """
    files = dict(solution.files)
    if not any(name.endswith(".py") for name in files):
        return solution
    build = solution.program.build.encode() if solution.program else b""
    if own_image and b"protoc" in files.get(DOCKERFILE, b"") + build:
        return solution
    modules = _Generator(files, compile_protos(solution.files))
    if not own_image:
        modules.replace_unusable()
    for name, data in solution.files.items():
        if name.endswith(".py") and b"_pb2" in data:
            modules.supply_imports_of(name, data)
    modules.flag_stale(solution.files)
    # Without these files, an installed Partita would hide the program's own `partita/v1` tree.
    for name in [name for name in files if re.search(r"(^|/)partita/v1/.*\.py$", name)]:
        for folder in folders_above(name):
            if "partita" in folder.split("/"):
                files.setdefault(f"{folder}/__init__.py", b"")
    return replace(solution, files=files)


class _Generator:
    """Adds modules to `files`. Each imports the others from its own folder, wherever that is."""

    def __init__(self, files: dict[str, bytes], compiled: Mapping[str, Compiled]) -> None:
        self._files, self._compiled = files, compiled
        self._folders = {folder for name in files for folder in folders_above(name)}
        self._by_module = {
            _module_path(each.descriptors[-1].name): path
            for path, each in compiled.items()
            if each.descriptors
        }

    def replace_unusable(self) -> None:
        """Regenerates each module that is too old or too new for the installed libraries."""
        for name, data in list(self._files.items()):
            folder, file = posixpath.split(name)
            found = _MODULE.fullmatch(file.removesuffix(".py")) if file.endswith(".py") else None
            if not found or not (reason := _why_unusable(data)):
                continue
            if proto := self._proto_of(found[1], name):
                del self._files[name]
                self._add(folder, found[0], proto)
            else:
                message = f"{name} {reason}. Put its .proto file in the folder, to be compiled."
                self._files[name] = f"raise ImportError({message!r})\n".encode()

    def supply_imports_of(self, name: str, source: bytes) -> None:
        for level, package, module in _generated_imports(source):
            wanted = posixpath.join(package, module)
            proto = self._proto_of(module.rpartition("_pb2")[0], name, package)
            if not proto or package.startswith("google/protobuf"):
                continue
            # Python looks beside the script, which may be in any folder above the importer.
            bases = list(folders_above(name))
            bases = bases[level - 1 : level] if level else bases
            if any(posixpath.join(base, f"{wanted}.py") in self._files for base in bases):
                continue
            folders = [posixpath.join(base, package).rstrip("/") for base in bases]
            existing = [folder for folder in folders if folder in self._folders]
            # The code may also have put another folder on `sys.path`.
            elsewhere = sorted(each for each in self._folders if each.endswith(f"/{package}"))
            for folder in (*(existing or folders), *(() if level else elsewhere)):
                self._add(folder, module, proto)

    def flag_stale(self, originals: Mapping[str, bytes]) -> None:
        """Makes each module that no longer matches its `.proto` print a warning."""
        for name, descriptor in handed_in(originals).items():
            proto = self._proto_of(posixpath.basename(name).removesuffix("_pb2.py"), name)
            fresh = self._compiled[proto].descriptors if proto else ()
            if not fresh or self._files[name] != originals[name]:
                continue
            if differences := _members(fresh[-1]) ^ _members(descriptor):
                member, _ = min(differences)
                warning = (
                    f"warning: {name} does not match {proto}: they differ at "
                    f"{member}. Generate it again, or delete it and Partita will."
                )
                line = f"\nprint({warning!r}, file=__import__('sys').stderr)\n"
                self._files[name] += line.encode()

    def _proto_of(self, stem: str, importer: str, package: str = "") -> str | None:
        alike = [path for path in self._compiled if _stem(path) == stem]
        inside = [path for path in alike if f"/{posixpath.dirname(path)}".endswith(f"/{package}")]
        return nearest(inside if package and inside else alike, importer)

    def _add(self, folder: str, module: str, proto: str) -> None:
        if (name := posixpath.join(folder, f"{module}.py")) in self._files:
            return
        compiled = self._compiled[proto]
        if compiled.problem:
            self._files[name] = _raising(compiled.problem)
            return

        def from_this_folder(found: re.Match[str]) -> str:
            path = posixpath.join((found[1] or "").replace(".", "/"), found[2])
            if not (imported := self._by_module.get(path)):
                return found[0]
            sibling = f"{found[2]}_pb2"
            if imported == proto:
                sibling = module.removesuffix("_grpc")
            elif self._proto_of(found[2], name) != imported:  # Another file has the same name.
                sibling = f"{path.replace('/', '_')}_pb2"
            self._add(folder, sibling, imported)
            statement = f"import {sibling} as {found[3]}"
            return f"if __package__:\n    from . {statement}\nelse:\n    {statement}"

        self._files[name] = b""  # Taken, while its imports are added.
        text = compiled.services if module.endswith("_grpc") else compiled.messages
        self._files[name] = _IMPORT.sub(from_this_folder, text).encode()


def _generated_imports(source: bytes) -> Iterator[tuple[int, str, str]]:
    """Yields the leading dots, package path and name of each `_pb2` import."""
    for node in ast.walk(parse(source)):
        level, names = 0, []
        match node:
            case ast.Import():
                names = [alias.name for alias in node.names]
            case ast.ImportFrom(module=module):
                level = node.level
                names = [f"{module or ''}.{alias.name}".lstrip(".") for alias in node.names]
                names.append(module or "")
            case ast.Call(args=[ast.Constant(value=str(text)), *_]):  # As of `import_module`.
                names = [text] if re.fullmatch(r"\w[\w.]*", text) else []
        for name in names:
            package, _, last = name.rpartition(".")
            if _MODULE.fullmatch(last):
                yield level, package.replace(".", "/"), last


def _module_path(proto: str) -> str:
    return proto.removesuffix(".proto").replace("-", "_").replace(".", "/")


def _stem(proto: str) -> str:
    return posixpath.basename(_module_path(proto))


def _why_unusable(module: bytes) -> str:
    if _OLD_STYLE in module:
        return f"was made by a protoc that is too old for protobuf {version('protobuf')}"
    for library, pattern in _MADE_FOR.items():
        if found := pattern.search(module):
            needed = b".".join(found.groups()).decode()
            if Version(needed[:30].rstrip(".")) > Version(installed := version(library)):
                return f"needs {library} {needed[:30]}, and programs run with {installed}"
    return ""


def _members(file: FileDescriptorProto) -> set[tuple[str, int]]:
    """The names of a file's rpcs, messages, fields and enum values, with their numbers."""
    members = {(f"{each.name}.{rpc.name}", 0) for each in file.service for rpc in each.method}
    members |= {(value.name, value.number) for enum in file.enum_type for value in enum.value}
    for message in file.message_type:
        members.add((message.name, 0))
        members |= {(f"{message.name}.{field.name}", field.number) for field in message.field}
    return members


def _raising(problem: Blame) -> bytes:
    """Returns a module that raises an error at the line of the `.proto` file."""
    frame = problem.frames[0]
    place = (frame.file, frame.line, None, frame.text)
    return f"raise SyntaxError({problem.message!r}, {place!r})\n".encode()
