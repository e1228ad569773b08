"""Formats times and clock errors for findings."""

from math import inf


def format_seconds(seconds: float, *, beside: float = inf) -> str:
    """Returns a time with enough digits to tell it from a figure that stands `beside` it."""
    for extra in range(6):
        if _with_digits(abs(seconds), extra) != _with_digits(abs(beside), extra):
            return _with_digits(seconds, extra)
    return _with_digits(seconds, 0)


def _with_digits(seconds: float, extra: int) -> str:
    if abs(seconds) < 1:
        return f"{seconds * 1000:.{1 + extra}f} ms"
    return f"{seconds:,.{4 + extra}f} s"


def format_error(error_s: float, reference: str = "true time", *, beside: float = inf) -> str:
    """Returns a clock's error in words, like `2.1 ms behind true time`."""
    side = "behind" if error_s < 0 else "ahead of"
    return f"{format_seconds(abs(error_s), beside=beside)} {side} {reference}"
