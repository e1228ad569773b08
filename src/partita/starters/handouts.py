"""Collects what a handout says of a lab, whatever the language."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from textwrap import dedent
from typing import Any

from partita.engine import lab_folder
from partita.engine.assumptions import Model, views
from partita.engine.settings import Settings
from partita.engine.spec import OWN_PROTOCOL_SETTLE_S, Algorithm


def handout_values(algorithm: Algorithm, own_protocol: bool = False) -> dict[str, Any]:
    """The values for handout.md.j2 that do not depend on the kind of starter."""
    kind = algorithm.problem.name.capitalize()
    problem, rules = algorithm.handout_parts()
    is_folder = algorithm.name in lab_folder.loaded
    return {
        "lab": f"{lab_folder.COPIES}/{algorithm.name}" if is_folder else algorithm.name,
        "algorithm": algorithm,
        "own_protocol": own_protocol,
        "title": f"{kind}, with a protocol of your own" if own_protocol else algorithm.title,
        "settle_s": OWN_PROTOCOL_SETTLE_S,
        "problem": problem,
        "rules": rules,
        "properties": algorithm.black_box if own_protocol else algorithm.properties,
        "parameters": [] if own_protocol else list(described_keys(algorithm.params)),
        "most_down": _most_down(algorithm),
        "wired": _has_links(algorithm.model),
    }


def _most_down(algorithm: Algorithm) -> str:
    """Returns a sentence on how many nodes may be down, if the model sets a limit."""
    model, nodes = algorithm.model, algorithm.search_nodes[1]
    if model.tolerates.isdisjoint({"crash", "restart"}) or model.max_down(nodes) >= nodes - 1:
        return ""
    limit = f"Of {nodes} nodes, at most {model.max_down(nodes)}"
    if model.survives_outages:
        return f"{limit} may stay down, though any number may be down for a while."
    return f"{limit} may be down at once."


def _has_links(model: Model) -> bool:
    nodes = tuple(range(1, max(model.min_nodes, 3) + 1))
    return any(view.links for view in views(model, nodes, next(iter(model.shapes), None)).values())


def meanings(settings: type[Settings]) -> dict[str, str]:
    """Returns the docstring under each field, by key."""
    found = {}
    for kind in reversed([each for each in settings.__mro__ if issubclass(each, Settings)]):
        (source,) = ast.parse(dedent(inspect.getsource(kind))).body
        for pair in pairwise(getattr(source, "body", ())):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return {key: found.get(key, "") for key in settings.model_fields}


def described_keys(settings: type[Settings]) -> Iterator[tuple[str, str, str]]:
    """Yields each key with its default and its meaning, as cells of a Markdown table."""
    defaults = settings().model_dump(mode="json")
    for key, meaning in meanings(settings).items():
        default = defaults[key]
        shown = default if isinstance(default, str) else json.dumps(default)
        yield f"`{key}`", "" if default in (None, [], {}) else f"`{shown}`", meaning
