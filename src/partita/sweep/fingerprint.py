"""Hashes all the code that has a say in a run's result."""

import platform
from importlib.metadata import entry_points, version

from partita.model.digest import digest, package_digest
from partita.model.setup import Solution
from partita.problems import GROUP, built_in


def fingerprint(algorithm: str, solution: Solution) -> str:
    packages = ["partita"]
    if algorithm not in built_in():
        packages.append(entry_points(group=GROUP)[algorithm].module.partition(".")[0])
    tools = platform.python_version(), version("grpcio"), version("protobuf")
    files = (each for name in sorted(solution.files) for each in (name, solution.files[name]))
    own = repr((solution.main, solution.executables, solution.python, solution.program))
    return digest([*tools, *map(package_digest, packages), own, *files])
