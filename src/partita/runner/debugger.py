"""`breakpoint()` under replay: pdb in the worker, with its terminal in the harness."""

import io
import linecache
import pdb
import sys
from collections.abc import Callable
from importlib.util import decode_source
from typing import Any

from partita.node import ambient
from partita.node.program import Program
from partita.node.watchdog import Watchdog
from partita.runner.simulator import Terminal


class _Line(io.StringIO):
    def __init__(self, send: Callable[[Any], None], receive: Callable[[], str]) -> None:
        super().__init__()
        self._send, self._receive = send, receive

    def write(self, text: str) -> int:
        self._send(Terminal(text))
        return len(text)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        self._send(Terminal("", asks=True))
        return self._receive()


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


def install(
    program: Program, watchdog: Watchdog, send: Callable[[Any], None], receive: Callable[[], str]
) -> None:
    line = _Line(send, receive)
    debugger = _Debugger(stdin=line, stdout=line, nosigint=True, readrc=False, skip=["partita.*"])

    def stop(*args: Any, **keywords: Any) -> None:
        watchdog.off_duty = True
        for name, path in program.paths.items():  # The file on disk may have changed since.
            lines = decode_source(program.solution.files[name]).splitlines(keepends=True)
            linecache.cache[path] = (0, None, lines, path)
        debugger.set_trace(sys._getframe(1))

    sys.breakpointhook = stop
