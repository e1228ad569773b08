"""Builds the modules that take the place of a library's, for a simulated program alone."""

import builtins
import re
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from inspect import isfunction
from types import ModuleType
from typing import Any

from partita.node import ambient, isolation

_USED = ("__all__", "__version__")
"""Python looks for a module's other special names by itself."""
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_OPERATORS = [
    f"__{name}__"
    for name in (
        *("call", "instancecheck", "subclasscheck", "enter", "exit", "getitem", "setitem"),
        *("iter", "len", "contains", "bool", "int", "index", "float", "neg", "abs", "round"),
        *("repr", "str", "format", "fspath", "eq", "ne", "lt", "le", "gt", "ge"),
        *_ARITHMETIC,
        *(f"r{name}" for name in _ARITHMETIC),
    )
]


def stand_in(name: str, real: ModuleType | None = None, /, **members: object) -> ModuleType:
    """Returns a module with only these members. Using any other leaves the simulator."""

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


def with_placeholders(library: ModuleType, items: Iterable[str]) -> ModuleType:
    """Returns a module for `from library import item`, which escapes only on use."""
    held = vars(library)
    placeholders = {
        item: _placeholder(library, item)
        for item in items
        if item not in held and item != "*" and not item.startswith("__")
    }
    if not placeholders:
        return library
    module = ModuleType(library.__name__)
    vars(module)["__getattr__"] = lambda name: (
        placeholders[name] if name in placeholders else getattr(library, name)
    )
    return module


def _placeholder(library: ModuleType, item: str) -> type:
    """Returns a class for the item, so that it may stand in an annotation or after `except`."""

    def use(*args: object, **keywords: object) -> Any:
        return getattr(library, item)

    def member(placeholder: type, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return use()

    kind = type("Placeholder", (type,), dict.fromkeys(_OPERATORS, use) | {"__getattr__": member})
    kind.__hash__ = type.__hash__  # type: ignore[method-assign,assignment]
    made: type = kind(item, (BaseException,), {"__init_subclass__": classmethod(use)})
    return made


def refuse_clashes(subclass: type, base: type, *public: str) -> None:
    """Leaves the simulator if a program's subclass uses a name that is internal to `base`."""
    if ambient.current is None or subclass.__module__.startswith("partita."):
        return
    own = [each for each in subclass.__mro__ if each.__module__ == base.__module__]
    insides = {name for name in _names_in(own) if re.match("_[^_]", name)}.union(public)
    if clashes := insides & _names_in([subclass]):
        ambient.current.escape(f"the name {min(clashes)} in a subclass of {own[0].__name__}")


def _names_in(classes: Iterable[type]) -> set[str]:
    """Their attributes, and all that their methods name."""
    names: set[str] = set()
    for each in classes:
        for name, value in vars(each).items():
            names.update((name, *(value.__code__.co_names if isfunction(value) else ())))
    return names


def overlay(real: ModuleType, /, **members: object) -> ModuleType:
    """Returns a module that is the real one, but for these members."""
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
