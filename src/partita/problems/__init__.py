"""The catalogue. Each problem is a folder; each algorithm is a module in it with a handout.

`<problem>/handouts/<name>.md` announces `<problem>/<name>.py`, which defines `ALGORITHM`. Other
packages add theirs through the entry point group `partita.algorithms`.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from partita.engine.spec import Algorithm
from partita.model.errors import resolve

GROUP = "partita.algorithms"


@cache
def built_in() -> dict[str, str]:
    return {
        path.stem: f"{__name__}.{path.parts[-3]}.{path.stem.replace('-', '_')}"
        for path in sorted(Path(__file__).parent.glob("*/handouts/*.md"))
    }


def names() -> list[str]:
    added = sorted(entry_points(group=GROUP).names - built_in().keys())
    return [*built_in(), *added]


@cache
def find(name: str) -> Algorithm:
    """Imports only the one that is asked for."""
    if name not in built_in():
        name = resolve(name, names(), "algorithm")
    algorithm: Algorithm = (
        import_module(built_in()[name]).ALGORITHM
        if name in built_in()
        else entry_points(group=GROUP)[name].load()
    )
    return algorithm
