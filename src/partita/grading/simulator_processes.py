"""The processes in which an untrusted simulator runs: a sandbox container, or a local one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from partita.cluster import process_parts
from partita.cluster.claim import Claim
from partita.cluster.exit_cause import STATUS_LINE
from partita.cluster.interpreters import executable
from partita.cluster.machines import Guard
from partita.model.limits import SANDBOX_SIMULATOR_BYTES
from partita.runner.worker import KEPT_STDERR_BYTES, Exit, LocalProcess

_STDOUT = 1


class ClaimedProcess(LocalProcess):
    """A local process that carries a claim, so that whatever it starts is removed with it."""

    def __init__(self, claim: Claim, guard: Guard, python: str, options: Sequence[str]) -> None:
        self._claim = claim
        super().__init__(
            options,
            python=executable(python),
            variables={"PYTHONHASHSEED": "0", **claim.environment, **guard.environment},
            capture_stderr=True,
            **guard.process_options,
        )

    def wait(self) -> Exit:
        """Adds a line to stderr that says how the process ended, as for a container."""
        exit = super().wait()
        status = exit.status if exit.status >= 0 else 128 - exit.status
        return Exit(status, exit.stderr + STATUS_LINE.format(status))

    def stop(self) -> None:
        super().stop()
        process_parts.remove(self._claim.name)


class ContainerProcess:
    """A Python in a confined container. Docker's libraries are slow, and so imported late."""

    def __init__(self, claim: Claim, image: str, options: Sequence[str]) -> None:
        from docker.utils.socket import frames_iter

        from partita.cluster import sandbox_container
        from partita.cluster.docker_engine import client, trying_to

        self._api = client().api
        self._stderr = b""
        with trying_to("start the sandbox"):
            command = ["python3", *options]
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
            if stream == _STDOUT:
                return bytes(chunk)
            self._stderr = (self._stderr + chunk)[-KEPT_STDERR_BYTES:]
        return b""

    def has_exited(self) -> bool:
        """Asking Docker would cost more than a run, so an exit shows only in `read`."""
        return False

    def wait(self) -> Exit:
        """Adds a line to stderr that says how the container ended."""
        from partita.cluster.compose import ending_of
        from partita.cluster.docker_engine import trying_to

        with trying_to("inspect the sandbox"):
            status = self._api.wait(self._id, timeout=60)["StatusCode"]
            return Exit(status, self._stderr.decode(errors="replace") + (ending_of(self._id) or ""))

    def stop(self) -> None:
        from docker.errors import DockerException

        # Left to the collector, it would complain of its closed socket on Python 3.13.
        if (response := getattr(self._attached, "_response", None)) is not None:
            response.close()
        self._attached.close()
        self._socket.close()
        with suppress(DockerException, OSError):  # What stays goes with the claim.
            self._api.remove_container(self._id, force=True)
