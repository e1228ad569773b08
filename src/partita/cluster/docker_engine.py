"""Finding Docker and Compose, with one sentence for each way in which they can be missing."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import docker
from docker.errors import DockerException

from partita.model.errors import MachineError

LABEL = "partita"
"""Everything that Partita makes in Docker has a label that begins with this."""


@cache
def client() -> docker.DockerClient:
    try:
        return docker.from_env(timeout=300, max_pool_size=32)
    except (DockerException, OSError) as error:
        if "Permission denied" in str(error):
            problem = "Docker refuses this user: join the docker group"
        else:
            problem = "Docker is not running: install or start it"
        raise MachineError(f"{problem}, or use --backend process.") from None


def available() -> bool:
    try:
        client()
    except MachineError:
        return False
    return True


@cache
def compose_command() -> list[str]:
    """Compose v2 if it is there, else v1. PARTITA_COMPOSE names another."""
    if chosen := shlex.split(os.environ.get("PARTITA_COMPOSE", "")):
        if not shutil.which(chosen[0]):
            raise MachineError(f"PARTITA_COMPOSE names {chosen[0]}, which is not a program.")
        return chosen
    plugin = ["docker", "compose"]
    if (
        shutil.which("docker")
        and not subprocess.run([*plugin, "version"], capture_output=True).returncode
    ):
        return plugin
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    raise MachineError("Docker Compose is missing: install it, or use --backend process.")


@contextmanager
def trying_to(what: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        reason = " ".join(str(getattr(error, "explanation", None) or error).split())
        raise MachineError(f"Docker could not {what}: {reason[:300]}") from None
