"""Makes the image in which an ordinary program's nodes run."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from docker.types import Mount

from partita.cluster import dockerfile, images, sandbox_container
from partita.cluster.bases import Say, pull_if_missing
from partita.cluster.claim import Claim
from partita.cluster.docker_engine import client, environment_of, logs_of, trying_to
from partita.cluster.machines import BuildFailed
from partita.cluster.solution_build import archive
from partita.cluster.supervisor.bundle import interpreter
from partita.engine.generated import with_generated
from partita.model.errors import MachineError
from partita.model.limits import MAX_BUILD_S, SANDBOX_NODE_BYTES
from partita.model.setup import DOCKERFILE, Solution
from partita.model.trace import Blame

DEFAULT_IMAGE = "partita-python-grpc"
_FOLDER = "/app"
_PATH = re.compile(rb"""(?:^|[\s"'`=])(/[A-Za-z_][\w-]{0,60}(?:[/.][\w-]{1,60}){0,8})""")
_MAX_PATHS = 100
_MAX_SEARCHED_BYTES = 256 << 10


@dataclass(frozen=True)
class ProgramImage:
    id: str
    config: dict[str, Any]
    """That of the program's own image, as Docker describes it."""


def base_name(solution: Solution) -> str | None:
    """Returns the image that the program's folder goes on, or None if its Dockerfile decides."""
    assert solution.program
    if DOCKERFILE in solution.files and not solution.program.image:
        return None
    return solution.program.image or DEFAULT_IMAGE


def build_context(solution: Solution) -> Solution | None:
    """Returns what Docker has to build, or None if it is enough to copy the folder in."""
    assert solution.program
    if (base := base_name(solution)) is None:
        # A run's folders are private without a volume, and a volume would be shared by all runs.
        text, _ = dockerfile.without_volumes(solution.files[DOCKERFILE])
    elif solution.program.build:
        folder = [f"WORKDIR {_FOLDER}"] if solution.program.command else []
        build = json.dumps(["sh", "-ec", solution.program.build])
        steps = [f"FROM {base}", "USER 0", *folder, "COPY . .", f"RUN {build}"]
        text = "\n".join(steps).encode()
    else:
        return None
    solution = _with_modules(solution)
    return replace(solution, files={**solution.files, DOCKERFILE: text})


def built_image(solution: Solution, say: Say) -> str:
    """Builds or pulls the image of a program that is trusted. Raises BuildFailed."""
    if context := build_context(solution):
        return images.solution_image(context, say)
    name = base_name(solution) or ""
    if ours := images.language_image(name, say, solution.python):
        return ours
    with trying_to(f"get {name}"):
        pull_if_missing(name, say)
    return name


def seat_image(
    claim: Claim, solution: Solution, built: str, supervisor: Mount, uids: range
) -> ProgramImage:
    """Adds the folder, unless it was built in, and makes the writable folders private to each run.

    No code of the program runs here. The new image goes with the claim.
    """
    assert solution.program
    api = client().api
    config = client().images.get(built).attrs["Config"] or {}
    base, workdir = base_name(solution), config.get("WorkingDir") or "/"
    if base and solution.program.command:
        workdir = _FOLDER
    volumes: list[str] = []
    if not base:
        _, volumes = dockerfile.without_volumes(solution.files[DOCKERFILE])
    variables = environment_of(config)
    paths = sorted(set(_named_paths(solution, config)), key=lambda path: (len(path), path))
    plan = {
        "workdir": workdir,
        "user": config.get("User") or "",
        "home": variables.get("HOME", ""),
        "volumes": [dockerfile.expand(path, variables) for path in volumes[:_MAX_PATHS]],
        "paths": paths[:_MAX_PATHS],
        "uids": [uids.start, uids.stop],
    }
    container = sandbox_container.create(
        claim,
        "layout",
        built,
        None,
        SANDBOX_NODE_BYTES,
        **as_supervisor(config, supervisor, "layout", plan),
        read_only=False,
        mounts=[supervisor],
        tmpfs=empty_volumes(config),
    )
    if base and not solution.program.build:
        api.put_archive(container, "/", archive(_with_modules(solution), workdir.strip("/")))
    api.start(container)
    if api.wait(container, timeout=MAX_BUILD_S)["StatusCode"]:
        raise _layout_failure(logs_of(container, 1).strip()[:300])
    image: str = api.commit(container)["Id"]
    api.remove_container(container, v=True)
    return ProgramImage(image, config)


def as_supervisor(
    config: dict[str, Any], supervisor: Mount, module: str, argument: object
) -> dict[str, Any]:
    """Returns the options with which a container runs a module of the supervisor, as root."""
    command = [*interpreter(supervisor["Target"]), "-m", f"partita.cluster.supervisor.{module}"]
    # A variable with no value is removed. The image's own, such as LD_PRELOAD, are not for us.
    environment = {**dict.fromkeys(environment_of(config)), "LC_ALL": "C", "TZ": "UTC0"}
    return {
        "entrypoint": [*command, json.dumps(argument)],
        "environment": environment,
        "user": "0:0",
        "init": False,
        "cap_add": ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"],
    }


def empty_volumes(config: dict[str, Any]) -> dict[str, str]:
    """Returns mounts for a base image's volumes, which would be unlimited disk that runs share."""
    return dict.fromkeys(config.get("Volumes") or (), "ro,mode=755,size=4k")


def command_of(config: dict[str, Any]) -> list[str]:
    return [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]


def _with_modules(solution: Solution) -> Solution:
    return with_generated(solution, own_image=base_name(solution) != DEFAULT_IMAGE)


def _named_paths(solution: Solution, config: dict[str, Any]) -> Iterator[str]:
    """Yields all that looks like an absolute path, since the program may write there."""
    assert solution.program
    settings = [
        *command_of(config),
        *(config.get("Env") or ()),
        *solution.program.command,
        *solution.program.env.values(),
        *solution.program.files.values(),
    ]
    yield "/data"
    for text in (*map(str.encode, settings), *solution.files.values()):
        if len(text) < _MAX_SEARCHED_BYTES and b"\0" not in text:
            yield from (path.decode() for path in _PATH.findall(text))


def _layout_failure(words: str) -> Exception:
    """Returns the error for the line in which the layout step said why it failed."""
    if re.match(r"\w+Error: ", words) and "No space left" not in words:
        return BuildFailed(Blame("load-error", f"the image's folders cannot be used: {words}"))
    return MachineError(f"Docker could not prepare the program's image: {words}")
