"""Tells a mistake in an instructor's lab from one in Partita or in a solution."""

import traceback

PACKAGE_PREFIX = "partita_lab_"
"""The prefix of the module names of a lab that was loaded from a folder."""


def describe_mistake(error: BaseException) -> str | None:
    """Says where a lab's own code raised this error, or returns None if no lab was running."""
    place = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        if str(frame.f_globals.get("__name__")).startswith(PACKAGE_PREFIX):
            place = f"{frame.f_code.co_filename}:{line}"
    if place:
        return f"{place}: the lab raised {type(error).__name__}: {error}"
    return str(error) if isinstance(error, LabError) else None


class LabError(Exception):
    """A lab has broken the kit's contract, at a moment when none of its code is running."""
