"""The two images of a Compose cluster. Each is made once, and named after its content."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from docker.errors import APIError, ImageNotFound
from filelock import FileLock

import partita
from partita.cluster import debian
from partita.cluster.docker_engine import LABEL, client, trying_to
from partita.cluster.machines import state_folder
from partita.model.errors import MachineError
from partita.model.shipped import shipped

Say = Callable[[str], None]

_PYTHON = f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"
_PROMETHEUS = "prom/prometheus:v2.55.1"
_LIBRARIES = (
    "grpcio",
    "grpcio-health-checking",
    "grpcio-reflection",
    "prometheus-client",
    "protobuf",
)
# No problem, checker or reference goes into a container.
_CODE = ("__init__.py", "cluster/__init__.py", "cluster/wire.py", "cluster/hub/*.py")
_CODE_FOLDERS = ("engine", "model", "node", "v1")


def node_image(say: Say) -> str:
    """Runs the hub and every Python node. The solution arrives later, through the hub."""
    package = Path(partita.__file__).parent
    patterns = (*_CODE, *(f"{folder}/**/*.py" for folder in _CODE_FOLDERS))
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    pins = [f"{library}=={version(library)}" for library in _LIBRARIES]
    libraries = _tag("libraries", [_PYTHON, *pins])

    def build_libraries(context: Path) -> str:
        base = _base(_PYTHON, ["python3", "libstdc++6"], say)
        say("Fetching gRPC for the node image (once)")
        _install(pins, base, context / "lib")
        return base

    def build_node(context: Path) -> str:
        _ensure(libraries, build_libraries)
        say("Building the node image")
        for file in files:
            copy = context / "lib/partita" / file.relative_to(package)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        return libraries

    content = [part for f in files for part in (f.relative_to(package).as_posix(), f.read_bytes())]
    return _ensure(_tag("node", [libraries, *content]), build_node)


def prometheus_image(say: Say) -> str:
    return _base(_PROMETHEUS, ["prometheus"], say)


def _tag(name: str, content: Iterable[str | bytes]) -> str:
    digest = sha256((shipped("compose") / "Dockerfile").read_bytes())
    for part in content:
        digest.update(part.encode() if isinstance(part, str) else part)
    return f"partita-{name}:{digest.hexdigest()[:12]}"


def _exists(tag: str) -> bool:
    try:
        client().images.get(tag)
    except ImageNotFound:
        return False
    return True


def _lock(tag: str) -> FileLock:
    return FileLock(state_folder(f".{tag.partition(':')[0]}.lock"))


def _ensure(tag: str, fill: Callable[[Path], str]) -> str:
    """`fill` puts the folder `lib` into a build context and names the image to build on."""
    with trying_to(f"build {tag}"), _lock(tag):
        if not _exists(tag):
            with TemporaryDirectory(prefix="partita-") as context:
                arguments = {"BASE": fill(Path(context))}
                shutil.copy(shipped("compose") / "Dockerfile", context)
                client().images.build(
                    path=context, tag=tag, buildargs=arguments, forcerm=True, network_mode="none"
                )
    return tag


def _base(official: str, packages: Sequence[str], say: Say) -> str:
    """The official image if it is here or can be pulled, or else one made from Debian's package."""
    made = _tag(f"debian-{packages[0]}", packages)
    with trying_to(f"get {official}"), _lock(made):
        if found := next(filter(_exists, (official, made)), None):
            return found
        say(f"Pulling {official} (once)")
        try:
            client().images.pull(official)
        except (APIError, ImageNotFound):
            if not debian.available():
                raise MachineError(
                    f"Docker cannot pull {official}: check the network, or use --backend process."
                ) from None
        else:
            return official
        say(f"It cannot be pulled; making an image from the {packages[0]} package instead (once)")
        with TemporaryDirectory(prefix="partita-") as scratch:
            archive = debian.build_rootfs(packages, Path(scratch))
            changes = [f"LABEL {LABEL}.image=1", "ENV PATH=/usr/bin:/bin", "ENV LANG=C.UTF-8"]
            repository, _, tag = made.partition(":")
            client().api.import_image(str(archive), repository, tag, changes=changes)
        return made


def _install(pins: Sequence[str], base: str, target: Path) -> None:
    """On the host, whose package settings work; the build itself then needs no network."""
    ask = "import platform, sys; print(*sys.version_info[:2], platform.machine())"
    said = client().containers.run(base, ["python3", "-c", ask], remove=True, network_mode="none")
    major, minor, machine = said.decode().split()
    if (int(major), int(minor)) < (3, 11):
        raise MachineError(f"{base} has Python {major}.{minor}: load {_PYTHON} into Docker.")
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-input"),
        *("--only-binary=:all:", f"--python-version={major}.{minor}", f"--target={target}"),
        *(f"--platform={tag}_{machine}" for tag in ("manylinux2014", "manylinux_2_28")),
    ]
    done = subprocess.run([*command, *pins], capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
        raise MachineError(f"pip could not fetch gRPC for the node image: {reason}")
