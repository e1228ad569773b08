"""Gives a system volumes of its own, so that it writes to nothing of the user's.

Named volumes start empty. A file or folder of the host that some service may write is copied.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from docker.errors import ContainerError, NotFound
from docker.types import Mount

from partita.cluster import docker_parts
from partita.cluster.bases import Say
from partita.cluster.claim import Claim
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.machines import state_folder
from partita.cluster.systems.compose_tool import Config, escaped, unescaped
from partita.model.errors import InputError, MachineError

MAX_COPY_BYTES, MAX_COPY_FILES = 1 << 30, 200_000
_SHORT_MOUNT = re.compile(r"(?:(.+):)?(/[^:]*)(?::([\w,]+))?")
_OF_THE_SYSTEM = re.compile(
    r"/(proc|sys|dev(?!/shm/)|lib/modules|var/lib/docker)(/.*)?|(/var)?/run(/docker\.sock)?|/"
)


class Storage:
    """Rewrites the mounts of one system, and makes the copies that they need."""

    def __init__(
        self, config: Config, folder: Path, claim: Claim, helper_image: str, say: Say
    ) -> None:
        self._defined = {key: each or {} for key, each in (config.get("volumes") or {}).items()}
        self._services = config["services"].values()
        self._folder, self._claim = folder, claim
        self._helper_image, self._say = helper_image, say
        self._volumes: Config = {}
        self._copies: dict[Path, Config] = {}

    def make_private(self) -> Config:
        """Rewrites each service's mounts, and returns the project's `volumes` section."""
        mounts = [self._parse(each) for s in self._services for each in s.get("volumes", ())]
        written = {mount.get("source") for mount in mounts if not mount.get("read_only")}
        for service in self._services:
            if entries := service.get("volumes"):
                service["volumes"] = [self._private(entry, written) for entry in entries]
        return self._volumes

    def _parse(self, entry: Config | str) -> Config:
        """Returns the long form. A volume that only stands for a folder becomes a bind mount."""
        if isinstance(entry, dict):
            mount = entry
        elif found := _SHORT_MOUNT.fullmatch(entry):
            source, target, options = found.groups("")
            kind = "volume" if not source or source in self._defined else "bind"
            read_only = "ro" in options.split(",")
            mount = {"type": kind, "source": source, "target": target, "read_only": read_only}
        else:
            raise InputError(f"cannot read the mount {entry[:200]!r}.")
        if mount["type"] == "volume":
            settings = self._defined.get(mount.get("source"), {}).get("driver_opts", {})
            if "bind" in settings.get("o", "").split(",") and "device" in settings:
                return mount | {
                    "type": "bind",
                    "source": settings["device"],
                    "stands_for_folder": True,
                }
        return mount

    def _private(self, entry: Config | str, written: set[str | None]) -> Config | str:
        mount = self._parse(entry)
        source = mount.get("source")
        if mount["type"] == "volume" and source:
            self._declare(source, read_only=source not in written)
        if mount["type"] != "bind" or not source or _OF_THE_SYSTEM.fullmatch(source):
            return entry
        place = {"target": mount["target"], "read_only": bool(mount.get("read_only"))}
        path = self._folder / unescaped(source)
        # Docker would create a missing folder on the host, even for a read-only mount.
        if not os.path.exists(path) or (source in written and (path.is_dir() or path.is_file())):  # noqa: PTH110
            if path not in self._copies:
                self._copies[path] = self._copy(path)
            return self._copies[path] | place
        if mount.get("stands_for_folder"):
            return {"type": "bind", "source": escaped(str(path)), **place}
        return entry

    def _declare(self, key: str, *, read_only: bool) -> None:
        if key in self._volumes:
            return
        volume = self._defined[key]
        self._volumes[key] = {}
        if volume.get("external") and read_only and _exists(volume.get("name", key)):
            self._volumes[key] = {"external": True, "name": volume.get("name", key)}
        elif volume.get("external"):
            self._say(f"An empty volume stands in for the external volume {key}")
        elif volume.get("driver_opts", {}).get("type") == "tmpfs":
            self._volumes[key] = {"driver_opts": volume["driver_opts"]}

    def _copy(self, path: Path) -> Config:
        """Copies a file or a folder, and returns the source half of a mount for the copy."""
        key = f"partita-copy-{len(self._copies)}"
        _require_small(path)
        if os.path.isfile(path):  # noqa: PTH113  (Its folder may be closed to us.)
            copy = state_folder(self._claim.name) / key
            try:
                shutil.copy2(path, copy)
            except OSError as error:
                raise InputError(f"cannot copy {path}: {error.strerror}.") from None
            return {"type": "bind", "source": escaped(str(copy))}
        name = f"partita-{self._claim.name}_{key}"
        labels = docker_parts.labels(self._claim, key)
        with trying_to(f"copy {path}"):
            client().api.create_volume(name, labels=labels)
            if os.path.isdir(path):  # noqa: PTH112
                self._fill(name, path)
        self._volumes[key] = {"external": True, "name": name}
        return {"type": "volume", "source": key, "volume": {"nocopy": True}}

    def _fill(self, volume: str, folder: Path) -> None:
        """Copies inside a container, where owners are kept and root's files can be read."""
        try:
            client().containers.run(
                self._helper_image,
                ["cp", "-a", "/from/.", "/to"],
                mounts=[Mount("/from", str(folder), "bind", read_only=True), Mount("/to", volume)],
                labels=docker_parts.labels(self._claim, "helper"),
                network_mode="none",
                security_opt=["label=disable"],
                log_config={"type": "json-file"},  # type: ignore[call-overload]
                remove=True,
            )
        except ContainerError as error:
            reason = " ".join(str(error.stderr).split())[:300]
            raise MachineError(f"cannot copy {folder}: {reason}") from None


def _exists(volume: str) -> bool:
    with trying_to("look for a volume"), suppress(NotFound):
        return bool(client().api.inspect_volume(volume))
    return False


def _require_small(path: Path) -> None:
    size = os.path.getsize(path) if os.path.isfile(path) else 0  # noqa: PTH113, PTH202
    count = 0
    for folder, _, files in os.walk(path):
        count += len(files)
        for file in files:
            with suppress(OSError):
                size += Path(folder, file).lstat().st_size
        if size > MAX_COPY_BYTES or count > MAX_COPY_FILES:
            break
    if size > MAX_COPY_BYTES or count > MAX_COPY_FILES:
        raise InputError(
            f"{path} is mounted for writing, so the system would get a copy, but it holds more "
            f"than {MAX_COPY_BYTES >> 30} GiB or {MAX_COPY_FILES:,} files. Mount it with `:ro`, "
            "or use a named volume."
        )
