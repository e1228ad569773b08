"""Lists the libraries that Partita needs on another Python or machine, and fetches them."""

import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import Distribution, distribution, distributions, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from partita.model.errors import MachineError

NODE_LIBRARIES = (
    "cryptography",
    "grpcio",
    "grpcio-health-checking",
    "grpcio-reflection",
    "h2",
    "msgspec",
    "prometheus-client",
    "protobuf",
    "tzdata",
)
PROBLEM_LIBRARIES = ("greenlet", "networkx", "pydantic")
"""What the engine and the problems import, beyond what a node does."""
HARNESS_LIBRARIES = (
    *NODE_LIBRARIES,
    *PROBLEM_LIBRARIES,
    *("docker", "filelock", "jinja2", "packaging", "platformdirs", "psutil", "pyyaml", "rich"),
    "grpcio-tools",
)
"""All that searching and grading import."""


def requirements(*libraries: str) -> list[str]:
    """Returns pip's requirements for some of Partita's dependencies."""
    declared = list(_dependencies(distribution("partita")))
    return [_up_to_installed(library, declared) for library in libraries]


def lab_requirements(labs: Iterable[Distribution]) -> list[str]:
    """Returns pip's requirements for what instructors' own packages depend on."""
    declared = [each for lab in labs for each in _dependencies(lab)]
    names = {canonicalize_name(each.name) for each in declared} - {"partita"}
    return [_up_to_installed(name, declared) for name in sorted(names)]


def _dependencies(package: Distribution, **markers: str) -> Iterator[Requirement]:
    """Yields what a package needs here, or where these environment markers hold."""
    for requirement in map(Requirement, package.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": "", **markers}):
            yield requirement


def _up_to_installed(name: str, declared: Sequence[Requirement]) -> str:
    """Asks for the installed version or, on a Python that it does not support, an older one."""
    limits = [f"<={Version(version(name)).public}"]
    for requirement in declared:
        if canonicalize_name(requirement.name) == canonicalize_name(name):
            limits += sorted(map(str, requirement.specifier))
    return name + ",".join(limits)


def fetch_wheels(wanted: Sequence[str], python: str, machine: str | None, target: Path) -> None:
    """Unpacks libraries for a version of Python on a kind of Linux machine, or on this machine."""
    options = ["--no-compile", f"--python-version={python}", f"--target={target}"]
    markers = {"python_version": python, "python_full_version": f"{python}.0"}
    if machine:
        options += [f"--platform={tag}_{machine}" for tag in ("manylinux2014", "manylinux_2_28")]
        markers |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
        markers["platform_machine"] = machine
    _pip_install(*options, *wanted)
    # pip reads markers as our own Python would, and so leaves out what only the other one needs.
    if missing := _missing_in(target, markers):
        _pip_install(*options, *missing)


def _missing_in(folder: Path, markers: Mapping[str, str]) -> list[str]:
    packages = list(distributions(path=[str(folder)]))
    present = {canonicalize_name(package.name) for package in packages}
    needed = (each for package in packages for each in _dependencies(package, **markers))
    return sorted(
        {
            f"{each.name}{each.specifier}"
            for each in needed
            if canonicalize_name(each.name) not in present
        }
    )


def _pip_install(*arguments: str) -> None:
    always = ("--quiet", "--no-input", "--no-user", "--only-binary=:all:")
    command = [sys.executable, "-P", "-m", "pip", "install", *always, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["no reason given"]
        reason = next((line for line in reversed(lines) if line.startswith("ERROR")), lines[-1])
        raise MachineError(f"pip could not fetch the libraries: {reason}")
