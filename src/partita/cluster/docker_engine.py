"""Finds Docker and Compose, and explains each way in which they can be missing."""

import os
import shlex
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import docker
from docker.auth import AuthConfig, convert_to_hostname
from docker.credentials import Store, StoreError
from docker.errors import DockerException, InvalidConfigFile
from docker.utils.config import find_config_file

from partita.model.errors import MachineError

LABEL = "partita"
"""Everything that Partita makes in Docker has a label that begins with this."""

_NOT_FOR_OUR_PROJECT = ("COMPOSE_PROFILES", "DOCKER_DEFAULT_PLATFORM")


class _Credentials(AuthConfig):
    """The user's registry logins, without those whose credential helper is missing or fails.

    The SDK asks every helper before any build or pull, although public images need no login.
    """

    def get_all_credentials(self) -> dict[str, Any]:
        registries = {*self.auths, *self.cred_helpers}
        if self.creds_store:
            with _ignoring_a_broken_helper():
                registries.update(Store(self.creds_store).list())  # type: ignore[no-untyped-call]
        logins = {}
        for registry in registries:
            if login := self.resolve_authconfig(registry):
                logins[registry] = logins[convert_to_hostname(registry)] = login
        return logins

    def resolve_authconfig(self, registry: str | None = None) -> Any:
        with _ignoring_a_broken_helper():
            return super().resolve_authconfig(registry)
        return AuthConfig({"auths": self.auths}).resolve_authconfig(registry)


@contextmanager
def _ignoring_a_broken_helper() -> Iterator[None]:
    # The last three come from a helper that prints something else than a login.
    with suppress(DockerException, StoreError, KeyError, TypeError, ValueError):
        yield


@cache
def client() -> docker.DockerClient:
    try:
        made = docker.from_env(timeout=300, max_pool_size=32)
    except (InvalidConfigFile, ValueError) as error:
        raise MachineError(
            f"Docker's settings, in {find_config_file()!s}, are damaged: {error}"
        ) from None
    except (DockerException, OSError) as error:
        if "Permission denied" in str(error):
            problem = "Docker refuses this user: join the docker group"
        else:
            problem = "Docker is not running: install or start it"
        raise MachineError(f"{problem}, or use --backend process.") from None
    # The SDK has no public way to give a build its credentials.
    api: Any = made.api
    warnings.filterwarnings("ignore", "docker-credential-.* not installed")
    api._auth_configs = _Credentials(api._auth_configs)
    return made


def available() -> bool:
    try:
        client()
    except MachineError:
        return False
    return True


@cache
def compose_command() -> list[str]:
    """Returns the command of Compose v2, or else of v1. PARTITA_COMPOSE names another."""
    if chosen := shlex.split(os.environ.get("PARTITA_COMPOSE", "").replace(os.sep, "/")):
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


def compose_environment() -> dict[str, str]:
    """Returns our environment without the settings that the user made for their own projects.

    Our images are built for the daemon's own platform, and we choose the profiles.
    """
    return {key: value for key, value in os.environ.items() if key not in _NOT_FOR_OUR_PROJECT}


def environment_of(config: dict[str, Any]) -> dict[str, str]:
    """Returns the variables in the `Config` of an image or a container."""
    return dict(line.partition("=")[::2] for line in config.get("Env") or ())


def logs_of(container: str, lines: int, **options: Any) -> str:
    """Returns the last lines of a container's output."""
    output: bytes = client().api.logs(container, tail=lines, **options)
    return output.decode(errors="replace")


@contextmanager
def trying_to(what: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        reason = " ".join(str(getattr(error, "explanation", None) or error).split())
        raise MachineError(f"Docker could not {what}: {reason[:300]}") from None
