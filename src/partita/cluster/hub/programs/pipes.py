"""Reads a program's two output pipes, line by line."""

import asyncio
import os
from collections.abc import Callable

from partita.cluster.hub.programs.patterns import find_all
from partita.engine.calls.output import Output
from partita.engine.incarnation import Incarnation
from partita.model.limits import MAX_MESSAGE_BYTES
from partita.model.setup import Setup

_READ_BYTES = 1 << 16


class Lines:
    """The lines of one pipe."""

    def __init__(
        self, descriptor: int, take: Callable[[str], None], touch: Callable[[], object]
    ) -> None:
        self._descriptor, self._take, self._touch = descriptor, take, touch
        self._unfinished = b""
        self._open = True
        os.set_blocking(descriptor, False)
        asyncio.get_running_loop().add_reader(descriptor, self.read)

    def read(self) -> None:
        """Takes the lines that have been written so far."""
        try:
            data = os.read(self._descriptor, _READ_BYTES) if self._open else b""
        except BlockingIOError:
            return
        except OSError:
            data = b""
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[:MAX_MESSAGE_BYTES]
        for line in lines:
            self._take_bytes(line)
        if not data:
            self.close()

    def close(self) -> None:
        if self._open:
            self._open = False
            asyncio.get_running_loop().remove_reader(self._descriptor)
            os.close(self._descriptor)
            if unfinished := self._unfinished:
                self._unfinished = b""
                self._take_bytes(unfinished)

    def _take_bytes(self, line: bytes) -> None:
        self._touch()
        self._take(line.decode(errors="replace"))


class PipedOutput(Output):
    def __init__(
        self,
        setup: Setup,
        incarnation: Incarnation,
        stdout: int,
        stderr: int,
        touch: Callable[[], object],
    ) -> None:
        """`touch` sets the fabric's time."""
        super().__init__(setup, incarnation, find_all)
        self._pipes = Lines(stdout, self.take_printed, touch), Lines(stderr, self.take_error, touch)

    def catch_up(self) -> None:
        for pipe in self._pipes:
            pipe.read()

    def close(self) -> None:
        self.catch_up()
        for pipe in self._pipes:
            pipe.close()
