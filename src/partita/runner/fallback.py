"""Tells when the simulator cannot hold an ordinary program, which then needs real processes."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from partita.engine.backend import Backends
from partita.model.trace import Trouble
from partita.runner.trial import Outcome

T = TypeVar("T")


def why_left(outcome: Outcome | None) -> str | None:
    """Returns why a program's run had to leave the simulator, or None if it did not.

    The reason is a clause like `server.py:12 uses a raw socket`. Any trouble counts, since real
    processes share none of the simulator's limits.
    """
    if outcome is None or outcome.judgement.verdict != "inconclusive":
        return None
    return next((event.message for event in outcome.events if isinstance(event, Trouble)), None)


def in_words(why: str) -> str:
    return f"the simulator cannot run this program: {why}"


def explained(outcome: Outcome) -> Outcome:
    """Returns a simulated run's outcome, with the reason in its verdict if a program left."""
    if outcome.trial.scenario.program and (why := why_left(outcome)):
        return replace(outcome, judgement=outcome.judgement.voided(in_words(why)))
    return outcome


def notice(why: str, backend: str) -> str:
    """Returns what a command says as it turns to a real backend."""
    where = "in containers" if backend == "compose" else "as real processes"
    return f"The simulator cannot run this program ({why}), so it runs {where}."


def with_fallback(
    attempt: Callable[[str], T],
    last_run: Callable[[T], Outcome | None],
    backends: Backends,
    say: Callable[[str], None],
) -> tuple[T, str]:
    """Does the work on the first backend, and anew on the fallback if a program left the
    simulator. Returns the result and the backend that gave it."""
    result = attempt(backends.first)
    if backends.fallback and (why := why_left(last_run(result))):
        say(notice(why, backends.fallback))
        return attempt(backends.fallback), backends.fallback
    return result, backends.first
