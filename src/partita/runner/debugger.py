"""Makes `breakpoint()` work in a replay: pdb runs in the worker, on the harness's terminal."""

import io
import linecache
import pdb
import sys
from importlib.util import decode_source
from typing import Any

from partita.node import ambient
from partita.node.program import Program
from partita.node.watchdog import Watchdog
from partita.runner.service import Harness


class _Terminal(io.StringIO):
    def __init__(self, harness: Harness) -> None:
        super().__init__()
        self._harness = harness

    def write(self, text: str) -> int:
        self._harness.say(text)
        return len(text)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self._harness.read_line()


class _Debugger(pdb.Pdb):
    def preloop(self) -> None:
        if node := ambient.current:
            self.prompt = f"(node {node.view.id} at {node.run_time():.3f}s) "
        super().preloop()

    def get_stack(self, f: Any, t: Any) -> tuple[list[Any], int]:
        """Leaves out the simulator's frames, with which each thread and step begins."""
        stack, current = super().get_stack(f, t)
        while current and stack[0][0].f_globals.get("__name__", "").startswith("partita."):
            stack, current = stack[1:], current - 1
        return stack, current

    def do_quit(self, arg: str) -> Any:
        """Let the run go to its end, and stop at no more breakpoints."""
        sys.breakpointhook = lambda *args, **keywords: None
        self.clear_all_breaks()
        return self.do_continue("")

    do_q = do_exit = do_EOF = do_quit


def install(program: Program, watchdog: Watchdog, harness: Harness) -> None:
    terminal = _Terminal(harness)
    debugger = _Debugger(
        stdin=terminal, stdout=terminal, nosigint=True, readrc=False, skip=["partita.*"]
    )

    def stop(*args: Any, **keywords: Any) -> None:
        watchdog.off_duty = True
        for name, path in program.paths.items():  # The file on disk may have changed since.
            lines = decode_source(program.solution.files[name]).splitlines(keepends=True)
            linecache.cache[path] = (0, None, lines, path)
        debugger.set_trace(sys._getframe(1))

    sys.breakpointhook = stop
