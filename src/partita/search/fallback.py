"""Tells when the simulator cannot hold an ordinary program, which then needs real processes."""

from partita.model.trace import Trouble
from partita.search.trial import Outcome


def why_left(outcome: Outcome | None) -> str | None:
    """For a program's run in the simulator: why it had to leave, as a clause like `server.py:12
    uses a raw socket`. Returns None if the simulator held it to the end.

    Any trouble counts, since real processes share none of the simulator's limits.
    """
    if outcome is None or outcome.judgement.verdict != "inconclusive":
        return None
    return next((event.message for event in outcome.events if isinstance(event, Trouble)), None)
