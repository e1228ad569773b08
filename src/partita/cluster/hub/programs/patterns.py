"""Matches a report pattern with a bound on its time, since one can backtrack for years."""

import re
import signal
import threading
from typing import NoReturn

MAX_MATCH_CPU_S = 1.0


def find_all(pattern: re.Pattern[str], line: str) -> list[re.Match[str]]:
    """Returns the matches in a line, or raises TimeoutError.

    The bound counts processor time, and so ignores any load.
    """
    if threading.current_thread() is not threading.main_thread():  # It alone gets signals.
        return list(pattern.finditer(line))
    previous = signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_MATCH_CPU_S)
    try:
        return list(pattern.finditer(line))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def _give_up(*_: object) -> NoReturn:
    raise TimeoutError(f"takes over {MAX_MATCH_CPU_S:g}s")
