"""Imports a solution, so that every boot of every node gets its own copy of each module."""

import builtins
import importlib
import importlib.util
import site
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from os import PathLike
from types import ModuleType
from typing import Any

from partita.node import (
    ambient,
    file_calls,
    files,
    fixed_environment,
    isolation,
    libraries,
    node_class,
)
from partita.node.base import Node
from partita.node.contract import Contract
from partita.node.isolation import PACKAGE
from partita.node.own_sys import OwnSys
from partita.node.program import FOLDER, Program, Source


def install() -> None:
    """Makes `importlib` find what an `import` statement would, for the whole process."""
    for owner, name, for_solution in (
        (importlib, "import_module", Loader.import_module),
        (site, "addsitedir", Loader.add_to_path),
        (importlib.util, "find_spec", Loader.find_spec),
        (importlib.util, "spec_from_file_location", Loader.spec_from_file),
    ):
        ambient.replace(owner, name, _if_solution_calls(for_solution, getattr(owner, name)))


def _if_solution_calls(method: Callable[..., Any], original: Any) -> Callable[..., Any]:
    """Returns a function that uses the node's loader only if the solution is its caller.

    Libraries call these functions too, and mean the solution's package only when they read its
    data.
    """

    def call(runtime: "ambient.RunningNode", name: str, *args: Any, **keywords: Any) -> Any:
        caller = sys._getframe(2)
        reads_data = caller.f_globals.get("__name__", "").startswith(
            ("importlib.resources", "pkgutil")
        )
        if caller.f_code.co_filename in runtime.program.names or (
            reads_data and runtime.loader.is_own(_short(name).partition(".")[0])
        ):
            return method(runtime.loader, name, *args, **keywords)
        return original(name, *args, **keywords)

    return call


class Loader:
    """Stands in for Python's import system, for one boot of one node."""

    def __init__(self, program: Program, contract: Contract) -> None:
        self._program, self._contract = program, contract
        self._builtins = ModuleType("builtins")
        vars(self._builtins).update(vars(builtins), __import__=self._import)
        vars(self._builtins).update(isolation.BUILTINS)
        self._sys: OwnSys | None = None
        self._prepared: set[str] = set()
        self.modules: dict[str, ModuleType] = {}
        """The solution's own, by the names that it imports them under."""

    def node_class(self) -> type[Node]:
        program = self._program
        main = self._execute(program.main_module, Source(program.solution.main, None))
        if program.node_name not in vars(main):
            program.node_name, program.notice = node_class.choose(main, program, self._contract)
        kind: type[Node] = vars(main)[program.node_name]
        return kind

    def imported(self, name: str) -> ModuleType | None:
        """Returns what `sys.modules` has under that name, for the solution."""
        if own := self.modules.get(_short(name)):
            return own
        if name in sys.modules and libraries.is_available(name, self._contract.api):
            return self.import_module(name)
        return None

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        name = importlib.util.resolve_name(name, package)
        return self._import(name, fromlist=("__name__",))

    def find_spec(self, name: str, package: str | None = None) -> ModuleSpec | None:
        name = _short(importlib.util.resolve_name(name, package))
        if self.is_own(name.partition(".")[0]):
            source = self._find(name)
            return source and self._spec(f"{PACKAGE}.{name}", source.file or "")
        if libraries.is_available(name, self._contract.api):
            return importlib.util.find_spec(name)
        return None

    def spec_from_file(self, name: str, location: Any, **keywords: Any) -> ModuleSpec:
        if (file := _in_solution(location)) not in self._program.paths:
            raise file_calls.missing(location)
        return self._spec(self._register(name), file)

    def add_to_path(self, folder: str) -> None:
        self.import_module("sys").path.append(folder)

    def run(self, file: str, module: ModuleType) -> None:
        """Executes one of the solution's files in that module."""
        vars(module).update(__file__=f"{FOLDER}/{file}", __builtins__=vars(self._builtins))
        exec(self._program.code(file), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level:
            name = importlib.util.resolve_name("." * level + name, globals["__package__"])
        is_own = name.partition(".")[0] == PACKAGE  # As `pickle` names it too.
        name = _short(name)
        top = name.partition(".")[0]
        if not (level or is_own or self.is_own(top)):
            return self._library(name, top, fromlist or ())
        module = self._module(name)
        if fromlist and "*" in fromlist:
            fromlist = getattr(module, "__all__", ())
        for item in fromlist or ():
            child = f"{name}.{item}".lstrip(".")
            if not hasattr(module, item) and self._find(child):
                self._module(child)
        return module if fromlist else self._module(top)

    def is_own(self, top: str) -> bool:
        """Returns whether a name with no dot means one of the solution's modules."""
        if top == self._program.main_module:  # A `queue.py` may import the standard `queue`.
            return not libraries.is_available(top, self._contract.api)
        return not top or top in self.modules or self._find(top) is not None

    def _library(self, name: str, top: str, fromlist: Any) -> ModuleType:
        if name == "sys":
            self._sys = self._sys or OwnSys(self)
            return self._sys
        if name == "builtins":
            return self._builtins
        self._require(name)
        if top not in self._prepared:
            self._prepared.add(top)
            fixed_environment.prepare(top)
        module = builtins.__import__(name, None, None, fromlist)
        for item in fromlist:
            value = isolation.after_read(getattr(module, item, None))
            if isinstance(value, ModuleType) and value.__name__ == f"{name}.{item}":
                self._require(value.__name__)
        return module

    def _require(self, library: str) -> None:
        if not libraries.is_available(library, self._contract.api):
            raise _missing(library)

    def _find(self, name: str) -> Source | None:
        parent, _, last = name.rpartition(".")
        if parent:
            package = self._find(parent)
            folders = [package.folder] if package and package.folder else []
        else:
            folders = self._folders()
        return self._program.find(last, folders)

    def _folders(self) -> list[str]:
        """Returns the solution's folders in which a top-level module is looked for."""
        return [*self._on_path(), ""] if self._sys else [""]

    def _on_path(self) -> list[str]:
        assert self._sys
        paths = (each for each in self._sys.path if isinstance(each, str | PathLike))
        return [folder for folder in map(_in_solution, paths) if folder is not None]

    def _module(self, name: str) -> ModuleType:
        if name not in self.modules:
            if not (source := self._find(name) if name else Source(None, "")):
                raise _missing(name)
            parent_name, _, last = name.rpartition(".")
            parent = self._module(parent_name) if name else None
            module = self.modules.get(name) or self._execute(name, source)
            if parent:
                setattr(parent, last, module)
        return self.modules[name]

    def _execute(self, name: str, source: Source) -> ModuleType:
        full_name = self._register(name)
        module = self.modules[name] = ModuleType(full_name)
        module.__package__ = full_name.rpartition(".")[0]
        if source.folder is not None:
            module.__package__, module.__path__ = full_name, [f"{FOLDER}/{source.folder}"]
            module.__spec__ = self._spec(full_name, f"{source.folder}/__init__.py")
        if source.file:
            try:
                self.run(source.file, module)
            except BaseException:
                self.modules.pop(name, None)  # As in Python, the next import tries again.
                raise
        return module

    def _register(self, name: str) -> str:
        """Returns the module's full name."""
        full_name = f"{PACKAGE}.{name}".rstrip(".")
        if full_name not in sys.modules:
            sys.modules.setdefault(PACKAGE, _CurrentCopy(""))
            sys.modules[full_name] = _CurrentCopy(name)
        return full_name

    def _spec(self, full_name: str, file: str) -> ModuleSpec:
        spec = ModuleSpec(full_name, _FileLoader(self, full_name, file), origin=f"{FOLDER}/{file}")
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [f"{FOLDER}/{file.rpartition('/')[0]}"]
        return spec


class _FileLoader(SourceFileLoader):
    """Loads one of the solution's files for `importlib`."""

    def __init__(self, loader: Loader, name: str, file: str) -> None:
        super().__init__(name, f"{FOLDER}/{file}")
        self._loader, self._file = loader, file

    def exec_module(self, module: ModuleType) -> None:
        self._loader.run(self._file, module)

    def get_data(self, path: str) -> bytes:
        with open(path, "rb") as file:  # noqa: PTH123
            return file.read()


def _short(name: str) -> str:
    """Returns a module's name without the prefix that the solution's own modules have."""
    top, _, rest = name.partition(".")
    return rest if top == PACKAGE else name


def _in_solution(path: Any) -> str | None:
    """Returns a path relative to the solution's folder, or None if it leads elsewhere."""
    own = files.of_current_node()
    assert own
    absolute = f"{own.absolute(path)}/"
    return absolute[len(FOLDER) :].strip("/") if absolute.startswith(f"{FOLDER}/") else None


def _missing(name: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"No module named {name!r}. {libraries.MISSING_MODULE}", name=name)


class _CurrentCopy(ModuleType):
    """Stands in `sys.modules` for the running node's copy of a module.

    Dataclasses and pickle look a class's module up there.
    """

    def __getattribute__(self, attribute: str) -> Any:
        name = super().__getattribute__("__name__")
        copy = ambient.current.loader.modules.get(name) if ambient.current else None
        return getattr(copy, attribute) if copy else super().__getattribute__(attribute)
