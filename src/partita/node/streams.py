"""Replaces the standard streams, so that all that a node prints goes into its log."""

import io
import os
import sys
from typing import Any

from partita.node import ambient

OUTPUT_FILES = (1, 2, "/dev/stdout", "/dev/stderr", "/dev/tty")
"""What `open` may be given to mean the standard output or error."""

_installed: dict[str, Any] = {}


def install() -> None:
    nothing: Any = _NoInput()
    output: Any = _Output(1, "<stdout>")
    errors: Any = _Output(2, "<stderr>")
    streams = {
        "stdin": _SharedText(nothing, "utf-8"),
        "stdout": _SharedText(output, "utf-8", "replace", newline="\n", write_through=True),
        "stderr": _SharedText(errors, "utf-8", "replace", newline="\n", write_through=True),
    }
    _installed.update(streams)
    vars(sys).update({f"__{name}__": stream for name, stream in streams.items()})
    reset()


def reset() -> None:
    """Undoes what a library did for a node, as `contextlib.redirect_stdout` does."""
    vars(sys).update(_installed)


def new_output(*, binary: bool) -> Any:
    """Returns a new file object for the standard output."""
    raw: Any = _Output(1, "<stdout>")
    return raw if binary else io.TextIOWrapper(raw, "utf-8", "replace", write_through=True)


class _NoInput(io.RawIOBase):
    name = "<stdin>"

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return 0

    def fileno(self) -> int:
        return 0

    def close(self) -> None:
        pass


class _Output(io.RawIOBase):
    mode = "wb"

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor, self.name = descriptor, name

    @property
    def raw(self) -> "_Output":
        return self

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if ambient.current:
            ambient.current.write_output(self._descriptor, bytes(data).decode(errors="replace"))
        else:
            os.write(2, data)
        return len(data)

    def close(self) -> None:
        """Stays open, since a wrapper that is dropped closes what it wraps."""


class _SharedText(io.TextIOWrapper):
    """A text stream that serves every node of the process, so none can close or change it."""

    mode = "w"

    def close(self) -> None:
        pass

    def detach(self) -> Any:
        return self.buffer

    def reconfigure(self, **settings: Any) -> None:
        pass
