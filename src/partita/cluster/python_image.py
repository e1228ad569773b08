"""Gets the image that has one version of Python, with or without a registry."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from docker.types import LogConfig

from partita.cluster.bases import Base, Recipe, Say
from partita.cluster.docker_engine import client
from partita.cluster.docker_parts import helper_labels
from partita.cluster.interpreters import find_interpreter
from partita.cluster.libraries import fetch_wheels
from partita.model.errors import MachineError

_NOT_COPIED = shutil.ignore_patterns(
    "site-packages", "dist-packages", "sitecustomize.py", "test", "config-3.*", "__pycache__"
)


def python_base(python: str) -> Base:
    return Base(f"python:{python}-slim", ("python3", "libstdc++6"))


def python_image(python: str, say: Say) -> str:
    """Returns the official image, or else Debian's Python, or else the host's on top of that."""
    base = python_base(python)
    image = base.get(say)
    version, _ = _describe(image)
    if version == python:
        return image

    def fill(context: Path, image: str) -> None:
        try:
            found = find_interpreter(python, say)
        except MachineError:
            raise MachineError(
                f"containers need Python {python}, which neither apt nor this machine has. "
                f"Pull or load {base.official} into Docker, or install Python {python} here."
            ) from None
        say(f"Making an image from this machine's Python {python} (once)")
        program, stdlib = Path(str(found.system_executable)), Path(str(found.system_stdlib))
        _copy_interpreter(program.resolve(), stdlib, context / "python")

    return Recipe("python", "python.Dockerfile", [image, python], lambda say: image, fill=fill).get(
        say
    )


def fetch_wheels_for(image: str, wanted: Sequence[str], target: Path) -> None:
    """Fetches libraries for an image's Python, so that its build needs no network.

    This happens on the host, whose package settings work.
    """
    fetch_wheels(wanted, *_describe(image), target)


def _describe(image: str) -> tuple[str, str]:
    """Returns an image's version of Python, and its kind of processor."""
    ask = "import platform, sys; print(*sys.version_info[:2], platform.machine())"
    said = client().containers.run(
        image,
        ["python3", "-c", ask],
        remove=True,
        network_mode="none",
        labels=helper_labels(),
        log_config=LogConfig(type="json-file"),  # With most other drivers, `run` returns None.
    )
    major, minor, machine = said.decode().split()
    return f"{major}.{minor}", machine


def _copy_interpreter(program: Path, stdlib: Path, target: Path) -> None:
    """Copies it with the shared libraries that came with it, and no installed package."""
    shutil.copytree(stdlib, target / "lib" / stdlib.name, ignore=_NOT_COPIED)
    for library in stdlib.parent.glob("lib*.so*"):
        shutil.copy(library, target / "lib", follow_symlinks=False)
    (target / "bin").mkdir()
    shutil.copy(program, target / "bin/python3")
    for alias in ("python", stdlib.name):
        (target / "bin" / alias).symlink_to("python3")
