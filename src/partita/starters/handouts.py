"""Collects what a handout says of a lab, whatever the language."""

from typing import Any

from partita.engine import lab_folder
from partita.engine.assumptions import Model, views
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
        "wired": _has_links(algorithm.model),
    }


def _has_links(model: Model) -> bool:
    nodes = tuple(range(1, max(model.min_nodes, 3) + 1))
    return any(view.links for view in views(model, nodes, next(iter(model.shapes), None)).values())
