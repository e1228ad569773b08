"""Whether a solution is the reference again, under other names, comments and layout."""

import ast
from collections.abc import Iterator

from partita.model.setup import Solution

_RUN = 12
_COPIED = 0.6
"""Right solutions that were written apart from a reference have up to a quarter of it."""


def is_copy(solution: Solution, reference: Solution) -> bool:
    return share(solution, reference) >= _COPIED


def share(solution: Solution, reference: Solution) -> float:
    """Of the reference's runs of syntax, those that the solution has too."""
    wanted = _runs(reference)
    return len(wanted & _runs(solution)) / len(wanted) if wanted else 0


def _runs(solution: Solution) -> set[tuple[str, ...]]:
    runs = set()
    for name in (name for name in solution.files if name.lower().endswith(".py")):
        try:
            tree = ast.parse(solution.files[name])
            functions = (ast.FunctionDef, ast.AsyncFunctionDef)
            for function in (node for node in ast.walk(tree) if isinstance(node, functions)):
                words = [word for statement in function.body for word in _words(statement)]
                runs |= {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return runs


def _words(node: ast.AST) -> Iterator[str]:
    """Docstrings, annotations and lines that only print do not count."""
    if isinstance(node, ast.Expr):
        called = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else ""
        if isinstance(node.value, ast.Constant) or called == "print" or "logger" in called:
            return
    if isinstance(node, ast.AnnAssign):
        if node.value:
            yield from _words(ast.Assign([node.target], node.value))
    elif not isinstance(node, ast.expr_context | ast.Pass):
        yield type(node).__name__
        for child in ast.iter_child_nodes(node):
            yield from _words(child)
