"""The catalogue. Each problem is a folder; each algorithm is a module in it with a handout.

`<problem>/handouts/<name>.md` announces `<problem>/<name>.py`, which defines `ALGORITHM`. A lab of
one's own is a folder that is named by its path, or a package with an entry point.
"""

import sys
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
            print(f"Using the lab in {folder}", file=sys.stderr)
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


def find_or_load(name: str) -> Algorithm:
    """Returns the algorithm that the user has typed: its name, or the path of a lab's folder."""
    if name in built_in():
        return find(name)
    from partita.engine import lab_folder

    if is_path(name) or lab_folder.is_lab(Path(name)):
        return _load(Path(name))
    if name not in names() and (folder := lab_folder.remembered(name)):
        raise InputError(f"give the path of this lab's folder, such as {folder}.")
    return find(name)


def find_from(folder: Path, name: str) -> Algorithm:
    """Returns the algorithm that a scenario or assignment in `folder` names, by name or by path."""
    return _load(folder / name.replace("\\", "/")) if is_path(name) else find(name)


def _load(path: Path) -> Algorithm:
    from partita.engine import lab_folder

    folder = path.parent if path.name == lab_folder.LAB_FILE else path
    if not lab_folder.is_lab(folder):
        raise InputError(f"{folder} has no lab.py. `partita new --lab NAME` writes a lab.")
    return lab_folder.load(folder, frozenset(built_in()))


def is_path(name: str) -> bool:
    """Returns True if the text can only be meant as a path, and not as an algorithm's name."""
    return name.startswith(".") or "/" in name or "\\" in name
