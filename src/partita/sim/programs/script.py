"""Prepares a program's code for the simulator, and reads which script its command runs."""

import ast
import linecache
import posixpath
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import decode_source
from string import Template
from types import CodeType, ModuleType

from google.protobuf import descriptor_pool

from partita.engine.calls.rpcs import Rpcs
from partita.engine.launch import Launch, Place, launch_of
from partita.engine.python_programs import only_prepares_grpc
from partita.model.setup import DOCKERFILE, Boot, Setup, Solution
from partita.node.instrument import instrument
from partita.node.program import Program
from partita.sim.programs.rewriter import Rewriter

_PYTHON = re.compile(r"(.*/)?python(3(\.\d+)?)?")
_HARMLESS_OPTION = re.compile(r"-[uBsq]+")
_PLAIN_SHELL = re.compile(r"""(?:[^|&;<>()`\\*?#~\n'$]|\$\w+|\$\{\w+\}|'[^'$]*')*""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_ASSIGNED = re.compile(r"([\w.]+)\s*(?::[^=]+)?=\s*[\w.]+\([^()]*(?:\(\))?\)\s*(?:#.*)?")
_GENERATED_IMPORT = re.compile(r"(google\.protobuf|grpc|warnings)\b.*|.*_pb2\b.*")
_MOST_LAUNCHES = 1_000


class NotPython(Exception):
    """The command is not one that starts a Python script. Its text is the command's first word."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What a command runs."""

    file: str
    arguments: tuple[str, ...]
    module: str
    """The name given with `-m`, if any."""
    env: Mapping[str, str]

    @property
    def python_path(self) -> list[str]:
        """The folders of the program that `PYTHONPATH` names."""
        entries = self.env["PYTHONPATH"].split(":") if "PYTHONPATH" in self.env else ()
        return ["" if folder == "." else folder for folder in map(posixpath.normpath, entries)]


def entry_of(launch: Launch, files: Mapping[str, bytes]) -> Entry:
    """Reads which script a command runs. Raises NotPython."""
    words, env = list(launch.command), dict(launch.env)
    if words[:2] == ["sh", "-c"] and len(words) == 3 and _PLAIN_SHELL.fullmatch(words[2]):
        words = [Template(word).safe_substitute(env) for word in shlex.split(words[2])]
        while words and (found := _ASSIGNMENT.fullmatch(words[0])):
            env[found[1]] = found[2]
            del words[0]
        words = words[1:] if words[:1] == ["exec"] else words
    command = words[0] if words else ""
    if _PYTHON.fullmatch(command):
        del words[0]
        while words and _HARMLESS_OPTION.fullmatch(words[0]):
            del words[0]
    elif not re.match(rb"#!.*python", files.get(posixpath.normpath(command), b"")):
        raise NotPython(command)
    module, candidates = "", [posixpath.normpath(word) for word in words[:1]]
    if words[:1] == ["-m"] and len(words) > 1:
        module = words.pop(1)
        candidates = [module.replace(".", "/") + end for end in (".py", "/__main__.py")]
    file = next((name for name in candidates if name in files and name.endswith(".py")), None)
    if file is None:
        raise NotPython(shlex.join(launch.command))
    return Entry(file, tuple(words[1:]), module, env)


class Script(Program):
    """A program's code and generated modules, which all boots share since none changes them."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self.main_module = ""
        self.pool = descriptor_pool.DescriptorPool()
        """The program's messages are here, apart from Partita's own of the same names."""
        self.generated: dict[str, ModuleType] = {}
        self.shared_files = self._unedited_generated_files()
        """Their modules hold no state and are slow to load, so all boots share them."""
        self.may_have_more_libraries = DOCKERFILE in solution.files or bool(
            solution.program and solution.program.image
        )
        assert solution.program
        self.needs_no_build = only_prepares_grpc(solution.program.build, solution.files)
        self._launches: dict[str, tuple[Launch, Entry]] = {}
        self._rpcs: dict[tuple[str, bool], Rpcs] = {}
        self._variants: dict[tuple[str, bool], CodeType] = {}
        for name, path in self.paths.items():  # A printed traceback must not depend on the disk.
            with suppress(SyntaxError, UnicodeError):
                lines = decode_source(solution.files[name]).splitlines(keepends=True)
                linecache.cache[path] = (0, None, lines, path)

    def _unedited_generated_files(self) -> set[str]:
        """Returns the generated files, or none if one was edited: they import each other."""
        generated = {name for name in self.paths if name.endswith(("_pb2.py", "_pb2_grpc.py"))}
        try:
            return generated if all(_is_as_generated(self.tree(n)) for n in generated) else set()
        except (SyntaxError, ValueError):
            return set()

    def launch(self, boot: Boot, places: Mapping[int, Place]) -> tuple[Launch, Entry]:
        """How a node starts, which is the same in most runs. Raises NotPython."""
        keys = self.solution.program
        assert keys
        key = repr((keys.command, boot.view, boot.params, list(places)))
        if key not in self._launches:
            if len(self._launches) >= _MOST_LAUNCHES:
                self._launches.clear()
            launch = launch_of(keys, boot.view, boot.params, places)
            self._launches[key] = launch, entry_of(launch, self.solution.files)
        return self._launches[key]

    def rpcs(self, setup: Setup) -> Rpcs:
        key = setup.algorithm, setup.own_protocol
        if key not in self._rpcs:
            self._rpcs[key] = Rpcs(setup)
        return self._rpcs[key]

    def variant(self, name: str, *, by_line: bool) -> CodeType:
        """Compiles a file. With `by_line`, another thread may run between any two lines."""
        key = name, by_line
        if key not in self._variants:
            tree = self.tree(name)
            if name not in self.shared_files:
                tree = Rewriter(name, by_line=by_line).visit(instrument(tree))
            tree = ast.fix_missing_locations(tree)
            self._variants[key] = compile(tree, self.paths[name], "exec", dont_inherit=True)
        return self._variants[key]

    def assigned_at(self, place: str) -> str:
        """What the line at a place like `server.py:12` assigns a new object to, if anything."""
        found = place and _ASSIGNED.fullmatch(self.text_at(place))
        return found[1] if found else ""

    def text_at(self, place: str) -> str:
        name, _, line = place.rpartition(":")
        return self.frame(name, int(line)).text


def _is_as_generated(tree: ast.Module) -> bool:
    """False for a module with other imports, with output, or with a servicer that was filled in."""
    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom():
                if not _GENERATED_IMPORT.fullmatch(ast.unparse(node).partition(" ")[2]):
                    return False
            case ast.Name(id="print") | ast.Global():
                return False
            case ast.ClassDef(name=name, body=body) if name.endswith("Servicer"):
                methods = [each for each in body if not isinstance(each, ast.Expr | ast.Pass)]
                if not all(isinstance(getattr(m, "body", [m])[-1], ast.Raise) for m in methods):
                    return False
    return True
