"""Counts the messages that a multicast takes."""

from collections.abc import Callable, Mapping

from partita.kit import Formula, History
from partita.kit.text import plural
from partita.problems.multicast.multicast_log import multicast_log


def count_multicasts(history: History) -> int:
    return len(multicast_log(history).messages)


def describe_run(history: History) -> str:
    """Returns the size of a run in words, like `3 multicasts on 4 nodes`."""
    multicasts = plural(count_multicasts(history), "multicast")
    return f"{multicasts} on {plural(len(history.nodes), 'node')}"


def per_multicast(text: str, by_type: Callable[[int], Mapping[str, float]]) -> Formula:
    """Returns a formula. From the number of nodes, `by_type` gives the most of each message."""
    return Formula(
        text, "multicast", count_multicasts, lambda scenario: by_type(len(scenario.nodes))
    )


def messages_with_token(history: History) -> dict[str, float]:
    """Returns a measure by which sweeps can compare the total orders, one of which has a token.

    A token never stops, so its hops count only from the first call to the last delivery.
    """
    log = multicast_log(history)
    if not log.deliveries:
        return {}
    busy = range(log.messages[0].at, log.deliveries[-1].at)
    count = sum(send.type != "Token" or at in busy for at, send in history.peer_sends)
    return {"messages per multicast, token included": count / len(log.messages)}
