"""Tells whether a solution is the reference again, under other names, comments and layout."""

import ast
from collections.abc import Iterable, Iterator

from partita.grading.program_names import GENERATED
from partita.model.limits import MAX_SOLUTION_BYTES
from partita.model.setup import Solution

_NGRAM_LENGTH = 12
_COPIED = 0.6
"""Right solutions that were written apart from a reference have up to a quarter of it."""


def is_copy(solution: Solution, reference: Solution, given: Iterable[bytes] = ()) -> bool:
    return share(solution, reference, given) >= _COPIED


def share(solution: Solution, reference: Solution, given: Iterable[bytes] = ()) -> float:
    """Returns the share of the reference's n-grams of syntax that the solution has too.

    Generated modules do not count, and nor does code that every student was `given`.
    """
    wanted = _ngrams(_sources(reference)) - _ngrams(given)
    return len(wanted & _ngrams(_sources(solution))) / len(wanted) if wanted else 0


def _sources(solution: Solution) -> Iterator[bytes]:
    """Yields its Python files, as far as they fit in the size of a `Node`."""
    room = MAX_SOLUTION_BYTES
    for name, data in solution.files.items():
        if name.lower().endswith(".py") and not GENERATED.fullmatch(name) and len(data) <= room:
            room -= len(data)
            yield data


def _ngrams(sources: Iterable[bytes]) -> set[tuple[str, ...]]:
    ngrams = set()
    for source in sources:
        try:
            tree = ast.parse(source)
            functions = (ast.FunctionDef, ast.AsyncFunctionDef)
            for function in (node for node in ast.walk(tree) if isinstance(node, functions)):
                words = [word for statement in function.body for word in _words(statement)]
                ngrams |= {
                    tuple(words[at : at + _NGRAM_LENGTH])
                    for at in range(len(words) - _NGRAM_LENGTH + 1)
                }
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return ngrams


def _words(node: ast.AST) -> Iterator[str]:
    """Yields the kind of each syntax node, but not of docstrings, annotations or printing."""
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
