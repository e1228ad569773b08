"""The messages between the harness and a worker process, over its standard input and output.

Each message is a frame that starts with its length. The harness sends pickles: first the arguments
of the worker's `Service`, then one job at a time. The worker answers each with some replies, of
which `DONE` is the last. A reply is one byte for its kind and a payload in the service's own
encoding, so the harness need not unpickle anything from a worker that it does not trust.
"""

from collections import deque
from collections.abc import Callable
from enum import IntEnum
from math import inf

from partita.node.framing import whole_messages

CHUNK_BYTES = 1 << 16
_LENGTH_BYTES = 4


class Reply(IntEnum):
    ITEM = 1
    """One value that the job has yielded."""
    DONE = 2
    """The job has ended. The payload is what it returned, unless it was a generator."""
    ABORTED = 3
    """The job cannot end, and the process exits. The payload stands in for a result."""
    TEXT = 4
    """Text for the user, in UTF-8."""
    PROMPT = 5
    """The worker waits for a line from the user."""
    LAB_ERROR = 6
    """An instructor's lab has raised an error, and the process exits. The payload says where."""


class BadReply(Exception):
    """The other side has sent something that the protocol does not allow."""


class FrameReader:
    def __init__(self, read: Callable[[], bytes], max_bytes: float = inf) -> None:
        """`read` waits for some bytes, and returns none at the end of the stream."""
        self._read, self._max_bytes = read, max_bytes
        self._buffer = bytearray()
        self._frames: deque[bytes] = deque()

    @property
    def has_frame(self) -> bool:
        """Whether a whole frame has arrived that `next` has not returned yet."""
        return bool(self._frames)

    def next(self) -> bytes:
        """Waits for a frame. Raises EOFError at the end, and BadReply for one that is too long."""
        while not self._frames:
            length = self._buffer[:_LENGTH_BYTES]
            if len(length) == _LENGTH_BYTES and int.from_bytes(length) > self._max_bytes:
                raise BadReply
            if not (chunk := self._read()):
                raise EOFError
            self._buffer += chunk
            self._frames += whole_messages(self._buffer)
        return self._frames.popleft()
