"""The catalogue. Each problem is a folder; each algorithm is a module in it with a handout.

`<problem>/handouts/<name>.md` announces `<problem>/<name>.py`, which defines `ALGORITHM`. A lab of
one's own is a folder that is named by its path, or a package with an entry point.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from partita.engine.spec import GROUP as GROUP
from partita.engine.spec import Algorithm
from partita.model.errors import InputError, resolve


@cache
def built_in() -> dict[str, str]:
    """Returns the module of each algorithm that comes with Partita, by name."""
    return {
        path.stem: f"{__name__}.{path.parts[-3]}.{path.stem.replace('-', '_')}"
        for path in sorted(Path(__file__).parent.glob("*/handouts/*.md"))
    }


def names() -> list[str]:
    """Returns the names of Partita's algorithms, and then of those that packages add."""
    added = sorted(entry_points(group=GROUP).names - built_in().keys())
    return [*built_in(), *added]


@cache
def find(name: str) -> Algorithm:
    """Returns the algorithm with this name, and imports no other.

    It never takes a path, so it is safe for a name that a stored file holds.
    """
    if name not in built_in() and name not in names():
        from partita.engine import lab_folder  # The sandbox lacks the libraries that it needs.

        if folder := lab_folder.remembered(name):
            lab_folder.load(folder, frozenset(built_in()))
        name = resolve(name, names(), "algorithm")
    if name not in built_in():
        return _from_package(name)
    algorithm: Algorithm = import_module(built_in()[name]).ALGORITHM
    return algorithm


def _from_package(name: str) -> Algorithm:
    entry_point = entry_points(group=GROUP)[name]
    try:
        algorithm: Algorithm = entry_point.load()
    except (ImportError, TypeError) as error:
        raise InputError(
            f"{entry_point.module}, which adds {name}, does not load: {error}. If it was written "
            "for an earlier Partita, see the changelog."
        ) from None
    return algorithm


def find_or_load(name: str, folder: Path = Path()) -> Algorithm:
    """Returns the algorithm that the user has named: by name, or by a lab's path from `folder`."""
    if name in built_in():
        return find(name)
    from partita.engine import lab_folder

    path = folder / name.replace("\\", "/")
    if path.name == lab_folder.LAB_FILE:
        path = path.parent
    if lab_folder.is_lab(path):
        return lab_folder.load(path, frozenset(built_in()))
    if is_path(name):
        raise InputError(f"{path} has no lab.py. `partita new --lab NAME` writes a lab.")
    return find(name)


def is_path(name: str) -> bool:
    """Returns True if the text can only be meant as a path, and not as an algorithm's name."""
    return name.startswith(".") or "/" in name or "\\" in name
