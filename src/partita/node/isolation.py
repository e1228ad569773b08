"""Gives each boot its own values for what a solution changes in libraries.

Simulated nodes share one process, and a real node's process serves many boots. So `Node.queue = []`
or `sys.stdout = ...` would reach other nodes. `instrument` makes a solution announce such a
change, and from then on the value is swapped whenever another node runs.
"""

import sys
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from partita.node import ambient, instrument

PACKAGE = "partita_solution"
"""The prefix of the name of each module of a solution."""

_T = TypeVar("_T")
_ABSENT = object()
_CONTAINERS: frozenset[type] = frozenset((dict, list, set))


@dataclass(slots=True)
class _Entry:
    """One attribute of a class, or one item of a dict, which may hold an object's attributes."""

    owner: Any
    key: Any
    original: object
    by_node: dict[object, object] = field(default_factory=dict)

    def swap(self, old: object, new: object) -> None:
        value = self.by_node[old] = _items(self.owner).get(self.key, _ABSENT)
        wanted = self.by_node.get(new, self.original)
        if wanted is value:
            return
        if isinstance(self.owner, dict) and wanted is _ABSENT:
            del self.owner[self.key]
        elif isinstance(self.owner, dict):
            self.owner[self.key] = wanted
        elif wanted is _ABSENT:
            delattr(self.owner, self.key)
        else:
            setattr(self.owner, self.key, wanted)


@dataclass(slots=True)
class _Contents:
    """All that a list or a set holds."""

    owner: Any
    original: Any
    by_node: dict[object, Any] = field(default_factory=dict)

    def swap(self, old: object, new: object) -> None:
        self.by_node[old] = self.owner.copy()
        self.owner.__init__(self.by_node.get(new, self.original))


active = False
"""Something is isolated, so whoever changes the running node must first call `switch_to`."""

_isolated: dict[tuple[int, object], _Entry | _Contents] = {}
_exposed: dict[int, tuple[Any, dict[Any, object]]] = {}
"""The dicts and classes in which a solution could change any key, each with what it held before."""
_library_objects: set[int] = set()
_shared_objects: dict[int, object] = {}
_modules_seen: set[str] = set()
_modules_counted = 0


def assign(target: object, name: str, value: object) -> None:
    """Sets an attribute for the running node alone."""
    _isolate(_owner(target), name, vars(target).get(name, _ABSENT))
    setattr(target, name, value)


def share(*objects: object) -> None:
    """Declares that all nodes get these modules or classes, though no library holds them."""
    for each in objects:
        _shared_objects[id(each)] = each
        _library_objects.add(id(each))


def switch_to(node: object) -> None:
    """Saves the values of `ambient.current`, and puts those of `node` in their place.

    None stands for no node, which has the original values.
    """
    for owner, before in _exposed.values():
        now = _items(owner)
        for key in now.keys() | before.keys():
            value, original = now.get(key, _ABSENT), before.get(key, _ABSENT)
            if value is not original and not _is_imported_module(value):
                _isolate(owner, key, original)
    for each in _isolated.values():
        each.swap(ambient.current, node)


def reset() -> None:
    """Undoes all that nodes have changed."""
    global active
    if active:
        switch_to(None)
        _isolated.clear()
        _exposed.clear()
        active = False


def after_read(value: _T) -> _T:
    """Isolates a value that a solution has taken from a library, if it is a dict, list or set."""
    global active
    if type(value) in _CONTAINERS and _is_in_library(value):
        if isinstance(value, dict):
            _expose(value)
        elif isinstance(value, list | set):
            _isolated.setdefault((id(value), None), _Contents(value, value.copy()))
            active = True
    return value


def _before_assignment(target: _T, name: str) -> _T:
    if _is_shared(target):
        _isolate(_owner(target), name, vars(target).get(name, _ABSENT))
    return target


def _before_vars(target: _T) -> _T:
    if _is_shared(target):
        _expose(_owner(target))
    return target


def _getattr(target: object, name: str, /, *default: object) -> object:
    return after_read(getattr(target, name, *default))


def _setattr(target: object, name: str, value: object, /) -> None:
    setattr(_before_assignment(target, name), name, value)


def _delattr(target: object, name: str, /) -> None:
    delattr(_before_assignment(target, name), name)


BUILTINS = {
    instrument.BEFORE_ASSIGNMENT: _before_assignment,
    instrument.BEFORE_VARS: _before_vars,
    instrument.AFTER_READ: after_read,
    "getattr": _getattr,
    "setattr": _setattr,
    "delattr": _delattr,
}
"""What a solution's code gets in place of, or beside, Python's own built-in names."""


def _owner(target: object) -> Any:
    """Returns what holds an object's attributes: its dict, or a class itself.

    A class cannot be changed through its dict.
    """
    return target if isinstance(target, type) else vars(target)


def _items(owner: Any) -> Any:
    return owner if isinstance(owner, dict) else vars(owner)


def _isolate(owner: object, key: object, original: object) -> None:
    global active
    if (id(owner), key) not in _isolated:
        _isolated[id(owner), key] = _Entry(owner, key, original)
        active = True


def _expose(owner: object) -> None:
    global active
    if id(owner) not in _exposed:
        _exposed[id(owner)] = owner, dict(_items(owner))
        active = True


def _is_shared(target: object) -> bool:
    """Returns whether it is a library's module, class, function or global object."""
    if isinstance(target, (type, FunctionType)):
        return not str(target.__module__).startswith(PACKAGE) or id(target) in _shared_objects
    return _is_in_library(target) and hasattr(target, "__dict__")


def _is_in_library(value: object) -> bool:
    """Returns whether a library's module, or a class in one, holds the value."""
    global _modules_counted
    if len(sys.modules) != _modules_counted:
        _modules_counted = len(sys.modules)
        for name, module in list(sys.modules.items()):
            if name in _modules_seen or name.startswith(PACKAGE):
                continue
            _modules_seen.add(name)
            members = getattr(module, "__dict__", {})
            _library_objects.update(map(id, [module, members, *members.values()]))
            for kind in [each for each in members.values() if issubclass(type(each), type)]:
                _library_objects.update(map(id, vars(kind).values()))
    return id(value) in _library_objects


def _is_imported_module(value: object) -> bool:
    """Returns whether the value is a module that an import has added, for every node alike."""
    if type(value) is ModuleType:
        return value.__spec__ is not None
    return issubclass(type(value), ModuleType)
