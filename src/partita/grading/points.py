"""Reads and writes points as people write them."""

import re

_MOST = 1_000_000


def parse_points(value: object) -> float:
    """Reads points. A decimal comma will do, except where it could separate thousands."""
    text = str(value).strip()
    if not re.fullmatch(r"\d{1,7}(\.\d{0,12}|,\d{1,2})?|\.\d{1,12}", text, re.ASCII):
        raise ValueError(f"{text[:40]!r} is not a number of points. Write it like 10 or 7.5.")
    if (points := float(text.replace(",", "."))) > _MOST:
        raise ValueError(f"{text} is more than {_MOST:,} points.")
    return points


def format_points(points: float | None) -> str:
    return "" if points is None else f"{points:.4f}".rstrip("0").rstrip(".")
