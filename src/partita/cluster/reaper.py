"""Removes a cluster whose harness ended without doing so, even by `kill -9`.

It is a detached process that waits on a pipe from the harness. A byte dismisses it; the end of the
pipe sets it to work.
"""

import signal
import subprocess
import sys
import threading
from contextlib import suppress

_MODULE = "partita.cluster.reaper_main"


class Reaper:
    """Runs a module that waits in `was_abandoned`, by default `reaper_main`."""

    def __init__(self, *arguments: str, module: str = _MODULE) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def dismiss(self) -> None:
        self._process.communicate(b".")

    def release(self) -> None:
        """Sets it to work, unless it has been dismissed."""
        assert self._process.stdin
        if self._process.returncode is None:
            with suppress(OSError):
                self._process.stdin.close()
            threading.Thread(target=self._process.wait, daemon=True).start()


def watched() -> set[tuple[str, str]]:
    """Returns the state folder and name of each cluster whose reaper lives."""
    import psutil  # A waiting reaper loads as little as it can.

    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return {(words[-3], words[-2]) for words in commands if len(words) > 4 and words[-4] == _MODULE}


def was_abandoned() -> bool:
    """Waits for the harness, and says whether it went without dismissing this process."""
    # A logout or a service manager signals every process, and not only the harness.
    for ending in signal.Signals:
        if ending.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(ending, signal.SIG_IGN)
    return not sys.stdin.buffer.read(1)
