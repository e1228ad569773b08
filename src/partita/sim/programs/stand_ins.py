"""Modules that take the place of a library's, for a simulated program alone."""

import builtins
from collections.abc import Callable
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from partita.node import ambient, isolation

_USED = ("__all__", "__version__")
"""Python looks for a module's other special names by itself."""


def stand_in(name: str, real: ModuleType | None = None, /, **members: object) -> ModuleType:
    """Using any other member of the real module takes the program out of the simulator."""

    def missing(member: str) -> Any:
        is_special = member.startswith("__") and member not in _USED
        is_unknown = real is not None and not hasattr(real, member)
        if is_special or is_unknown or ambient.current is None:
            raise AttributeError(f"module {name!r} has no attribute {member!r}")
        ambient.current.escape(f"{name}.{member}" if members else f"the library {name}")

    module = ModuleType(name)
    vars(module).update(members, __getattr__=missing, __all__=list(members))
    if not members:
        del module.__all__
    isolation.share(module)
    return module


def overlay(real: ModuleType, /, **members: object) -> ModuleType:
    """The real module, but for these members."""
    module = ModuleType(real.__name__)
    public = getattr(real, "__all__", [name for name in vars(real) if not name.startswith("_")])
    vars(module).update(members, __getattr__=lambda name: getattr(real, name), __all__=public)
    isolation.share(module)
    return module


def private_copy(name: str, importer: Callable[..., ModuleType]) -> ModuleType:
    """Runs a library's module once more, with other modules behind its imports."""
    spec = find_spec(name)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    module = ModuleType(name)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": importer}
    exec(spec.loader.get_code(name), vars(module))  # type: ignore[attr-defined]
    isolation.share(module)
    return module
