"""Loads a program for one boot: its own modules anew, and stand-ins for some libraries."""

from __future__ import annotations

import builtins
import posixpath
import sys
from functools import cache, partial
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from google.protobuf import descriptor_pool

from partita.node import files, isolation, surroundings
from partita.node.loader import Loader
from partita.node.program import FOLDER, Source
from partita.sim.programs import script as scripts
from partita.sim.programs import system
from partita.sim.programs.script import Entry, Script
from partita.sim.programs.stand_ins import overlay, private_copy

if TYPE_CHECKING:
    from partita.sim.programs.process import Process

_PACKAGES = {*sys.stdlib_module_names, "google", "grpc", "partita", "typing_extensions"}
_PACKAGES |= {"cryptography", "grpc_health", "grpc_reflection", "prometheus_client", "yaml"}
_BEYOND_THE_SIMULATOR = {
    *("_thread", "ctypes", "multiprocessing", "select", "selectors", "socketserver", "tkinter"),
    *("dbm", "mmap", "shelve", "sqlite3"),  # Their files are written in C, or stay locked.
}
_READ_ARGV = ("argparse", "optparse")


class ProgramLoader(Loader):
    def __init__(self, process: Process, entry: Entry, *, by_line: bool) -> None:
        super().__init__(process.program, process.contract)
        self._process, self._script, self._entry = process, process.program, entry
        self._by_line = by_line
        kernel = process.kernel
        names = {scripts.SPIN: kernel.spin, scripts.ROUND: kernel.round, scripts.LINE: kernel.point}
        vars(self._builtins).update(names)
        self._first_folder = "" if entry.module else posixpath.dirname(entry.file)

    def run_main(self) -> None:
        entry = self._entry
        if package := entry.module and posixpath.dirname(entry.file).replace("/", "."):
            self._module(package)
        self._execute(f"{package}.__main__".lstrip("."), Source(entry.file, None))

    def run(self, file: str, module: ModuleType) -> None:
        is_main = file == self._entry.file and module.__name__.endswith(".__main__")
        vars(module).update(__file__=f"{FOLDER}/{file}", __builtins__=vars(self._builtins))
        exec(self._script.variant(file, is_main=is_main, by_line=self._by_line), vars(module))

    def _execute(self, name: str, source: Source) -> ModuleType:
        """A generated module runs once, as protobuf's pool takes each file only once."""
        script, file = self._script, source.file
        if not (file and script.is_generated(file)):
            return super()._execute(name, source)
        if file not in script.generated:
            script.generated[file] = super()._execute(name, source)
        self._register(name)
        self.modules[name] = script.generated[file]
        return script.generated[file]

    def _folders(self) -> list[str]:
        return self._on_path() if self._sys else [self._first_folder]

    def is_own(self, top: str) -> bool:
        """As in Python, a folder with no `__init__.py` does not hide a library of its name."""
        if not top or top in self.modules:
            return True
        source = self._find(top)
        return source is not None and (source.file is not None or top not in _PACKAGES)

    def imported(self, name: str) -> ModuleType | None:
        own = self.modules.get(name)
        return own or (self.import_module(name) if name in sys.modules else None)

    def _library(self, name: str, top: str, fromlist: Any) -> ModuleType:
        if name == "sys" and not self._sys:
            vars(super()._library(name, top, fromlist)).update(
                argv=self._argv(), path=[posixpath.join(FOLDER, self._first_folder).rstrip("/")]
            )
        if name in ("sys", "builtins"):
            return super()._library(name, top, fromlist)
        self._require(name)
        if top not in self._prepared:
            self._prepared.add(top)
            surroundings.prepare(top)
            if top in _READ_ARGV:
                isolation.assign(sys, "argv", self._argv())
        module = _library(self._script, name, tuple(fromlist))
        if top not in ("google", "grpc", "partita"):
            for item in fromlist:
                isolation.after_read(vars(module).get(item))
        return module

    def _argv(self) -> list[str]:
        return [self._entry.file, *self._entry.arguments]

    def _require(self, library: str) -> None:
        top = library.partition(".")[0]
        if top in _BEYOND_THE_SIMULATOR or (top not in _PACKAGES and _is_installed(top)):
            self._process.escape(f"the library {top}")
        if top not in _PACKAGES:
            raise ModuleNotFoundError(f"No module named {top!r}", name=top)


@cache
def _is_installed(top: str) -> bool:
    with files.real_paths():
        return find_spec(top) is not None


@cache
def _library(script: Script, name: str, fromlist: tuple[str, ...]) -> ModuleType:
    """What an import statement gives for a module that is not the program's own."""
    with files.real_paths(), system.outside_any_node():
        if name.partition(".")[0] in ("google", "partita"):
            module = _with_own_pool(script, name)
            for item in fromlist:
                if hasattr(module, "__path__") and find_spec(f"{name}.{item}"):
                    _with_own_pool(script, f"{name}.{item}")
            return module if fromlist else _with_own_pool(script, name.partition(".")[0])
        stand_ins = system.stand_ins()
        if name in stand_ins:
            return stand_ins[name if fromlist else name.partition(".")[0]]
        return builtins.__import__(name, None, None, fromlist)


def _with_own_pool(script: Script, name: str) -> ModuleType:
    """A library's module. If it is generated, a copy whose messages are in the program's pool."""
    key = f"<library>/{name}"
    if key in script.generated:
        return script.generated[key]
    parent, _, last = name.rpartition(".")
    if last.endswith(("_pb2", "_pb2_grpc")) and last != "descriptor_pb2":
        module = private_copy(name, partial(_import_for_generated, script))
    elif name == "google.protobuf.descriptor_pool":
        module = overlay(descriptor_pool, Default=lambda: script.pool)
    else:
        real = builtins.__import__(name, None, None, ("__name__",))
        module = overlay(real) if hasattr(real, "__path__") else real
        if last == "descriptor_pb2":  # Files with options of their own import it.
            script.pool.AddSerializedFile(real.DESCRIPTOR.serialized_pb)
    script.generated[key] = module
    if parent:
        setattr(_with_own_pool(script, parent), last, module)
    if name == "google.protobuf":
        _with_own_pool(script, "google.protobuf.descriptor_pool")
    return module


def _import_for_generated(
    script: Script,
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Any = (),
    level: int = 0,
) -> ModuleType:
    return _library(script, name, tuple(fromlist or ()))
