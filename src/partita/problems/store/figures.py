"""What reports, sweeps and loads show of a store."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History, Request
from partita.kit.figures import Caption, Figure
from partita.problems.store.requests import requests_of


def spans(history: History) -> list[Request]:
    """When each request was first tried, and when it was first answered."""
    events, found = history.events, []
    for asked in requests_of(history):
        answered_s = events[asked.answers[0].at].time if asked.answers else None
        found.append(Request(events[asked.at].time, answered_s, asked.rpc))
    return found


def figures(history: History) -> Iterator[Figure]:
    for asked in requests_of(history):
        yield Caption(asked.at, str(asked))
        for answer in asked.answers:
            yield Caption(answer.at, asked.outcome(answer))


def measures(history: History) -> dict[str, float]:
    requests = requests_of(history)
    if not requests:
        return {}
    return {
        "requests answered": sum(bool(asked.answers) for asked in requests),
        "tries per request": fmean(len(asked.tries) for asked in requests),
    }
