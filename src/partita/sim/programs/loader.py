"""Loads a program for one boot: its own modules anew, and stand-ins for some libraries."""

import posixpath
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from google.protobuf.message import Message

from partita.node import fixed_environment, isolation
from partita.node.isolation import PACKAGE
from partita.node.loader import Loader
from partita.node.program import FOLDER, Source
from partita.sim.programs import libraries, rewriter
from partita.sim.programs.busy_loops import BusyLoopDetector
from partita.sim.programs.kernel import KernelThread
from partita.sim.programs.process import Process
from partita.sim.programs.script import Entry

_READ_ARGV = ("argparse", "optparse")
_IMPORT_POLL_S, _LONGEST_IMPORT_S = 0.001, 5.0


class ProgramLoader(Loader):
    def __init__(self, process: Process, entry: Entry, *, by_line: bool) -> None:
        super().__init__(process.program, process.contract)
        self._process, self._script, self._entry = process, process.program, entry
        self._by_line = by_line
        self._importers: dict[str, KernelThread | None] = {}
        """The thread that runs each module that is half loaded."""
        added = vars(self._builtins)
        added[rewriter.ROUND] = BusyLoopDetector(process, self.own_modules).begin_round
        added[rewriter.LINE] = process.kernel.point
        added[rewriter.CATCH] = process.kernel.require_alive
        first = "" if entry.module else posixpath.dirname(entry.file)
        self._first_folders = [first, *entry.python_path]
        self._argv = [entry.file, *entry.arguments]

    def run_main(self) -> None:
        if package := self._main_package():
            self._module(package)
        super()._execute("__main__", Source(self._entry.file, None))

    def _main_package(self) -> str:
        return self._entry.module and posixpath.dirname(self._entry.file).replace("/", ".")

    def run(self, file: str, module: ModuleType) -> None:
        """Runs a file as a module.

        The module has a name under `PACKAGE`, by which `pickle` can find its classes. Its code sees
        the name that it would have in Python.
        """
        name, own = module.__name__.removeprefix(f"{PACKAGE}."), vars(module)
        if name == "__main__" and (package := self._main_package()):
            module.__package__ = f"{PACKAGE}.{package}"
        package = (module.__package__ or "").removeprefix(PACKAGE).lstrip(".")
        own[rewriter.NAME] = name
        own[rewriter.PACKAGE] = None if name == "__main__" and not self._entry.module else package
        own.update(__file__=f"{FOLDER}/{file}", __builtins__=vars(self._builtins))
        exec(self._script.variant(file, by_line=self._by_line), own)
        if file.endswith("_pb2.py"):
            for kind in own.values():
                if isinstance(kind, type) and issubclass(kind, Message):
                    kind.__module__ = module.__name__
                    isolation.share(kind)

    def own_modules(self) -> Iterator[ModuleType]:
        """Yields the modules that this boot does not share with others."""
        shared = self._script.generated.values()
        return (module for module in self.modules.values() if module not in shared)

    def _module(self, name: str) -> ModuleType:
        """Imports a module. As in Python, that waits while another thread runs the module."""
        kernel, began_s = self._process.kernel, self._process.run_time()
        while self._importers.get(name, kernel.current) is not kernel.current:
            if self._process.run_time() - began_s > _LONGEST_IMPORT_S:
                self._process.escape(f"the module {name}, which another thread keeps importing")
            kernel.wait(f"another thread's import of {name}", _IMPORT_POLL_S)
        return super()._module(name)

    def _execute(self, name: str, source: Source) -> ModuleType:
        script, file = self._script, source.file
        if file not in script.shared_files:
            self._importers[name] = self._process.kernel.current
            try:
                return super()._execute(name, source)
            finally:
                del self._importers[name]
        if file not in script.generated:
            module = script.generated[file] = super()._execute(name, source)
            isolation.share(module, *(v for v in vars(module).values() if isinstance(v, type)))
        self._register(name)
        self.modules[name] = script.generated[file]
        return script.generated[file]

    def _folders(self) -> list[str]:
        return self._on_path() if self._sys else self._first_folders

    def is_own(self, top: str) -> bool:
        """Whether the program has this module. A folder with no `__init__.py` hides no library."""
        if not top or top in self.modules:
            return True
        source = self._find(top)
        return source is not None and (source.file is not None or top not in libraries.PACKAGES)

    def imported(self, name: str) -> ModuleType | None:
        own = self.modules.get(name.removeprefix(f"{PACKAGE}."))
        is_library = name in sys.modules and name.partition(".")[0] in libraries.PACKAGES
        return own or (self.import_module(name) if is_library else None)

    def show_error(self, error: BaseException) -> None:
        """Passes an error that ends the main thread to `sys.excepthook`."""
        hook = self._sys and vars(self._sys).get("excepthook")
        if hook:
            hook(type(error), error, error.__traceback__)
        else:
            self._process.print_exception(error, "")

    def _library(self, name: str, top: str, fromlist: Any) -> ModuleType:
        if name == "sys" and not self._sys:
            path = [posixpath.join(FOLDER, folder).rstrip("/") for folder in self._first_folders]
            vars(super()._library(name, top, fromlist)).update(argv=self._argv, path=path)
        if name in ("sys", "builtins"):
            return super()._library(name, top, fromlist)
        module = libraries.library(self._script, name, tuple(fromlist))
        if top not in self._prepared:
            self._prepared.add(top)
            self._prepare(top)
        if top not in ("google", "grpc", "partita"):
            for item in fromlist:
                isolation.after_read(vars(module).get(item))
        return module

    def _prepare(self, library: str) -> None:
        if library in sys.modules:
            fixed_environment.prepare(library)
        if library in _READ_ARGV:
            isolation.assign(sys, "argv", self._argv)
        elif library == "uuid":
            isolation.assign(sys.modules["uuid"], "_last_timestamp", None)
