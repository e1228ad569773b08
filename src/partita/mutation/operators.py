"""The mutation operators. Each looks at one node, and yields the edits of each of its mutants."""

import ast
import re
from collections.abc import Callable, Iterator

from partita.mutation.source import Edit, Function, Located, Source
from partita.node.base import MEMBERS

Changes = Iterator[list[Edit]]
Operator = Callable[[Source, Located], Changes]

BOUND = 16
"""A bounded collection holds this many items, and a wrapped counter has this many values."""
_WRITE_DELAY_S, _AWAIT_S = 0.05, 0.01
_NEGATED = {
    ast.Lt: ">=",
    ast.LtE: ">",
    ast.Gt: "<=",
    ast.GtE: "<",
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.In: "not in",
    ast.NotIn: "in",
    ast.Is: "is not",
    ast.IsNot: "is",
}
_BOUNDARY = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}
_ARITHMETIC = {
    ast.Add: "-",
    ast.Sub: "+",
    ast.Mult: "//",
    ast.Div: "*",
    ast.FloorDiv: "*",
    ast.Mod: "//",
    ast.BitOr: "&",
    ast.BitAnd: "|",
}
_TERM_OR_ID = re.compile(
    r"(?<![a-z])(term|ballot|epoch|round|view|version|generation|incarnation|number|seq|sequence"
    r"|session|tag|timestamp|id|sender|origin|leader)s?(?![a-z])"
)
_BOOT_METHODS = ("__init__", "start")
_STATELESS = MEMBERS - {"disk"}


def _disk_dropped(source: Source, node: Located) -> Changes:
    if written := _written(node):
        yield [source.replace(node, "pass")]
        for key in written if len(written) > 1 else ():
            others = {other: value for other, value in written.items() if other != key}
            yield [source.replace(node, f"self.disk.update({_dict_text(others)})")]


def _disk_forgotten(source: Source, node: Located) -> Changes:
    """Removes a key at boot. Unlike a dropped write, this shows only after a restart."""
    method = source.function_around(node)
    if not (method and isinstance(owner := source.parents[method], ast.ClassDef)):
        return
    methods = {each.name: each for each in owner.body if isinstance(each, Function)}
    boot = methods.get("__init__") or methods.get("start")
    for key in _written(node):
        line = f"self.disk.pop({key}, None)" if key.startswith(("'", '"')) else "self.disk.clear()"
        if boot:
            yield [source.insert_before(boot.body[0], line)]
        else:
            lines = ["def __init__(self):", f"    {line}", "    super().__init__()"]
            last = owner.body[-1]
            yield [source.insert_after(last, f"\n{source.indent(last)}".join(lines))]


def _disk_delayed(source: Source, node: Located) -> Changes:
    if written := _written(node):
        arguments = f"{_WRITE_DELAY_S}, self.disk.update, {_dict_text(written)}"
        later = f"asyncio.get_running_loop().call_later({arguments})"
        yield [source.replace(node, later), *source.import_asyncio()]


def _disk_split(source: Source, node: Located) -> Changes:
    writes = [f"self.disk[{key}] = {value}" for key, value in _written(node).items()]
    if len(writes) > 1 and isinstance(node, ast.stmt):
        for order in (writes, writes[::-1]):
            yield [source.replace(node, f"\n{source.indent(node)}".join(order))]


def _written(node: Located) -> dict[str, str]:
    """Returns the keys and values that a statement writes to `self.disk`, as code."""
    match node:
        case ast.Assign([ast.Subscript(disk, key)], value) if _is_disk(disk):
            return {ast.unparse(key): ast.unparse(value)}
        case ast.Expr(ast.Call(ast.Attribute(disk, "update"), args, keywords)) if _is_disk(disk):
            match args:
                case [ast.Dict(keys, values)] if all(keys) and not keywords:
                    pairs = zip(filter(None, keys), values, strict=True)
                    return {ast.unparse(key): ast.unparse(value) for key, value in pairs}
                case [] if all(each.arg for each in keywords):
                    return {repr(each.arg): ast.unparse(each.value) for each in keywords}
    return {}


def _is_disk(node: ast.expr) -> bool:
    return ast.unparse(node) == "self.disk"


def _dict_text(items: dict[str, str]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in items.items()) + "}"


def _guard_removed(source: Source, node: Located) -> Changes:
    if isinstance(node, ast.Compare) and _TERM_OR_ID.search(source.text_of(node).lower()):
        yield from _condition_removed(source, node)


def _condition_removed(source: Source, node: Located) -> Changes:
    """Replaces a condition with the constant under which it holds nothing back."""
    if isinstance(node, ast.BoolOp) or any(isinstance(n, ast.NamedExpr) for n in ast.walk(node)):
        return
    match source.parents[node]:
        case ast.BoolOp(operator):
            yield [source.replace(node, str(isinstance(operator, ast.And)))]
        case ast.If(test, [*_, ast.Return() | ast.Continue()], []) if test is node:
            yield [source.replace(node, "False")]
        case ast.If(test) | ast.IfExp(test) if test is node:
            yield [source.replace(node, "True")]
        case ast.comprehension(ifs=tests) if node in tests:
            yield [source.replace(node, "True")]
        case ast.Assign() | ast.Return() if isinstance(node, ast.Compare):
            yield [source.replace(node, "True")]


def _collection_bounded(source: Source, node: Located) -> Changes:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(collection, "append"))):
            eviction = "del {0}[0]"
        case ast.Expr(ast.Call(ast.Attribute(collection, "add"))):
            eviction = "{0}.pop()"
        case ast.Assign([ast.Subscript(collection)]) if _is_dict(source, collection):
            eviction = "del {0}[next(iter({0}))]"
        case _:
            return
    if (name := ast.unparse(collection)).startswith("self."):
        yield [source.insert_after(node, f"if len({name}) > {BOUND}: {eviction.format(name)}")]


def _is_dict(source: Source, node: ast.expr) -> bool:
    """Returns whether the file somewhere assigns a dictionary to the expression."""
    assignment = rf"{re.escape(ast.unparse(node))}(:.*)? = (\{{|[\w.]*([dD]ict|Counter)\b)"
    return bool(re.search(assignment, source.text))


def _counter_wrapped(source: Source, node: Located) -> Changes:
    match node, source.parents[node]:
        case ast.AugAssign(ast.Attribute() | ast.Subscript() as target, ast.Add(), step), _:
            if ast.unparse(step) == "1":
                counter = source.text_of(target)
                yield [source.replace(node, f"{counter} = ({counter} + 1) % {BOUND}")]
        case ast.BinOp(), ast.Call(ast.Name("range")):
            pass
        case ast.BinOp(old, ast.Add(), ast.Constant(1)), ast.Assign() | ast.Call() | ast.keyword():
            if "self." in source.text_of(old):
                yield [source.replace(node, f"({source.text_of(node)}) % {BOUND}")]


def _await_inserted(source: Source, node: Located) -> Changes:
    """Lets other handlers run after the node's state was used, and before the node acts on it."""
    function = source.function_around(node)
    if not (function and isinstance(node, ast.stmt)) or isinstance(node, Function):
        return
    first_line, _, _ = source.text_of(node).partition("\n")
    before = " ".join(map(source.text_of, source.leading_to(node)))
    if "self." not in first_line or set(re.findall(r"self\.(\w+)", before)) <= _STATELESS:
        return
    edits = [source.insert_before(node, f"await asyncio.sleep({_AWAIT_S})")]
    if isinstance(function, ast.FunctionDef):
        # Only a peer's handler is sure to be awaited once it is a coroutine.
        if not function.name.startswith("on_") or re.search(rf"\.{function.name}\b", source.text):
            return
        edits.append(Edit(source.start(function), source.start(function), "async "))
    yield [*edits, *source.import_asyncio()]


def _comparison(source: Source, node: Located) -> Changes:
    return _comparisons_swapped(source, node, _NEGATED)


def _boundary(source: Source, node: Located) -> Changes:
    return _comparisons_swapped(source, node, _BOUNDARY)


def _comparisons_swapped(
    source: Source, node: Located, swaps: dict[type[ast.cmpop], str]
) -> Changes:
    if isinstance(node, ast.Compare):
        for left, operator in zip([node.left, *node.comparators], node.ops, strict=False):
            if new := swaps.get(type(operator)):
                yield [source.replace_operator(left, new)]


def _boolean(source: Source, node: Located) -> Changes:
    yield from _condition_removed(source, node)
    match node:
        case ast.BoolOp(operator, operands):
            new = "or" if isinstance(operator, ast.And) else "and"
            yield [source.replace_operator(left, new) for left in operands[:-1]]
        case ast.UnaryOp(ast.Not()):
            yield [source.replace(node, source.text_of(node).removeprefix("not").lstrip())]
        case ast.Constant(bool(value)):
            yield [source.replace(node, str(not value))]
        case ast.Call(ast.Name("any" | "all" as name) as function):
            yield [source.replace(function, "all" if name == "any" else "any")]


def _arithmetic(source: Source, node: Located) -> Changes:
    match node:
        case ast.BinOp(left, operator) if type(operator) in _ARITHMETIC:
            yield [source.replace_operator(left, _ARITHMETIC[type(operator)])]
        case ast.AugAssign(target, operator) if type(operator) in _ARITHMETIC:
            yield [source.replace_operator(target, f"{_ARITHMETIC[type(operator)]}=")]
        case ast.Call(ast.Name("min" | "max" as name) as function):
            yield [source.replace(function, "max" if name == "min" else "min")]


def _constant(source: Source, node: Located) -> Changes:
    match node:
        case ast.Constant(bool()):
            pass
        case ast.Constant(int(value)):
            yield [source.replace(node, str(value + 1))]
            if value > 0:
                yield [source.replace(node, str(value - 1))]
        case ast.Constant(float(value)):
            yield [source.replace(node, str(value * 10))]


def _statement_removed(source: Source, node: Located) -> Changes:
    """Spares what defines a name, since its removal could only raise an error."""
    function = source.function_around(node)
    match node:
        case ast.Expr() | ast.AugAssign() | ast.Delete() | ast.Break():
            is_removable = True
        case ast.Assign([ast.Attribute() | ast.Subscript()]):
            is_removable = not function or function.name not in _BOOT_METHODS
        case ast.Assign([ast.Name(name)]) if function:
            before = source.text[source.start(function) : source.start(node)]
            is_removable = bool(re.search(rf"^\s*{name} = ", before, re.MULTILINE))
        case ast.Return(None) | ast.Continue():
            # Where it stands alone under an `if`, removing the condition does the same.
            is_removable = len(getattr(source.parents[node], "body", ())) > 1
        case _:
            is_removable = False
    if is_removable:
        yield [source.replace(node, "pass")]


OPERATORS: dict[str, Operator] = {
    "disk-dropped": _disk_dropped,
    "disk-forgotten": _disk_forgotten,
    "disk-delayed": _disk_delayed,
    "disk-split": _disk_split,
    "guard-removed": _guard_removed,
    "collection-bounded": _collection_bounded,
    "counter-wrapped": _counter_wrapped,
    "await-inserted": _await_inserted,
    "comparison": _comparison,
    "boundary": _boundary,
    "boolean": _boolean,
    "arithmetic": _arithmetic,
    "constant": _constant,
    "statement-removed": _statement_removed,
}
"""A mutant that two operators make belongs to the first."""
