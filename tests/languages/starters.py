"""Starters of ordinary programs, filled in with the stored part of a student's source."""

import shutil
from pathlib import Path

import pytest

from partita.problems import find
from partita.starters.lab import write_lab

MAIN = {"python-grpc": "server.py", "go": "main.go", "java": "src/main/java/Main.java"}
PLUMBING = "The rest is the same in every lab"
NEEDS_GO = pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
NEEDS_JAVA = pytest.mark.skipif(
    not shutil.which("grpc_java_plugin"), reason="Debian's grpc-java is not installed"
)
_STUDENTS_PART = {
    "python-grpc": ("class Node(", f"\n# {PLUMBING}"),
    "java": ("public class Main {", "\n  static <T> void reply"),
}


def filled_in(language, algorithm, right="", wrong=""):
    """Writes lab/, with `wrong` in place of `right`."""
    write_lab(find(algorithm), Path("lab"), language)
    (stored,) = (Path(__file__).parent / "programs").glob(f"{algorithm}.*")
    first, after = _STUDENTS_PART[language]
    own, main = stored.read_text(encoding="utf-8"), Path("lab", MAIN[language])
    starter = main.read_text(encoding="utf-8")
    assert right in own
    own = own[own.index(first) :].replace(right, wrong)
    main.write_text(starter[: starter.index(first)] + own + starter[starter.index(after) :])
    return "lab"
