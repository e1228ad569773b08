"""Gives each boot its own values for the attributes that a solution sets on library objects.

Simulated nodes share one process, and a real node's process serves many boots. So `Node.queue = []`
or `sys.stdout = ...` would reach other nodes. A solution is compiled so that it announces such an
assignment, and from then on that attribute is swapped whenever another node runs.
"""

import ast
import sys
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, TypeVar

from partita.node import ambient

PACKAGE = "partita_solution"
"""The prefix of the name of each module of a solution."""

_T = TypeVar("_T")
_ABSENT = object()
_BEFORE_ASSIGNMENT, _BEFORE_VARS = "__partita_assign__", "__partita_vars__"


@dataclass(slots=True)
class _Attribute:
    target: Any
    name: str
    original: object
    by_node: dict[object, object] = field(default_factory=dict)


active = False
"""Something is isolated, so whoever changes the running node must first call `switch_to`."""

_attributes: dict[tuple[int, str], _Attribute] = {}
_exposed: dict[int, tuple[object, dict[str, object]]] = {}
"""The objects whose `__dict__` a solution has taken, each with what it held then."""
_library_objects: set[int] = set()
_modules_counted = 0


def assign(target: object, name: str, value: object) -> None:
    """Sets an attribute for the running node alone."""
    _isolate(target, name, vars(target).get(name, _ABSENT))
    setattr(target, name, value)


def switch_to(node: object) -> None:
    """Saves the values of `ambient.current`, and puts those of `node` in their place.

    None stands for no node, which has the original values.
    """
    for target, before in _exposed.values():
        now = vars(target)
        for name in now.keys() | before.keys():
            value, original = now.get(name, _ABSENT), before.get(name, _ABSENT)
            if value is not original and not _is_imported_module(value):
                _isolate(target, name, original)
    for attribute in _attributes.values():
        value = vars(attribute.target).get(attribute.name, _ABSENT)
        attribute.by_node[ambient.current] = value
        wanted = attribute.by_node.get(node, attribute.original)
        if wanted is value:
            continue
        if wanted is _ABSENT:
            delattr(attribute.target, attribute.name)
        else:
            setattr(attribute.target, attribute.name, wanted)


def reset() -> None:
    """Undoes all that nodes have set."""
    global active
    if active:
        switch_to(None)
        _attributes.clear()
        _exposed.clear()
        active = False


def announce_assignments(tree: ast.Module) -> ast.Module:
    """Rewrites `x.name = value` and `vars(x)` so that they first call one of `BUILTINS`."""
    for node in list(ast.walk(tree)):
        match node:
            case ast.Attribute(value=ast.Name(id="self")):
                pass
            case ast.Attribute(attr="__dict__", ctx=ast.Load()):
                node.value = _call(_BEFORE_VARS, node.value)
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                if node.attr.startswith("__") and not node.attr.endswith("__"):
                    node.value = _call(_BEFORE_VARS, node.value)  # A class changes such a name.
                else:
                    node.value = _call(_BEFORE_ASSIGNMENT, node.value, ast.Constant(node.attr))
            case ast.Call(func=ast.Name(id="vars") | ast.Attribute(attr="__setattr__")):
                if node.args and not isinstance(node.args[0], ast.Starred):
                    node.args[0] = _call(_BEFORE_VARS, node.args[0])
    return tree


def _call(function: str, target: ast.expr, *more: ast.expr) -> ast.expr:
    name = ast.Name(function, ast.Load())
    call = ast.Call(name, [target, *more], [])
    for node in (name, call, *more):
        ast.copy_location(node, target)
    return call


def _before_assignment(target: _T, name: str) -> _T:
    if _is_shared(target):
        _isolate(target, name, vars(target).get(name, _ABSENT))
    return target


def _before_vars(target: _T) -> _T:
    global active
    if _is_shared(target) and id(target) not in _exposed:
        _exposed[id(target)] = target, dict(vars(target))
        active = True
    return target


def _setattr(target: object, name: str, value: object, /) -> None:
    setattr(_before_assignment(target, name), name, value)


def _delattr(target: object, name: str, /) -> None:
    delattr(_before_assignment(target, name), name)


BUILTINS = {
    _BEFORE_ASSIGNMENT: _before_assignment,
    _BEFORE_VARS: _before_vars,
    "setattr": _setattr,
    "delattr": _delattr,
}
"""What a solution's code gets in place of, or beside, Python's own built-in names."""


def _isolate(target: object, name: str, original: object) -> None:
    global active
    if (id(target), name) not in _attributes:
        _attributes[id(target), name] = _Attribute(target, name, original)
        active = True


def _is_shared(target: object) -> bool:
    """Whether it is a library's module, class, function or global object."""
    global _modules_counted
    if isinstance(target, (type, FunctionType)):
        return not str(target.__module__).startswith(PACKAGE)
    if len(sys.modules) != _modules_counted:
        _modules_counted = len(sys.modules)
        for name, module in list(sys.modules.items()):
            if not name.startswith(PACKAGE):
                values = list(getattr(module, "__dict__", {}).values())
                _library_objects.update(map(id, [module, *values]))
    return id(target) in _library_objects and hasattr(target, "__dict__")


def _is_imported_module(value: object) -> bool:
    """An import adds a module to its package, and must do so for every node."""
    return type(value) is type(sys) and sys.modules.get(vars(value)["__name__"]) is value
