"""Adds to a program's code the places at which the simulator may switch threads."""

import ast

ROUND, LINE, CATCH = "__partita_round__", "__partita_line__", "__partita_catch__"
"""The added calls: before each round of a loop, before a line, and in a catch-all `except`."""
NAME, PACKAGE = "__partita_name__", "__partita_package__"
"""The variables that the code reads in place of `__name__` and `__package__`."""

_RENAMED = {"__name__": NAME, "__package__": PACKAGE}
_ENDLESS_ITERATORS = ("count", "cycle", "iter", "repeat")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Rewriter(ast.NodeTransformer):
    """With `by_line`, another thread may run between any two lines of a function or a loop."""

    def __init__(self, file: str, *, by_line: bool) -> None:
        self._file, self._by_line = file, by_line
        self._switches = False

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            node.id = _RENAMED.get(node.id, node.id)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        test = ast.BoolOp(ast.And(), [self._round(node.test), node.test])
        node.test = ast.copy_location(test, node.test)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        called = node.iter.func if isinstance(node.iter, ast.Call) else None
        if getattr(called, "id", getattr(called, "attr", "")) in _ENDLESS_ITERATORS:
            node.body.insert(0, _statement(self._round(node.iter)))
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """The thread of a process that has ended must not go on as if a call had failed."""
        self.generic_visit(node)
        if node.type is None or "BaseException" in ast.unparse(node.type):
            node.body.insert(0, _statement(_call(CATCH, node.body[0])))
        return node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        outer = self._switches
        if isinstance(node, (*_SCOPES, ast.While, ast.For)):
            self._switches = self._by_line and not isinstance(node, ast.ClassDef)
        super().generic_visit(node)
        if self._switches:
            for name in ("body", "orelse", "finalbody"):
                if isinstance(statements := getattr(node, name, None), list):
                    setattr(node, name, [each for one in statements for each in _with_point(one)])
        self._switches = outer
        return node

    def _round(self, place: ast.expr) -> ast.expr:
        return _call(ROUND, place, ast.Constant(f"{self._file}:{place.lineno}"))


def _with_point(statement: ast.stmt) -> list[ast.stmt]:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    if is_text or isinstance(statement, ast.Global | ast.Nonlocal | ast.Pass):
        return [statement]
    return [_statement(_call(LINE, statement)), statement]


def _call(function: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(function, ast.Load()), list(arguments), []), place)


def _statement(call: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(call), call)
