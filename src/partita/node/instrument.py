"""Rewrites a solution's syntax tree so that `isolation` hears of each change to a library."""

import ast

BEFORE_ASSIGNMENT = "__partita_assign__"
BEFORE_VARS = "__partita_vars__"
AFTER_READ = "__partita_read__"
"""The names of the added calls. Each returns its first argument."""


def instrument(tree: ast.Module) -> ast.Module:
    """Adds a call wherever the code could change an object that is not its own."""
    nodes = list(ast.walk(tree))
    aliases = (node for node in nodes if isinstance(node, ast.alias))
    imported = {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
    untouched = {inner for node in nodes for part in _as_written(node) for inner in ast.walk(part)}
    # Inner nodes come last, so each chain of attributes is still whole when it is looked at.
    for node in nodes:
        if node not in untouched:
            _announce_read(node, imported)
            _announce_change(node)
    return tree


def _as_written(node: ast.AST) -> list[ast.AST]:
    """Returns the parts of a syntax node that must not be rewritten.

    A pattern may hold no call, and the text of an annotation is read by dataclasses.
    """
    if isinstance(node, ast.pattern):
        return [node]
    return [part for name in ("annotation", "returns") if (part := getattr(node, name, None))]


def _announce_read(node: ast.AST, imported: set[str]) -> None:
    """Wraps an imported name's attribute in a call, where it could be changed or kept."""
    if isinstance(node, ast.Attribute | ast.Subscript | ast.Assign | ast.Return):
        value = node.value
        if isinstance(value, ast.Attribute) and (
            _first_name(value) in imported or value.attr in ("__annotations__", "__globals__")
        ):
            node.value = _call(AFTER_READ, value)


def _announce_change(node: ast.AST) -> None:
    match node:
        case ast.Attribute(value=ast.Name(id="self")):
            pass
        case ast.Attribute(attr="__dict__", ctx=ast.Load()):
            node.value = _call(BEFORE_VARS, node.value)
        case ast.Attribute(ctx=ast.Store() | ast.Del()):
            if node.attr.startswith("__") and not node.attr.endswith("__"):
                node.value = _call(BEFORE_VARS, node.value)  # A class changes such a name.
            else:
                node.value = _call(BEFORE_ASSIGNMENT, node.value, ast.Constant(node.attr))
        case ast.Call(func=ast.Name(id="vars") | ast.Attribute(attr="__setattr__")):
            if node.args and not isinstance(node.args[0], ast.Starred):
                node.args[0] = _call(BEFORE_VARS, node.args[0])


def _first_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _call(function: str, target: ast.expr, *more: ast.expr) -> ast.expr:
    name = ast.Name(function, ast.Load())
    call = ast.Call(name, [target, *more], [])
    for node in (name, call, *more):
        ast.copy_location(node, target)
    return call
