"""Finds the Python that a solution must run on, and sets Partita up for it on this machine."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING

from partita.model.digest import digest
from partita.model.errors import InputError, MachineError

if TYPE_CHECKING:
    from python_discovery import PythonInfo

OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
"""The version that runs Partita."""
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
"""The versions that an assignment may state."""
_DOWNLOAD_S = 180


def checked_version(python: str) -> str:
    """Returns the version that `Solution.python` means, which is then safe in a path or a tag."""
    if python not in ("", OWN_PYTHON, *PYTHONS):
        raise InputError(f"Partita cannot run Python {python[:20]!r}: only {', '.join(PYTHONS)}.")
    return python or OWN_PYTHON


def executable(python: str, say: Callable[[str], None] = lambda text: None) -> str:
    """Returns an interpreter of that version which can import this Partita.

    For another version than Partita's own, it is that of a virtual environment in the user's cache,
    which is made once. Raises MachineError if that cannot be done.
    """
    if (python := checked_version(python)) == OWN_PYTHON:
        return sys.executable
    from filelock import FileLock
    from platformdirs import user_cache_path

    from partita.cluster import libraries

    labs = [entry.dist for entry in entry_points(group="partita.algorithms") if entry.dist]
    wanted = libraries.requirements(*libraries.HARNESS_LIBRARIES) + libraries.lab_requirements(labs)
    name = f"{python}-{digest([*wanted, *_own_site_folders()])[:12]}"
    folder = user_cache_path("partita") / "pythons" / name
    if os.name == "nt":
        program, packages = folder / "Scripts/python.exe", folder / "Lib/site-packages"
    else:
        program, packages = folder / "bin/python", folder / f"lib/python{python}/site-packages"
    try:
        with FileLock(folder.with_name(f"{name}.lock")):
            if not ((ready := folder / "ready").exists() and program.exists()):
                base = str(find_interpreter(python, say).system_executable)
                say(f"Fetching Python packages for Python {python} (once)")
                _run(base, "-I", "-m", "venv", "--clear", "--without-pip", str(folder))
                libraries.fetch_wheels(wanted, python, None, packages)
                # Partita and labs come from our own folders, behind the libraries of this version.
                lines = [
                    f"import site; site.addsitedir({each!a})\n" for each in _own_site_folders()
                ]
                (packages / "partita.pth").write_text("".join(lines), encoding="ascii")
                _run(str(program), "-P", "-c", "import grpc, partita.runner.trace_service")
                ready.touch()
    except OSError as error:
        raise MachineError(f"cannot set Python {python} up in {folder}: {error}") from None
    return str(program)


def find_interpreter(python: str, say: Callable[[str], None]) -> "PythonInfo":
    """Returns an installed CPython of that version. If there is none, uv may download one."""
    found = _installed(python)
    if not found and (uv := shutil.which("uv")):
        say(f"Asking uv for Python {python} (once)")
        _download(uv, python)
        found = _installed(python)
    if not found:
        raise MachineError(
            f"Python {python} is not installed. Install it, as with `uv python install {python}`."
        )
    return found


def _installed(python: str) -> "PythonInfo | None":
    from python_discovery import get_interpreter

    # pyenv's shims on the PATH start only the version that is active.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    first = [sys.executable, *map(str, sorted(pyenv.glob(f"versions/{python}.*/bin/python")))]
    return get_interpreter(
        f"cpython{python}", first, predicate=lambda found: not found.free_threaded
    )


def _download(uv: str, python: str) -> None:
    """Has uv put that version in its own store, and not on the user's PATH. It may fail."""
    settings = {"UV_PYTHON_INSTALL_BIN": "0", "UV_PYTHON_INSTALL_REGISTRY": "0"}
    try:
        subprocess.run(
            [uv, "python", "install", python],
            cwd=Path.home(),  # A uv.toml among a student's files must not choose the download.
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DOWNLOAD_S,
        )
    except subprocess.TimeoutExpired:
        raise MachineError(f"uv took over {_DOWNLOAD_S}s to download Python {python}.") from None


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
        raise MachineError(f"{command[0]} cannot run Partita: {reason[:300]}")


def _own_site_folders() -> list[str]:
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [folder for folder in sys.path if folder in known]
