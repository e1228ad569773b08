"""Parses and formats durations, ranges and probabilities as people write them."""

import re
from decimal import Decimal

from partita.model.limits import MAX_DURATION_S

Span = tuple[float, float]
"""The least and the most, in seconds."""

_UNIT_S = {
    name: Decimal(seconds)
    for seconds, names in {
        "0.000001": ("us", "µs", "μs"),
        "0.001": ("ms", "msec", "millisecond", "milliseconds"),
        "1": ("", "s", "sec", "secs", "second", "seconds"),
        "60": ("m", "min", "mins", "minute", "minutes"),
        "3600": ("h", "hour", "hours"),
    }.items()
    for name in names
}
_NUMBER = r"((?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:e[+-]?\d{1,2})?)"


def parse_duration(value: object) -> float:
    """Returns the seconds in `500ms`, `2s`, `1.5m` or a bare number."""
    match = re.fullmatch(rf"{_NUMBER}\s*(\w*)", str(value).strip().lower())
    if not match or match[2] not in _UNIT_S:
        raise ValueError(f"{_quote(value)} is not a duration. Write it like 500ms, 2s or 1.5m.")
    seconds = float(Decimal(match[1]) * _UNIT_S[match[2]])
    if seconds > MAX_DURATION_S:
        raise ValueError(f"{_quote(value)} is too long. The limit is {MAX_DURATION_S // 3600}h.")
    return seconds


def parse_offset(value: object) -> float:
    """Parses a duration with a sign."""
    text = str(value).strip().replace("−", "-")
    return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(text.lstrip("+"))


def split_range(value: object) -> tuple[str, str]:
    """Returns the two ends of `a..b`. A single value is both."""
    low, dots, high = str(value).partition("..")
    return (low, high) if dots else (low, low)


def parse_span(value: object) -> Span:
    """Parses a duration, or a range such as `1ms..10ms`."""
    low_s, high_s = map(parse_duration, split_range(value))
    if low_s > high_s:
        raise ValueError(
            f"{_quote(value)} runs backwards. Write the shorter time first, each with its unit."
        )
    return low_s, high_s


def parse_rate(value: object) -> float:
    """Parses a probability, such as `0.2` or `20%`."""
    match = re.fullmatch(rf"{_NUMBER}\s*(%?)", str(value).strip().lower())
    if not match or (rate := Decimal(match[1]) / (100 if match[2] else 1)) > 1:
        raise ValueError(f"{_quote(value)} is not a probability. Write it like 0.2 or 20%.")
    return float(rate)


def format_duration(seconds: float) -> str:
    """Returns a text that `parse_duration` reads back as exactly `seconds`."""
    exact = Decimal(repr(seconds))
    number, unit = (exact * 1000, "ms") if 0 < seconds < 1 else (exact, "s")
    return f"{number.normalize():f}{unit}"


def format_offset(seconds: float) -> str:
    return ("-" if seconds < 0 else "+") + format_duration(abs(seconds))


def format_span(span: Span) -> str:
    low, high = map(format_duration, span)
    return low if low == high else f"{low}..{high}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_nodes(ids: list[int]) -> str:
    """Returns a phrase like `node 1`, `nodes 1 and 2` or `nodes 1, 2 and 3`."""
    names = [str(node) for node in ids]
    if len(names) > 10:
        names[9:] = [f"{len(names) - 9} more"]
    if len(names) == 1:
        return f"node {names[0]}"
    return f"nodes {', '.join(names[:-1])} and {names[-1]}"


def _quote(value: object) -> str:
    return repr(str(value)[:60])
