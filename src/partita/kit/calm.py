"""Runs in which no sensible timer has cause to send anything again."""

from dataclasses import replace

from partita.engine.history import History
from partita.engine.properties import Property
from partita.model.trace import Deliver, Inject

_QUICK_S = 0.02


def is_calm(history: History) -> bool:
    """Returns True if there was no fault, and each message came once, quickly and in order."""
    faults = {inject.fault.kind for _, inject in history.all(Inject)} - {"clock"}
    if faults or not history.faultless or history.stalls:
        return False
    latest: dict[tuple[int, int], int] = {}
    for _, deliver in history.all(Deliver):
        if send := history.send_by_number.get(deliver.message):
            link = send.node, send.to
            if deliver.time - send.time > _QUICK_S or latest.get(link, 0) >= send.message:
                return False
            latest[link] = send.message
    return True


def _calm_run(history: History) -> str | None:
    return None if is_calm(history) else "there was a fault, or a message was slow or out of order"


def when_calm(cost: Property, limit: str) -> Property:
    """Returns a copy of `cost` for calm runs only. `limit` says what such a run may send."""
    meaning = f"With no fault, and with messages quick and in order, a run sends at most {limit}."
    return replace(cost, meaning=meaning).needing(_calm_run)
