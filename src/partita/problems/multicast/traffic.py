"""A count of messages by which sweeps can compare the total orders, one of which has a token."""

from partita.kit import History
from partita.problems.multicast.ledger import ledger


def with_token(history: History) -> dict[str, float]:
    """A token's hops count from the first call to the last delivery, since it never stops."""
    book = ledger(history)
    if not book.deliveries:
        return {}
    busy = range(book.messages[0].at, book.deliveries[-1].at)
    count = sum(send.type != "Token" or position in busy for position, send in history.peer_sends)
    return {"messages per multicast, token included": count / len(book.messages)}
