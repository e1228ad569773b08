"""What `partita new --lab` writes: a small lab that works, for an instructor to change."""

from pathlib import Path

from partita.engine.lab_folder import LAB_FILE, NAME
from partita.model.errors import InputError
from partita.problems import built_in
from partita.starters.lab import write_files
from partita.starters.rendering import render


def write_own_lab(name: str, folder: Path) -> list[Path]:
    """Writes the four files of a lab with this name, and returns their paths."""
    if not NAME.fullmatch(name):
        raise InputError(
            "a lab's name has up to 40 lower-case letters, digits and hyphens, and begins with a "
            "letter. A folder for it may follow the name."
        )
    if name in built_in():
        raise InputError(f"Partita has a lab named {name}. Choose another name.")
    values = {"name": name, "module": name.replace("-", "_")}
    templates = {
        f"{values['module']}.proto": "lab.proto.j2",
        LAB_FILE: "lab.py.j2",
        "handout.md": "handout.md.j2",
        "reference.py": "reference.py.j2",
    }
    texts = {file: render(f"lab/{template}", values) for file, template in templates.items()}
    return write_files(folder, texts)
