"""Decides which class of a solution is its node, and checks the names of its handlers."""

import ast
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from types import FunctionType, ModuleType

from partita.model.trace import Frame
from partita.node.base import MEMBERS, Node
from partita.node.contract import Contract
from partita.node.program import Program

_TEST_WORDS = {"test", "tests", "testing", "testable", "fake", "mock", "stub", "spy", "dummy"}
_BASE_WORDS = {"base", "abstract", "common", "core", "mixin", "template", "skeleton"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class LoadError(Exception):
    """The solution has no usable node class, or lacks a handler."""

    def __init__(self, message: str, frames: tuple[Frame, ...]) -> None:
        super().__init__(message)
        self.frames = frames


def choose(main: ModuleType, program: Program, contract: Contract) -> tuple[str, str]:
    """Returns the node class's name, and a line for the log if the choice may surprise.

    Raises LoadError if there is no such class, or if several could be meant.
    """
    names = {
        value: name
        for name, value in vars(main).items()
        if isinstance(value, type) and Node in value.__mro__[1:]
    }
    if not names:
        message = "no class here extends Node. Write `class Solution(Node):`"
        raise LoadError(message, (program.frame(program.solution.main, 1),))
    kinds, notice = list(names), ""
    if len(kinds) > 1:
        candidates = _Candidates(kinds, main, program, contract)
        kinds = candidates.narrow()
        if len(kinds) > 1 and (variant := candidates.last_variant()):
            notice = (
                f"this node is a {variant.__name__}. If you meant {kinds[0].__name__}, "
                "name that class `Solution`"
            )
            kinds = [variant]
    if len(kinds) > 1:
        listed = " and ".join(kind.__name__ for kind in kinds)
        raise LoadError(
            f"{listed} extend Node, and each could be the solution. "
            "Name that one `Solution`, or move the rest to another file",
            class_line(program, kinds[-1]),
        )
    _refuse_misspellings(program, kinds[0], contract)
    return names[kinds[0]], notice


def class_line(program: Program, kind: type) -> tuple[Frame, ...]:
    heading = re.compile(rb"\s*class\s+%s\b" % re.escape(kind.__name__.encode()))
    for name in program.paths:
        for number, line in enumerate(program.solution.files[name].splitlines(), 1):
            if heading.match(line):
                return (program.frame(name, number),)
    return (program.frame(program.solution.main, 1),)


class _Candidates:
    """The subclasses of `Node` in a main module that has several."""

    def __init__(
        self, kinds: list[type], main: ModuleType, program: Program, contract: Contract
    ) -> None:
        self._kinds, self._main = kinds, main
        self._handlers = [rpc.handler for rpc in contract.rpcs]
        self._functions: dict[tuple[str, int], _Function] = {}
        self._used: set[str] = set()
        """The names that are called, or passed to a function."""
        for name, path in program.paths.items():
            for node in _nodes(program, name):
                if isinstance(node, _Function):
                    first_line = min(each.lineno for each in (node, *node.decorator_list))
                    self._functions[path, first_line] = node
                elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                    self._used.add(node.func.id)
                    if node.func.id != "super":
                        self._used.update(a.id for a in node.args if isinstance(a, ast.Name))

    def narrow(self) -> list[type]:
        """Returns the classes that could be meant.

        Each rule sets some classes aside, unless that would leave none.
        """
        rules: list[Callable[[type], bool]] = [
            self._is_test_double,
            lambda kind: not any(map(self._written, kind.__mro__)),
            lambda kind: kind.__module__ != self._main.__name__,
            self._is_unfinished_base,
            lambda kind: bool(_words(kind) & _TEST_WORDS),
            self._is_base,
            lambda kind: kind is not vars(self._main).get("Solution"),
        ]
        for is_set_aside in rules:
            self._kinds = [kind for kind in self._kinds if not is_set_aside(kind)] or self._kinds
        return self._kinds

    def last_variant(self) -> type | None:
        """Returns the class that extends all the others, unless it may be there for tests."""
        last = self._kinds[-1]
        if not all(issubclass(last, kind) for kind in self._kinds):
            return None
        is_used = last.__name__ in self._used
        has_tests = any(name.lower().startswith("test") for name in vars(self._main))
        return None if is_used or has_tests or "unittest" in vars(self._main) else last

    def _is_test_double(self, kind: type) -> bool:
        """Returns whether tests use the class in place of a base, to which it adds no handler."""
        bases = [base for base in self._kinds if base in kind.__mro__[1:]]
        if not any(self._written(base) >= self._written(kind) for base in bases):
            return False
        if any(base.__name__ == "TestCase" for base in kind.__mro__):
            return True
        send, init = (self._definition(vars(kind).get(name)) for name in ("send", "__init__"))
        sends_nothing = send is not None and not _mentions(send, "send")
        needs_arguments = init is not None and len(init.args.args) > 1 + len(init.args.defaults)
        sets_members = init is not None and bool(_assigned(init) & {"id", "send"})
        stands_alone = sends_nothing or needs_arguments or sets_members
        if all(base.__module__ == kind.__module__ for base in bases):
            return stands_alone
        # A file that extends an imported solution is most likely a variant of it.
        is_named_so = bool(_words(kind) & _TEST_WORDS)
        return kind.__name__ in self._used and (stands_alone or is_named_so)

    def _is_unfinished_base(self, kind: type) -> bool:
        return any(
            self._written(kind) < self._written(subclass) for subclass in self._subclasses(kind)
        )

    def _is_base(self, kind: type) -> bool:
        """Returns whether the class is meant to be extended, or its subclasses do all it does."""
        if not (subclasses := self._subclasses(kind)):
            return False
        lacks_handler = not all(hasattr(kind, handler) for handler in self._handlers)
        if lacks_handler or _words(kind) & _BASE_WORDS or kind.__name__.startswith("_"):
            return True
        return not any(
            self._replaces(kind, name, value)
            for subclass in subclasses
            for name, value in vars(subclass).items()
        )

    def _replaces(self, base: type, name: str, value: object) -> bool:
        """Returns whether a subclass's member changes working code, or replaces a value."""
        if name.startswith(("__", "_abc_")) and name != "__init__":
            return False
        inherited = getattr(base, name, None)
        is_new = inherited in (None, Node.start, object.__init__) or self._is_stub(inherited)
        if is_new and name not in ("__init__", "start"):
            return False
        if (definition := self._definition(value)) is None:
            return True
        added = [
            statement
            for statement in definition.body
            if not (isinstance(statement, ast.Expr | ast.Return) and _mentions(statement, name))
        ]
        if not is_new and len(definition.body) - len(added) != 1:
            return True
        known = set(MEMBERS)
        for member in (member for kind in base.__mro__ for member in vars(kind).values()):
            if isinstance(member, FunctionType) and self._definition(member):
                known.update({member.__name__, *member.__code__.co_names})
        return any(_interferes(statement, known - {"logger", "now"}) for statement in added)

    def _subclasses(self, kind: type) -> list[type]:
        return [other for other in self._kinds if kind in other.__mro__[1:]]

    def _written(self, kind: type) -> set[str]:
        """Returns the names of the class's handlers that are more than stubs."""
        methods = {name: getattr(kind, name, None) for name in self._handlers}
        return {name for name, method in methods.items() if method and not self._is_stub(method)}

    def _is_stub(self, function: object) -> bool:
        definition = self._definition(function)
        return definition is not None and all(
            isinstance(statement, ast.Pass | ast.Raise)
            or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
            for statement in definition.body
        )

    def _definition(self, function: object) -> _Function | None:
        if not isinstance(function, FunctionType):
            return None
        code = function.__code__
        return self._functions.get((code.co_filename, code.co_firstlineno))


def _nodes(program: Program, name: str) -> Iterable[ast.AST]:
    try:
        return ast.walk(program.tree(name))
    except (SyntaxError, ValueError):  # The solution has not imported this file.
        return ()


def _words(kind: type) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+", kind.__name__)}


def _interferes(statement: ast.stmt, attributes: set[str]) -> bool:
    """Returns whether a statement waits, leaves its method, or may change these attributes."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Await | ast.Raise | ast.Return | ast.Assert):
            return True
        if isinstance(node, ast.Call) and _own_attribute(node.func) in attributes:
            return True
    return bool(_assigned(statement) & attributes)


def _assigned(code: ast.AST) -> set[str]:
    """Returns the attributes of `self` that the code assigns to or into."""
    targets = (
        node
        for node in ast.walk(code)
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    )
    return set(filter(None, map(_own_attribute, targets)))


def _own_attribute(code: ast.expr) -> str | None:
    """Returns `name` for an expression that begins with `self.name`, and otherwise None."""
    while isinstance(code, ast.Attribute | ast.Subscript):
        if isinstance(code, ast.Attribute) and getattr(code.value, "id", None) == "self":
            return code.attr
        code = code.value
    return None


def _mentions(code: ast.AST, attribute: str) -> bool:
    return any(isinstance(n, ast.Attribute) and n.attr == attribute for n in ast.walk(code))


def _refuse_misspellings(program: Program, kind: type, contract: Contract) -> None:
    """Raises LoadError for an unused method that is named almost like a missing handler."""
    handlers = ["start", *(rpc.handler for rpc in contract.rpcs)]
    missing = [h for h in handlers if getattr(kind, h, None) is getattr(Node, h, None)]
    if not missing:
        return
    source = b"\n".join(program.solution.files.values())
    for name in dir(kind):
        frames = program.definition(getattr(kind, name, None))
        if not frames or name in handlers or name.startswith("__"):
            continue
        uses = re.findall(rb"[.\"']%s\b" % re.escape(name.encode()), source)
        close = get_close_matches(name.lower(), missing, n=1, cutoff=0.76)
        # `start` is optional, and `state` or `restart` may be somebody's unused helper.
        if close == ["start"] and sorted(re.sub("^_*(on)?_*", "", name.lower())) != sorted("start"):
            continue
        if close and not uses:
            raise LoadError(f"nothing ever calls {name}. Did you mean {close[0]}?", frames)
