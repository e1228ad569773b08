"""Where a tracer runs: in a container of the sandbox, or in a process of this machine."""

import os
import subprocess
from contextlib import suppress
from io import BufferedReader
from threading import Thread
from typing import Any, Protocol

from partita.cluster import process_parts
from partita.cluster.claim import Claim
from partita.cluster.exit_cause import STATUS_LINE
from partita.cluster.interpreters import executable
from partita.cluster.machines import Guard
from partita.model.limits import SANDBOX_SIMULATOR_BYTES

_TRACER = ("-P", "-c", "from partita.runner.untrusted_worker import main; main()")
_KEPT_BYTES = 20_000


class Cell(Protocol):
    def write(self, data: bytes) -> None:
        """Raises OSError if the process is gone."""

    def read(self) -> bytes:
        """Waits for some output. Empty at its end."""

    def last_words(self) -> str:
        """Once the output has ended: the last of its errors, and how it ended."""

    def close(self) -> None: ...


class ProcessCell:
    def __init__(self, claim: Claim, guard: Guard, python: str) -> None:
        self._claim, self._errors = claim, b""
        self._process = subprocess.Popen(
            [executable(python), *_TRACER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONHASHSEED": "0", **claim.environment, **guard.environment},
            **guard.process_options,
        )
        self._drain = Thread(target=self._keep_errors, daemon=True)
        self._drain.start()

    def _keep_errors(self) -> None:
        assert isinstance(self._process.stderr, BufferedReader)
        with self._process.stderr as errors:
            while chunk := errors.read1():
                self._errors = (self._errors + chunk)[-_KEPT_BYTES:]

    def write(self, data: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def read(self) -> bytes:
        assert isinstance(self._process.stdout, BufferedReader)
        return self._process.stdout.read1(1 << 20)

    def last_words(self) -> str:
        status = self._process.wait()
        self._drain.join(5)
        ending = STATUS_LINE.format(status if status >= 0 else 128 - status)
        return self._errors.decode(errors="replace") + ending

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        process_parts.remove(self._claim.name)
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()


class ContainerCell:
    """Docker's libraries are slow to import, and only this cell needs them."""

    def __init__(self, claim: Claim, image: str) -> None:
        from docker.utils.socket import frames_iter

        from partita.cluster import sandbox_container
        from partita.cluster.docker_engine import client, trying_to

        self._api, self._errors = client().api, b""
        with trying_to("start the sandbox"):
            command = ["python3", *_TRACER]
            self._id = sandbox_container.create(
                claim, "simulator", image, command, SANDBOX_SIMULATOR_BYTES, piped=True
            )
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            self._attached: Any = self._api.attach_socket(self._id, streams)
            self._api.start(self._id)
        self._frames = frames_iter(self._attached, tty=False)  # type: ignore[no-untyped-call]
        self._socket = getattr(self._attached, "_sock", self._attached)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self) -> bytes:
        for stream, chunk in self._frames:
            if stream == 1:
                return bytes(chunk)
            self._errors = (self._errors + chunk)[-_KEPT_BYTES:]
        return b""

    def last_words(self) -> str:
        from partita.cluster.compose import ending_of
        from partita.cluster.docker_engine import trying_to

        with trying_to("inspect the sandbox"):
            self._api.wait(self._id, timeout=60)
            return self._errors.decode(errors="replace") + (ending_of(self._id) or "")

    def close(self) -> None:
        from docker.errors import DockerException

        # Left to the collector, it would complain of its closed socket on Python 3.13.
        if (response := getattr(self._attached, "_response", None)) is not None:
            response.close()
        self._attached.close()
        self._socket.close()
        with suppress(DockerException, OSError):  # What stays goes with the claim.
            self._api.remove_container(self._id, force=True)
