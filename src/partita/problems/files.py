"""Where a built-in algorithm's files lie, from the name of its module."""

from pathlib import Path

from partita.model.shipped import shipped


def reference(module_file: str, folder: str = "") -> Path:
    """Returns the reference, which lies in a folder named as the problem's unless one is given."""
    module = Path(module_file)
    return shipped("references") / (folder or module.parent.name) / module.name


def problem(module_file: str) -> Path:
    """Returns the text that says what the problem asks, whichever algorithm solves it."""
    return Path(module_file).with_name("problem.md")


def handout(module_file: str) -> Path:
    module = Path(module_file)
    return module.parent / "handouts" / f"{module.stem.replace('_', '-')}.md"
