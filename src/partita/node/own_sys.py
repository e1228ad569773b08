"""Gives each boot of each node its own view of the `sys` module."""

import io
import sys
from collections.abc import Iterator, MutableMapping
from types import ModuleType
from typing import Any

from partita.node import isolation
from partita.node.ambient import SolutionModules
from partita.node.program import FOLDER


class OwnSys(ModuleType):
    """A `sys` with its own `path`, `modules` and other lists and dicts. The rest is shared."""

    def __init__(self, loader: SolutionModules) -> None:
        super().__init__("sys")
        vars(self).update(path=[FOLDER], modules=_Modules(loader))

    def __getattr__(self, name: str) -> Any:
        value = getattr(sys, name)
        if type(value) in (list, dict):
            value = vars(self)[name] = value.copy()
        return value

    def __dir__(self) -> list[str]:
        return sorted({*dir(sys), *vars(self)})

    @property
    def __all__(self) -> list[str]:
        return [name for name in dir(self) if not name.startswith("_")]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("stdin", "stdout", "stderr"):
            vars(self)[name] = value
            return
        if isinstance(value, io.TextIOWrapper) and not value.closed and value.writable():
            value.reconfigure(line_buffering=True)  # Or a line would miss its place in the trace.
        isolation.assign(sys, name, value)


class _Modules(MutableMapping[str, ModuleType]):
    """The boot's own modules, and the libraries that it may import."""

    def __init__(self, loader: SolutionModules) -> None:
        self._loader = loader

    def __getitem__(self, name: str) -> ModuleType:
        if module := self._loader.imported(name):
            return module
        raise KeyError(name)

    def __setitem__(self, name: str, module: ModuleType) -> None:
        self._loader.modules[name] = module

    def __delitem__(self, name: str) -> None:
        self._loader.modules.pop(name, None)

    def __iter__(self) -> Iterator[str]:
        return (name for name in {**sys.modules, **self._loader.modules} if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def copy(self) -> dict[str, ModuleType]:
        return dict(self)
