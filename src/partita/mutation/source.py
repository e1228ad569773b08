"""A Python file's syntax tree, and edits to its text that leave all other lines as they are."""

import ast
import re
from collections.abc import Iterable, Iterator
from importlib.util import decode_source
from io import BytesIO
from itertools import accumulate
from tokenize import detect_encoding
from typing import NamedTuple

Located = ast.expr | ast.stmt
Function = ast.FunctionDef | ast.AsyncFunctionDef
_OPERATOR = re.compile(r"(?:[\s)\\]|#.*)*(not\s+in|is\s+not|and|or|in|is|(?://|[-+*/%&|<>=!])=?)")
_OUTPUT = re.compile(r"print|(.*\.)?_?(log|logger|logging)\.(debug|info|warning|error|exception)")


class Edit(NamedTuple):
    """Replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Source:
    def __init__(self, data: bytes) -> None:
        """Raises SyntaxError or ValueError if the data is not Python."""
        self.text = decode_source(data)
        self.encoding, _ = detect_encoding(BytesIO(data).readline)
        self.tree = ast.parse(self.text)
        self._lines = self.text.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self.parents = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }

    def nodes(self, below: ast.AST | None = None) -> Iterator[Located]:
        """Yields the statements and expressions that have a say in what the code does."""
        parent = below or self.tree
        annotations = getattr(parent, "annotation", None), getattr(parent, "returns", None)
        for node in ast.iter_child_nodes(parent):
            if node not in annotations and not _is_inert(node):
                if isinstance(node, Located):
                    yield node
                yield from self.nodes(node)

    def function_around(self, node: ast.AST) -> Function | None:
        parent = self.parents.get(node)
        if parent is None or isinstance(parent, Function):
            return parent
        return self.function_around(parent)

    def leading_to(self, node: ast.AST) -> Iterator[Located]:
        """Yields the statements and conditions of a function that run on the way to the node."""
        parent = self.parents[node]
        for name, value in ast.iter_fields(parent):
            if isinstance(value, list) and node in value:
                yield from (
                    each for each in value[: value.index(node)] if isinstance(each, ast.stmt)
                )
            elif name in ("test", "iter", "subject"):
                yield value
        if not isinstance(parent, Function):
            yield from self.leading_to(parent)

    def start(self, node: Located) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        assert node.end_lineno and node.end_col_offset is not None
        return self._offset(node.end_lineno, node.end_col_offset)

    def text_of(self, node: Located) -> str:
        return self.text[self.start(node) : self.end(node)]

    def indent(self, statement: ast.stmt) -> str:
        """Returns what comes before the statement on its line."""
        return self.text[self._line_starts[statement.lineno - 1] : self.start(statement)]

    def replace(self, node: Located, text: str) -> Edit:
        return Edit(self.start(node), self.end(node), text)

    def replace_operator(self, left: ast.expr, text: str) -> Edit:
        """Replaces the operator that follows an operand."""
        found = _OPERATOR.match(self.text, self.end(left))
        assert found
        return Edit(*found.span(1), text)

    def insert_before(self, statement: ast.stmt, line: str) -> Edit:
        start = self.start(statement)
        return Edit(start, start, f"{line}\n{self.indent(statement)}")

    def insert_after(self, statement: ast.stmt, line: str) -> Edit:
        assert statement.end_lineno
        end = self._line_starts[statement.end_lineno] - 1
        return Edit(end, end, f"\n{self.indent(statement)}{line}")

    def import_asyncio(self) -> list[Edit]:
        """Returns the edit that imports asyncio, or none if the file does so already."""
        if re.search(r"^import asyncio\s*(#.*)?$", self.text, re.MULTILINE):
            return []
        first = next(each for each in self.tree.body if not _must_come_first(each))
        line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
        start = self._line_starts[line - 1]
        return [Edit(start, start, "import asyncio\n")]

    def edited(self, edits: Iterable[Edit]) -> str:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def _offset(self, line: int, column: int) -> int:
        """Converts a position in the tree, whose columns count the bytes of UTF-8."""
        return self._line_starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())


def _is_inert(node: ast.AST) -> bool:
    """Returns True for code in which a change could only alter a message or drop a self-check."""
    match node:
        case ast.Assert() | ast.Raise() | ast.JoinedStr() | ast.Expr(ast.Constant()):
            return True
        case ast.FunctionDef(name="__repr__" | "__str__"):
            return True
        case ast.If(test=ast.Name("TYPE_CHECKING")) | ast.If(body=[ast.Raise()], orelse=[]):
            return True
        case ast.Compare(ast.Name("__name__")):
            return True
        case ast.Expr(ast.Call(function)):
            return bool(_OUTPUT.fullmatch(ast.unparse(function)))
    return False


def _must_come_first(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.ImportFrom(module="__future__"):
            return True
    return False
