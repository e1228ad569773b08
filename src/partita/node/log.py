"""A node's printed and logged lines."""

import logging
from collections.abc import Callable

from partita.model.limits import MAX_LOG_LINE_CHARS, MAX_LOG_LINES_PER_BOOT


class NodeLog:
    def __init__(self, emit: Callable[[str], None], *, capped: bool) -> None:
        self._emit = emit
        self._lines_left = MAX_LOG_LINES_PER_BOOT if capped else float("inf")
        self._partial = ""

    def write(self, text: str) -> None:
        if self._lines_left <= 0:
            return
        *lines, partial = (self._partial + text).split("\n")
        self._partial = partial[:MAX_LOG_LINE_CHARS]
        for line in lines:
            self._lines_left -= 1
            if not self._lines_left:
                self._emit(f"(the log stops here, at {MAX_LOG_LINES_PER_BOOT:,} lines)")
                return
            self._emit(line[:MAX_LOG_LINE_CHARS].encode(errors="replace").decode())

    def flush(self) -> None:
        """A line stays open until its newline comes."""

    def close(self) -> None:
        if self._partial:
            self.write("\n")

    def logger(self, name: str) -> logging.Logger:
        logger = logging.Logger(name, logging.DEBUG)
        logger.addHandler(logging.StreamHandler(self))
        return logger
