"""Runs Compose, v1 or v2, on the user's file and on the project that is made from it."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from partita.cluster.docker_engine import compose_command, compose_environment
from partita.cluster.machines import state_folder
from partita.model.errors import InputError, suggest
from partita.model.system import System

Config = dict[str, Any]
"""A Compose file's content, or one section of it."""

_PROGRESS = re.compile(
    r"(Creating|Starting|Pulling|Building) |Encountered errors"
    r"|(Container|Network|Volume|Image)? *\S+ +(Creat|Start|Wait|Healthy|Running|Pulling|Exited)"
    r"|time=\S+ level=warning|DEPRECATED|Install the buildx|https://docs.docker.com/go/buildx"
)


class ComposeFailed(Exception):
    """Compose ended with an error. The text is the end of its output, without its progress."""

    def __init__(self, output: str) -> None:
        lines = [line.strip() for line in output.splitlines() if line.strip()]
        telling = [line[:400] for line in dict.fromkeys(lines) if not _PROGRESS.match(line)]
        super().__init__("\n".join(telling[-15:]) or "no reason given")


def read_config(system: System) -> Config:
    """Returns the user's file as Compose reads it: merged, interpolated, with absolute paths."""
    folder = Path(system.files[0]).parent
    environment = {**os.environ, "PWD": str(folder)}
    words = [word for file in system.files for word in ("--file", file)]
    try:
        if _run(["version", "--short"], folder, environment).startswith("1."):
            config = yaml.safe_load(_run([*words, "config"], folder, environment))
            _drop_inactive_profiles(config, system)
        else:
            config = json.loads(_run([*words, "config", "--format", "json"], folder, environment))
    except ComposeFailed as failure:
        reason = " ".join(str(failure).split())
        raise InputError(f"Compose cannot read {system.files[0]}: {reason}") from None
    services = config.setdefault("services", {})
    for name in system.services:
        if name not in services:
            raise InputError(f"{system.files[0]} has no service {name}. {suggest(name, services)}")
    for service in services.values():
        service.pop("profiles", None)
    config.setdefault("name", re.sub("[^-_a-z0-9]", "", folder.name.lower()))
    return dict(config)


def _drop_inactive_profiles(config: Config, system: System) -> None:
    """Does what v2's `config` does by itself."""
    active = set(os.environ.get("COMPOSE_PROFILES", "").split(","))
    config["services"] = {
        name: service
        for name, service in config.get("services", {}).items()
        if name in system.services or not service.get("profiles") or active & {*service["profiles"]}
    }


class Project:
    """The project that Partita starts. Its name is the cluster's, and never the user's."""

    def __init__(self, cluster: str, system: System, config: Config) -> None:
        self._folder = Path(system.files[0]).parent
        file = state_folder(cluster) / "compose.yaml"
        # JSON is YAML, and v1 and v2 cannot disagree on the type of any of its values.
        file.write_text(json.dumps(config, indent=1, ensure_ascii=False), encoding="utf-8")
        self._words = ["--project-name", f"partita-{cluster}", "--file", str(file)]
        self._words += ["--project-directory", str(self._folder)]

    def run(self, *words: str, timeout_s: float | None = None) -> None:
        """Runs a Compose command. Raises ComposeFailed, or subprocess.TimeoutExpired."""
        environment = {"COMPOSE_HTTP_TIMEOUT": "300", **compose_environment()}
        _run([*self._words, *words], self._folder, environment, timeout_s)


def _run(
    words: list[str], folder: Path, environment: Mapping[str, str], timeout_s: float | None = None
) -> str:
    done = subprocess.run(
        [*compose_command(), *words],
        cwd=folder,
        env={**environment, "COMPOSE_ANSI": "never"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout_s,
    )
    if done.returncode:
        raise ComposeFailed(f"{done.stdout}\n{done.stderr}")
    return done.stdout


def escaped(text: str) -> str:
    """Keeps Compose from reading a dollar sign as a variable."""
    return text.replace("$", "$$")


def unescaped(text: str) -> str:
    return text.replace("$$", "$")
