"""What the cases have in common: their marks, and ways to observe errors and time."""

import os
import time

SIMULATED = "PORT" in os.environ
_SIMULATED_SLACK_S, _REAL_CLOCK_SLACK_S = 0.03, 0.02


def alone(case):
    """Marks a case that needs the main thread, or that changes something for the whole process."""
    case.alone = True
    return case


def escapes(words):
    """Marks a case that the simulator must refuse with these words. It never runs for real."""
    return lambda case: case


def raised(function, *args, **keywords):
    """Returns the type and text of the exception that the function raises, or else its result."""
    try:
        return function(*args, **keywords)
    except Exception as error:
        return type(error).__name__, str(error)


class Stopwatch:
    def __init__(self):
        self._began_s = time.monotonic()

    def shows(self, least_s, most_s=None):
        """Returns True, or else the time. A real machine may be slow, so it has no upper bound."""
        took_s = time.monotonic() - self._began_s
        if not SIMULATED:
            return took_s >= least_s - _REAL_CLOCK_SLACK_S or took_s
        return least_s - 1e-6 <= took_s <= (most_s or least_s) + _SIMULATED_SLACK_S or took_s
