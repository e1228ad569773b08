"""Collects a node's printed and logged lines."""

import logging
import re
from collections.abc import Callable

from partita.model.limits import MAX_LOG_LINE_CHARS, MAX_LOG_LINES_PER_BOOT


def storable(text: str) -> str:
    """Returns the text as valid Unicode, without the memory addresses in reprs.

    Those differ from process to process.
    """
    return re.sub(r" at 0x[0-9a-fA-F]{6,}", "", text).encode(errors="replace").decode()


class NodeLog:
    """A text stream that passes on whole lines, up to the limits on their length and number."""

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
            self._emit(storable(line[:MAX_LOG_LINE_CHARS]))

    def flush(self) -> None:
        """Does nothing, since a line stays open until its newline comes."""

    def close(self) -> None:
        if self._partial:
            self.write("\n")

    def logger(self, name: str) -> logging.Logger:
        logger = logging.Logger(name, logging.DEBUG)
        logger.addHandler(logging.StreamHandler(self))
        return logger
