"""Removes a cluster whose harness ended without doing so, even by `kill -9`.

It is a detached process that waits on a pipe from the harness. A byte dismisses it; the end of the
pipe sets it to work.
"""

import os
import subprocess
import sys


class Reaper:
    def __init__(self, name: str, backend: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, name, backend],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def descriptors(self) -> list[int]:
        """A child that holds these keeps the reaper waiting until that child is done, too."""
        assert self._process.stdin
        return [self._process.stdin.fileno()] if os.name == "posix" else []

    def dismiss(self) -> None:
        self._process.communicate(b".")


if __name__ == "__main__" and not sys.stdin.buffer.read(1):
    from partita.cluster.lifecycle import remove

    remove(*sys.argv[1:])
