"""Holds the build of a submitted Dockerfile to its limits on processes and disk.

Docker's builder takes neither limit. So the container of each step gets its process limit as
Docker creates it, and what the build has written is measured from outside while it runs.
"""

import json
import os
import re
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from math import inf
from threading import Event, Thread
from time import monotonic
from typing import Any

from docker.errors import APIError

from partita.cluster.docker_engine import client
from partita.cluster.machines import BuildFailed
from partita.model import limits
from partita.model.errors import MachineError
from partita.model.trace import Blame

_MEASURE_EVERY_S = 0.25
_FREE_SPACE_EVERY_S = 0.05
_MAX_FAILED_MEASUREMENTS = 10
_GRACE_S = 3
_RESERVED_BYTES, _RESERVED_FILES = 1 << 30, 100_000
_BLOCK_BYTES = 4096
_ZSTD = b"\x28\xb5\x2f\xfd"
_FILE_TOO_LARGE = re.compile(r"file too large|file size limit exceeded|code: 153\b", re.I)
_CANNOT_FORK = re.compile(
    r"can(not|'t) fork|resource temporarily unavailable|can't start new thread"
    r"|unable to create (new )?native thread|failed to create new OS thread",
    re.I,
)


def build_options() -> dict[str, Any]:
    """Returns the limits that the builder does take, as parameters of Docker's API."""
    file_bytes = limits.SANDBOX_BUILD_DISK_BYTES
    ulimits = [
        {"Name": "fsize", "Soft": file_bytes, "Hard": file_bytes},
        {"Name": "core", "Soft": 0, "Hard": 0},
    ]
    return {
        "memory": limits.SANDBOX_BUILD_BYTES,
        "memswap": limits.SANDBOX_BUILD_BYTES,
        "cpushares": 256,
        "ulimits": json.dumps(ulimits),
    }


def too_much_disk() -> str:
    return f"a graded build may write at most {limits.SANDBOX_BUILD_DISK_BYTES >> 20:,} MiB"


def too_many_processes() -> str:
    most = limits.SANDBOX_BUILD_PROCESSES
    return f"a graded build must stay below {most:,} processes and threads"


def limit_behind(error: str) -> str | None:
    """Names the limit that a failed step has run into, if its output points to one."""
    if _FILE_TOO_LARGE.search(error):
        return too_much_disk()
    if _CANNOT_FORK.search(error):
        return too_many_processes()
    return None


def archive_problem(files: Iterable[tuple[str, bytes]]) -> str | None:
    """Returns why ADD may not unpack these files, or None if it may.

    This is checked first since the daemon unpacks them, and cannot be stopped.
    """
    total = 0
    for name, data in files:
        if data.startswith(_ZSTD):
            return f"a graded build does not unpack {name}: use COPY in place of ADD"
        # Each decompressor has errors of its own, and Docker stops at the same damage.
        with suppress(Exception), tarfile.open(fileobj=BytesIO(data)) as archive:
            for member in archive:
                total += max(member.size, _BLOCK_BYTES)
                if total > limits.SANDBOX_BUILD_DISK_BYTES:
                    return f"{too_much_disk()}, and {name} unpacks to more"
    return None


class BuildMonitor:
    """Watches the containers and layers that carry one build's label, and stops it at a limit."""

    def __init__(self, label: str) -> None:
        self._api, self._filters = client().api, {"label": label}
        self._done = Event()
        self._verdict: Exception | None = None
        self._cancel_at_s = inf

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Enforces the limits during the block.

        A limit that was passed is raised in place of whatever it did to the build.
        """
        created = self._api.events(
            filters={**self._filters, "type": "container", "event": "create"}, decode=True
        )
        jobs = (
            partial(self._limit_processes, created),
            partial(self._repeat, self._count_processes),
            partial(self._repeat, self._measure_disk),
            self._keep_reserve,
        )
        threads = [Thread(target=self._guarded, args=(job,), daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
            self._measure_disk()  # The last steps may have been too quick for the thread.
        except Exception:
            self._raise_verdict()
            raise
        finally:
            self._done.set()
            created.close()
            for thread in threads:
                thread.join()
        self._raise_verdict()

    @property
    def must_cancel(self) -> bool:
        """Whether the build goes on past a limit, in a step like COPY that cannot be killed.

        It first gets a moment to end by itself, since Docker then clears up before it answers.
        """
        return monotonic() > self._cancel_at_s

    def _raise_verdict(self) -> None:
        if self._verdict:
            raise self._verdict from None

    def _guarded(self, job: Callable[[], None]) -> None:
        """Runs one of the monitor's jobs, and stops the build if that job fails."""
        try:
            job()
        except Exception as error:
            if not self._done.is_set():
                self._stop(MachineError(f"Docker could not limit the build: {error!s:.300}"))

    def _limit_processes(self, created: Iterable[dict[str, Any]]) -> None:
        for event in created:
            # Docker's SDK has no argument for this limit. The call fails for a step that is ending.
            # If it fails for another reason, the measurements still stop the step.
            self._api.post(
                api_url(f"containers/{event['Actor']['ID']}/update"),
                json={"PidsLimit": limits.SANDBOX_BUILD_PROCESSES},
                timeout=self._api.timeout,
            )

    def _repeat(self, measure: Callable[[], None]) -> None:
        failures = 0
        while not self._done.wait(_MEASURE_EVERY_S):
            try:
                measure()
                failures = 0
            except (APIError, ValueError):  # A step that has just ended gives an error, or no JSON.
                failures += 1
                if failures > _MAX_FAILED_MEASUREMENTS:
                    raise

    def _measure_disk(self) -> None:
        # Layers come first, so that a step which ends meanwhile is not counted twice.
        layers = {each["Id"]: each for each in self._api.images(all=True, filters=self._filters)}
        written = sum(
            layer["Size"] - layers[layer["ParentId"]]["Size"]
            for layer in layers.values()
            if layer["ParentId"] in layers
        )
        steps = self._api.containers(size=True, filters=self._filters)
        written += sum(step.get("SizeRw", 0) for step in steps)
        if written > limits.SANDBOX_BUILD_DISK_BYTES:
            self._stop(BuildFailed(Blame("load-error", too_much_disk())))

    def _count_processes(self) -> None:
        for step in self._api.containers(filters=self._filters):
            stats: Any = self._api.stats(step["Id"], stream=False, one_shot=True)
            if stats.get("pids_stats", {}).get("current", 0) >= limits.SANDBOX_BUILD_PROCESSES:
                self._stop(BuildFailed(Blame("load-error", too_many_processes())))

    def _keep_reserve(self) -> None:
        """Stops the build before Docker's disk is full, also with what no measurement shows.

        Another program may be filling that disk, so the solution is not blamed.
        """
        if sys.platform != "linux":
            return
        folder = client().info()["DockerRootDir"]
        try:
            disk = os.statvfs(folder)
        except OSError:  # The daemon is on another machine, or in a virtual one.
            return
        least_blocks = min(_RESERVED_BYTES // disk.f_frsize, disk.f_bavail // 2)
        least_files = min(_RESERVED_FILES, disk.f_favail // 2)
        while not self._done.wait(_FREE_SPACE_EVERY_S):
            disk = os.statvfs(folder)
            if disk.f_bavail < least_blocks or disk.f_favail < least_files:
                self._stop(MachineError(f"the build was stopped, as {folder} is nearly full."))

    def _stop(self, verdict: Exception) -> None:
        if not self._verdict:
            self._verdict, self._cancel_at_s = verdict, monotonic() + _GRACE_S
        for step in self._api.containers(filters=self._filters):
            with suppress(APIError):  # It has ended by itself.
                self._api.kill(step["Id"])


def api_url(path: str) -> str:
    api = client().api
    return f"{api.base_url}/v{api.api_version}/{path}"
