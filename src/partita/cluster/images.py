"""The images of a Compose cluster. Each is made once, and named after its content."""

import re
import shutil
from codecs import BOM_UTF8
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import partita
from partita.cluster.bases import DEBIAN, PYTHON, Base, Recipe, content_tag, exists, install_wheels
from partita.cluster.bases import Say as Say
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.machines import BuildFailed as BuildFailed
from partita.cluster.solution_build import build
from partita.model.setup import DOCKERFILE, Solution

_PACKAGE = Path(partita.__file__).parent
_PYTHON = Base(PYTHON, ("python3", "libstdc++6"))
_PROMETHEUS = Base("prom/prometheus:v2.55.1", ("prometheus",))
_NFTABLES = Base(DEBIAN, ("nftables", "netbase", "python3"))
_JAVA = Base(
    DEBIAN,
    (
        *("default-jdk-headless", "findutils", "libgrpc-java", "libguava-java", "libnetty-java"),
        *("libgeronimo-annotation-1.3-spec-java", "libgoogle-common-protos-java"),
        *("libgoogle-gson-java", "libperfmark-java", "libprotobuf-java", "protobuf-compiler"),
        *("protobuf-compiler-grpc-java-plugin", "libprotobuf-dev", "grep", "sed"),
        "libc-bin",  # Without its C.UTF-8 locale, Java reads source files as ASCII.
    ),
)
_LIBRARIES = (
    "grpcio",
    "grpcio-health-checking",
    "grpcio-reflection",
    "prometheus-client",
    "protobuf",
)
# No problem, checker or reference goes into a container.
_CODE = ("__init__.py", "cluster/__init__.py", "cluster/wire.py")
_CODE_FOLDERS = ("cluster/hub", "engine", "model", "node", "v1")
_FROM_OURS = re.compile(
    rb"^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*)partita-(java|python-grpc)(?::latest)?(?!\S)",
    re.MULTILINE | re.IGNORECASE,
)


def node_image(say: Say) -> str:
    """Runs the hub and every Python node. The solution arrives later, through the hub."""
    return _node().get(say)


def prometheus_image(say: Say) -> str:
    return _PROMETHEUS.get(say)


def warden_image(say: Say) -> str:
    """Has python3, nft and /opt/warden.py."""
    return _warden().get(say)


def solution_image(solution: Solution, say: Say) -> str:
    """Raises BuildFailed if the solution is to blame, and MachineError if it is not."""
    bases, used = _languages(), {}

    def pin(line: re.Match[bytes]) -> bytes:
        base = bases[line[2].decode().lower()]
        used[base.name] = base
        return line[1] + base.tag.encode()

    dockerfile = _FROM_OURS.sub(pin, solution.files[DOCKERFILE].removeprefix(BOM_UTF8))
    files = {**solution.files, DOCKERFILE: dockerfile}
    content = [part for name in sorted(files) for part in (name, files[name])]
    tag = content_tag("solution", [*content, "\0".join(sorted(solution.executables))])
    with trying_to("build the solution"):
        if not exists(tag):
            for base in used.values():
                # With this tag, the same Dockerfile serves for `docker build` too.
                client().api.tag(base.get(say), f"partita-{base.name}", "latest")
            say("Building the solution's image")
            build(replace(solution, files=files), tag)
    return tag


def current_tags() -> set[str]:
    """All that this installation would use now, apart from solutions. It builds nothing."""
    languages = _languages().values()
    recipes = (_libraries(), _node(), _warden(), *languages)
    return {
        *(base.tag for base in (_PYTHON, _PROMETHEUS, _NFTABLES, _JAVA)),
        *(recipe.tag for recipe in recipes),
        *(f"partita-{recipe.name}:latest" for recipe in languages),
    }


def _pins(*libraries: str) -> list[str]:
    return [f"{library}=={version(library)}" for library in libraries]


def _python_with(name: str, pins: list[str]) -> Recipe:
    def fill(context: Path, say: Say) -> str:
        base = _PYTHON.get(say)
        say(f"Fetching gRPC for the {name} image (once)")
        install_wheels(pins, base, context / "lib")
        return base

    return Recipe(name, "Dockerfile", [PYTHON, *pins], fill)


def _libraries() -> Recipe:
    return _python_with("libraries", _pins(*_LIBRARIES))


def _node() -> Recipe:
    patterns = (*_CODE, *(f"{folder}/**/*.py" for folder in _CODE_FOLDERS))
    files = sorted(file for pattern in patterns for file in _PACKAGE.glob(pattern))
    libraries = _libraries()

    def fill(context: Path, say: Say) -> str:
        base = libraries.get(say)
        say("Building the node image")
        for file in files:
            copy = context / "lib/partita" / file.relative_to(_PACKAGE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        return base

    content = [part for f in files for part in (f.relative_to(_PACKAGE).as_posix(), f.read_bytes())]
    return Recipe("node", "Dockerfile", [libraries.tag, *content], fill)


def _warden() -> Recipe:
    program = (_PACKAGE / "cluster/warden.py").read_bytes()

    def fill(context: Path, say: Say) -> str:
        (context / "warden.py").write_bytes(program)
        return _NFTABLES.get(say)

    return Recipe("warden", "warden.Dockerfile", [_NFTABLES.tag, program], fill)


def _languages() -> dict[str, Recipe]:
    """What a solution's Dockerfile may start from, as `partita-<name>`."""
    # The tools are no dependency of Partita. pip takes the newest that suit this grpcio.
    grpc = [*_pins("grpcio", "grpcio-health-checking"), "grpcio-tools"]
    recipes = (
        Recipe("java", "java.Dockerfile", [_JAVA.tag], lambda _, say: _JAVA.get(say)),
        _python_with("python-grpc", grpc),
    )
    return {recipe.name: recipe for recipe in recipes}
