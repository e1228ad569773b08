"""Tells which nodes can have had a say in an answer, whatever their messages mean."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection

from partita.engine.history import History
from partita.model.trace import Deliver


def is_majority(history: History, nodes: Collection[int]) -> bool:
    """Returns True if these are more than half of the scenario's nodes."""
    return 2 * len(nodes) > len(history.nodes)


class Senders:
    """Finds the nodes that were heard from in a stretch of a run. Make one for each history."""

    def __init__(self, history: History) -> None:
        self._arrived_at: defaultdict[int, list[int]] = defaultdict(list)
        self._sent_at: defaultdict[int, list[int]] = defaultdict(list)
        """By sender, in step with `_arrived_at`: its newest message that had arrived by then."""
        positions = {send.message: at for at, send in history.peer_sends}
        for arrived_at, deliver in history.all(Deliver):
            if (sent_at := positions.get(deliver.message)) is not None:
                sender = history.send_by_number[deliver.message].node
                if not self._sent_at[sender] or sent_at > self._sent_at[sender][-1]:
                    self._arrived_at[sender].append(arrived_at)
                    self._sent_at[sender].append(sent_at)

    def between(self, since: int, until: int) -> set[int]:
        """Returns the senders of messages that left and arrived between these two positions.

        Any other node will do as the receiver, since it may have passed the news on.
        """
        return {
            node
            for node, arrivals in self._arrived_at.items()
            if (arrived := bisect_left(arrivals, until))
            and self._sent_at[node][arrived - 1] > since
        }
