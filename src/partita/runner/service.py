"""The worker's side of the worker protocol: it runs jobs until the harness closes its pipe.

The pipe also closes when the harness is killed, so a worker never outlives it.
"""

import os
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, ClassVar

from partita.engine.lab_errors import describe_mistake
from partita.node.ambient import hard_exit
from partita.node.framing import framed
from partita.runner.protocol import CHUNK_BYTES, FrameReader, Reply


class Service:
    """The state that a worker process keeps between jobs. Each job gets it as its first argument.

    A subclass is made inside the worker, from a `Harness` and the arguments of `WorkerProcess`.
    """

    max_reply_bytes: ClassVar[int] = 1 << 30
    is_trusted: ClassVar[bool] = True
    """Whether its word may end the whole command, as it does for a mistake in a lab."""

    def __init__(self, harness: "Harness") -> None:
        self.harness = harness

    @staticmethod
    def encode(value: Any) -> bytes:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    @staticmethod
    def decode(data: bytes) -> Any:
        """Runs in the harness. A service that runs untrusted code must not leave it to pickle."""
        return pickle.loads(data)

    def close(self) -> None:
        """Removes what the service has made, just before the process exits."""

    def interrupt(self) -> None:
        """Ends the process in the middle of a job. It is called from another thread."""
        self.close()
        hard_exit(0)

    @classmethod
    def source(cls) -> str:
        """Returns the Python code that a worker process for this service runs."""
        return f"from {cls.__module__} import {cls.__name__}; {cls.__name__}.serve()"

    @classmethod
    def serve(cls) -> None:
        """Runs jobs. An exception in one ends the process, and leaves its traceback in stderr."""
        harness = Harness(cls.encode)
        try:
            harness.run_jobs(cls)
        except (EOFError, KeyboardInterrupt):
            if not harness.is_gone:
                raise
        except Exception as error:
            if not (cls.is_trusted and (mistake := describe_mistake(error))):
                raise
            harness.report_lab_error(mistake)
        if harness.service:
            harness.service.close()
        hard_exit(0)


class Harness:
    """A worker's connection to the process that started it."""

    def __init__(self, encode: Callable[[Any], bytes]) -> None:
        """Moves standard input and output out of the way of what a solution reads and prints."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the harness's to handle.
        # A thread that waits in a buffered file would hold its lock while Python shuts down.
        self._input = os.fdopen(os.dup(0), "rb", buffering=0)
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.service: Service | None = None
        self.is_gone = False
        self._encode = encode
        self._in_job = False
        self._sending = Lock()
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        Thread(target=self._listen, name="partita-harness", daemon=True).start()

    def say(self, text: str) -> None:
        self._send(Reply.TEXT, text.encode(errors="backslashreplace"))

    def report_lab_error(self, text: str) -> None:
        self._send(Reply.LAB_ERROR, text.encode(errors="backslashreplace"))

    def read_line(self) -> str:
        """Waits for a line from the user's terminal."""
        self._send(Reply.PROMPT)
        line: str = self._receive()
        return line

    def abort(self, result: Any) -> None:
        """Gives up on the job from another thread, and ends the process."""
        self._send(Reply.ABORTED, self._encode(result))
        assert self.service
        self.service.interrupt()

    def run_jobs(self, make_service: Callable[..., Service]) -> None:
        """Raises EOFError once the harness has closed its pipe."""
        self.service = make_service(self, *self._receive())
        self._finish()
        while True:
            job, arguments, is_generator = self._receive()
            if is_generator:
                for item in job(self.service, *arguments):
                    self._send(Reply.ITEM, self._encode(item))
                self._finish()
            else:
                self._finish(self._encode(job(self.service, *arguments)))

    def _finish(self, result: bytes = b"") -> None:
        self._in_job = False
        self._send(Reply.DONE, result)

    def _send(self, kind: Reply, payload: bytes = b"") -> None:
        with self._sending, suppress(BrokenPipeError):  # `_listen` deals with a dead harness.
            self._output.write(framed(bytes([kind]) + payload))
            self._output.flush()

    def _receive(self) -> Any:
        request = self._requests.get()
        if request is None:
            raise EOFError
        return pickle.loads(request)

    def _listen(self) -> None:
        """Reads in a thread of its own, so that it sees the end of the pipe during a job too."""
        frames = FrameReader(partial(self._input.read, CHUNK_BYTES))
        with suppress(EOFError, OSError):
            while True:
                request = frames.next()
                self._in_job = True
                self._requests.put(request)
        self.is_gone = True
        if self._in_job and self.service:
            self.service.interrupt()
        self._requests.put(None)
