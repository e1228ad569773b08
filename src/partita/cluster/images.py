"""Builds the images of a Compose cluster. Each is made once, and named after its content."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from docker.errors import APIError

import partita
from partita.cluster import language_bases
from partita.cluster.bases import DEBIAN, Base, Recipe, content_tag, exists, pull_if_missing
from partita.cluster.bases import Say as Say
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.interpreters import OWN_PYTHON, PYTHONS, checked_version
from partita.cluster.libraries import NODE_LIBRARIES, PROBLEM_LIBRARIES, requirements
from partita.cluster.machines import BuildFailed as BuildFailed
from partita.cluster.python_image import fetch_wheels_for, python_base, python_image
from partita.cluster.solution_build import build
from partita.model.errors import MachineError
from partita.model.setup import DOCKERFILE, Solution

GRAFANA = "grafana/grafana:11.6.0"
_PACKAGE = Path(partita.__file__).parent
_PROMETHEUS = Base("prom/prometheus:v2.55.1", ("prometheus",))
_NFTABLES = Base(DEBIAN, ("nftables", "netbase", "python3"))
# No reference goes into a container, and no problem or checker into a node's.
_SHARED_CODE = ("__init__.py", *(f"{each}/**/*.py" for each in ("engine", "model", "node", "v1")))
_NODE_CODE = (
    "cluster/__init__.py",
    "cluster/commands.py",
    "cluster/exit_cause.py",
    "cluster/loopback_proxy.py",
    "cluster/firewall_agent.py",
    "cluster/spawn.py",
    "cluster/wire.py",
    "cluster/hub/**/*.py",
    "cluster/supervisor/__init__.py",
    "cluster/supervisor/protocol.py",
)
_SIMULATOR_CODE = (
    *("adapter.py", "sim/**/*.py", "kit/*.py", "problems/**/*.py", "problems/*/handouts/*.md"),
    "runner/*.py",
)
NO_REFERENCES = {"partita_references/__init__.py": b""}
_FROM_OURS = re.compile(
    rb"^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*)partita-(go|java|python-grpc)(?::latest)?(?!\S)",
    re.MULTILINE | re.IGNORECASE,
)


def node_image(say: Say, python: str = "") -> str:
    """Returns the image of the hub and of every Python node. It holds no solution."""
    return _node(python).get(say)


def simulator_image(
    lab_files: Mapping[str, bytes], lab_pins: Sequence[str], say: Say, python: str = ""
) -> str:
    """Returns the image of the sandbox's simulator, with what an instructor's package adds."""
    return _simulator(python, lab_files, lab_pins).get(say)


def supervisor_image(say: Say, python: str = "") -> str:
    """Returns the image with /opt/supervisor, which starts a program's processes in any image."""
    return _supervisor(python).get(say)


def language_image(name: str, say: Say, python: str = "") -> str | None:
    """Returns the image for a name like `partita-java`, or None if it is not one of ours."""
    recipes = {f"partita-{each}": recipe for each, recipe in _languages(python).items()}
    recipe = recipes.get(name.lower().removesuffix(":latest"))
    return recipe.get(say) if recipe else None


def prometheus_image(say: Say) -> str:
    return _PROMETHEUS.get(say)


def pull_grafana(say: Say) -> None:
    """Pulls Grafana's image, for which Debian has no package to fall back on."""
    with trying_to(f"get {GRAFANA}"):
        try:
            pull_if_missing(GRAFANA, say)
        except APIError:
            advice = "check the network, or leave --grafana out."
            raise MachineError(f"Docker cannot pull {GRAFANA}: {advice}") from None


def firewall_image(say: Say) -> str:
    """Returns the image with python3, nft and /opt/firewall_agent.py."""
    return _firewall().get(say)


def solution_image(solution: Solution, say: Say) -> str:
    """Builds a solution's Dockerfile, and returns its tag.

    Raises BuildFailed if the solution is to blame, and MachineError if it is not.
    """
    bases, used = _languages(solution.python), {}

    def pin(line: re.Match[bytes]) -> bytes:
        base = bases[line[2].decode().lower()]
        used[base.name] = base
        return line[1] + base.tag.encode()

    dockerfile = _FROM_OURS.sub(pin, solution.files[DOCKERFILE].removeprefix(BOM_UTF8))
    files = {**solution.files, DOCKERFILE: dockerfile}
    executables = "\0".join(sorted(solution.executables))
    tag = content_tag("solution", [*_names_and_data(files), executables])
    with trying_to("build the solution"):
        if not exists(tag):
            for base in used.values():
                # With this tag, the same Dockerfile serves for `docker build` too.
                client().api.tag(base.get(say), f"partita-{base.name}", "latest")
            say("Building the solution's image")
            build(replace(solution, files=files), tag)
    return tag


def current_tags() -> set[str]:
    """Returns the tags that this installation would use, apart from solutions.

    It builds nothing.
    """
    tags = {base.tag for base in (python_base(OWN_PYTHON), _PROMETHEUS, _NFTABLES)}
    tags |= {base.tag for base in language_bases.BASES}
    tags.add(_firewall().tag)
    for python in {OWN_PYTHON, *PYTHONS}:
        languages = _languages(python).values()
        recipes = (_node(python), _simulator(python, {}, ()), _supervisor(python), *languages)
        tags |= {recipe.tag for recipe in recipes}
        tags |= {_libraries(python).tag, _simulator_libraries(python).tag, _grpc_tools(python).tag}
        tags |= {f"partita-{recipe.name}:latest" for recipe in languages}
    return tags


def own_files(*patterns: str) -> dict[str, bytes]:
    """Returns the files of this package that match, by their paths in a folder of libraries."""
    files = sorted(file for pattern in patterns for file in _PACKAGE.glob(pattern))
    return {file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes() for file in files}


def _python_with(python: str, name: str, wanted: list[str], below: Recipe | None = None) -> Recipe:
    python = checked_version(python)
    return Recipe(
        name,
        "Dockerfile",
        [below.tag if below else python, *wanted],
        below.get if below else partial(python_image, python),
        f"Fetching Python packages for the {name} image (once)",
        fill=lambda context, base: fetch_wheels_for(base, wanted, context / "lib"),
    )


def _libraries(python: str) -> Recipe:
    return _python_with(python, "libraries", requirements(*NODE_LIBRARIES))


def _code_on(
    libraries: Recipe, name: str, files: Mapping[str, bytes], dockerfile: str = "Dockerfile"
) -> Recipe:
    content = [libraries.tag, *_names_and_data(files)]
    in_lib = {f"lib/{path}": data for path, data in files.items()}
    return Recipe(name, dockerfile, content, libraries.get, f"Building the {name} image", in_lib)


def _names_and_data(files: Mapping[str, bytes]) -> list[str | bytes]:
    return [part for name in sorted(files) for part in (name, files[name])]


def _node(python: str) -> Recipe:
    return _code_on(_libraries(python), "node", own_files(*_SHARED_CODE, *_NODE_CODE))


def _supervisor(python: str) -> Recipe:
    files = own_files("cluster/supervisor/*.py", "cluster/spawn.py")
    # Partita's own __init__.py would import gRPC.
    files |= {"partita/__init__.py": b"", "partita/cluster/__init__.py": b""}
    return _code_on(_libraries(python), "supervisor", files, "supervisor.Dockerfile")


def _grpc_tools(python: str) -> Recipe:
    wanted = requirements("grpcio", "grpcio-tools", "protobuf")
    return _python_with(python, "grpc-tools", wanted, _libraries(python))


def _simulator_libraries(python: str, more: Sequence[str] = ()) -> Recipe:
    """Returns the recipe for the libraries of the sandbox's simulator.

    It has all that `partita-python-grpc` has, so that no import fails only when simulated.
    """
    wanted = [*requirements(*PROBLEM_LIBRARIES), *more]
    return _python_with(python, "simulator-libraries", wanted, _grpc_tools(python))


def _simulator(python: str, lab_files: Mapping[str, bytes], lab_pins: Sequence[str]) -> Recipe:
    files = {**own_files(*_SHARED_CODE, *_SIMULATOR_CODE), **NO_REFERENCES, **lab_files}
    return _code_on(_simulator_libraries(python, lab_pins), "simulator", files)


def _firewall() -> Recipe:
    program = (_PACKAGE / "cluster/firewall_agent.py").read_bytes()
    content, files = (_NFTABLES.tag, program), {"firewall_agent.py": program}
    return Recipe("warden", "firewall.Dockerfile", content, _NFTABLES.get, files=files)


def _languages(python: str) -> dict[str, Recipe]:
    """Returns the images that a solution's Dockerfile may start from, as `partita-<name>`."""
    tools = _grpc_tools(python)
    grpc = Recipe("python-grpc", "python-grpc.Dockerfile", [tools.tag], tools.get)
    recipes = (*language_bases.recipes(), grpc)
    return {recipe.name: recipe for recipe in recipes}
