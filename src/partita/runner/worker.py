"""The harness's side of the worker protocol: it starts a process, sends it jobs and ends it."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from threading import Lock, Thread
from typing import Any, Protocol

from partita.engine.lab_errors import LabError
from partita.model.errors import MachineError
from partita.node.framing import framed
from partita.runner.protocol import CHUNK_BYTES, BadReply, FrameReader, Reply
from partita.runner.service import Service

KEPT_STDERR_BYTES = 20_000
_STDERR_WAIT_S = 5


@dataclass(frozen=True, slots=True)
class Exit:
    status: int
    stderr: str
    """The end of it, if it was captured."""


class WorkerExited(MachineError):
    """The process has ended before its job did."""

    def __init__(self, exit: Exit) -> None:
        super().__init__(f"a worker's process ended with status {exit.status}.")
        self.exit = exit


class JobAborted(Exception):
    """The worker has given up on its job, and sent `result` before its process ended."""

    def __init__(self, result: Any) -> None:
        self.result = result


class WorkerClosed(MachineError):
    def __init__(self, message: str = "the work was called off.") -> None:
        super().__init__(message)


class Process(Protocol):
    """A running Python with its standard streams, on this machine or in a container."""

    def write(self, data: bytes) -> None:
        """Raises OSError if the process is gone."""

    def read(self) -> bytes:
        """Waits for some output. Returns none at its end."""

    def has_exited(self) -> bool: ...

    def wait(self) -> Exit: ...

    def stop(self) -> None:
        """Ends the process, and removes what it has left."""


class LocalProcess:
    def __init__(
        self,
        options: Sequence[str],
        *,
        python: str = sys.executable,
        variables: Mapping[str, str] | None = None,
        capture_stderr: bool = False,
        **popen_options: Any,
    ) -> None:
        """`options` are Python's own, and `variables` are added to the environment."""
        self._process = subprocess.Popen(
            [python, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if capture_stderr else None,
            env={**os.environ, **(variables or {})},
            **popen_options,
        )
        assert self._process.stdin
        assert isinstance(self._process.stdout, BufferedReader)
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._stderr = b""
        self._stderr_reader = Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    def write(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()

    def read(self) -> bytes:
        return self._stdout.read1(CHUNK_BYTES)

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def wait(self) -> Exit:
        status = self._process.wait()
        self._stderr_reader.join(_STDERR_WAIT_S)
        return Exit(status, self._stderr.decode(errors="replace"))

    def stop(self) -> None:
        self._terminate()
        self._process.wait()
        for pipe in (self._stdin, self._stdout):
            with suppress(OSError):
                pipe.close()

    def _terminate(self) -> None:
        self._process.kill()

    def _read_stderr(self) -> None:
        if isinstance(stderr := self._process.stderr, BufferedReader):
            with stderr:
                while chunk := stderr.read1():
                    self._stderr = (self._stderr + chunk)[-KEPT_STDERR_BYTES:]


class GracefulProcess(LocalProcess):
    """A process that is not killed, but given the time to close its service."""

    def _terminate(self) -> None:
        with suppress(OSError):
            self._stdin.close()


Launch = Callable[[Sequence[str]], Process]
"""Starts a Python with these options."""


class _Connection:
    def __init__(self, process: Process, max_reply_bytes: int) -> None:
        self.process = process
        self.frames = FrameReader(process.read, max_reply_bytes)
        self.has_service = False
        self.in_job = False


class WorkerProcess:
    """Runs jobs in another process, one at a time. After a failure, the next job gets a new one.

    A job is a function that the worker can import, whose first argument is the service. Running one
    may raise WorkerExited, JobAborted, WorkerClosed or BadReply.
    """

    def __init__(
        self,
        service: type[Service],
        arguments: Sequence[Any],
        launch: Launch,
        *,
        on_text: Callable[[str], None] | None = None,
        read_line: Callable[[], str] | None = None,
    ) -> None:
        """Without `on_text` and `read_line`, the worker must not speak to the user."""
        self._service, self._arguments, self._launch = service, arguments, launch
        self._on_text, self._read_line = on_text, read_line
        self._connection: _Connection | None = None
        self._closed = False
        self._lock = Lock()
        """One thread may close the worker while another is about to start it again."""

    def launch(self) -> None:
        """Starts the process ahead of its first job, and does not wait for it."""
        self._connect()

    def start(self) -> None:
        """Waits until a process is ready for a job."""
        self._ready_connection()

    def call(self, job: Callable[..., Any], *arguments: Any) -> Any:
        """Returns what the job returns."""
        connection = self._ready_connection()
        return self._decode(self._ask(connection, (job, arguments, False)))

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
        """Yields what the job yields."""
        connection = self._ready_connection()
        for kind, payload in self._exchange(connection, (job, arguments, True)):
            if kind is Reply.ITEM:
                yield self._decode(payload)

    def stop(self) -> None:
        """Ends the process. The next job gets a new one."""
        with self._lock:
            self._disconnect()

    def close(self) -> None:
        """Ends the process for good. Any thread may call this, during a job too."""
        with self._lock:
            self._closed = True
            self._disconnect()

    def _connect(self) -> _Connection:
        with self._lock:
            if self._closed:
                raise WorkerClosed
            # The replies to a job that was left unfinished would pass for those of the next.
            if (old := self._connection) and (old.in_job or old.process.has_exited()):
                self._disconnect()
            if self._connection is None:
                process = self._launch(["-P", "-c", self._service.source()])
                self._connection = _Connection(process, self._service.max_reply_bytes)
            return self._connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.process.stop()

    def _ready_connection(self) -> _Connection:
        connection = self._connect()
        if not connection.has_service:
            self._ask(connection, self._arguments)
            connection.has_service = True
        return connection

    def _ask(self, connection: _Connection, request: object) -> bytes:
        """Sends a request that must yield no item, and returns the payload of its `DONE`."""
        kind, payload = next(self._exchange(connection, request))
        if kind is not Reply.DONE:
            self.stop()
            raise BadReply
        return payload

    def _exchange(self, connection: _Connection, request: object) -> Iterator[tuple[Reply, bytes]]:
        """Sends a request, and yields each `ITEM` and the `DONE` that answer it."""
        self._send(connection, request)
        connection.in_job = True
        while connection.in_job:
            try:
                kind, payload = self._next_reply(connection)
            except (BadReply, JobAborted, LabError):
                self.stop()
                raise
            connection.in_job = kind is not Reply.DONE
            yield kind, payload

    def _next_reply(self, connection: _Connection) -> tuple[Reply, bytes]:
        """Returns the next `ITEM` or `DONE`, and deals with the other replies before it."""
        while True:
            try:
                frame = connection.frames.next()
            except (EOFError, OSError, ValueError):  # Reading a closed file is a ValueError.
                raise self._why_gone(connection) from None
            kind, payload = int.from_bytes(frame[:1]), frame[1:]
            match kind:
                case Reply.ITEM:
                    return Reply.ITEM, payload
                case Reply.DONE if not connection.frames.has_frame:
                    return Reply.DONE, payload
                case Reply.ABORTED:
                    raise JobAborted(self._decode(payload))
                case Reply.TEXT if self._on_text:
                    self._on_text(payload.decode(errors="replace"))
                case Reply.PROMPT if self._read_line:
                    self._send(connection, self._read_line())
                case Reply.LAB_ERROR if self._service.is_trusted:
                    raise LabError(payload.decode(errors="replace"))
                case _:
                    raise BadReply

    def _send(self, connection: _Connection, message: object) -> None:
        frame = framed(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        try:
            connection.process.write(frame)
        except (OSError, ValueError):
            raise self._why_gone(connection) from None

    def _decode(self, payload: bytes) -> Any:
        try:
            return self._service.decode(payload)
        except (ValueError, EOFError, pickle.UnpicklingError):
            self.stop()
            raise BadReply from None

    def _why_gone(self, connection: _Connection) -> MachineError:
        """Cleans up after a process whose pipes have closed, and returns the error to raise."""
        exit = None if self._closed else connection.process.wait()
        self.stop()
        return WorkerExited(exit) if exit and not self._closed else WorkerClosed()
