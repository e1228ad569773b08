"""What nodes were asked and told: the calls of `Join`, `Leave` and `Suspect`."""

from collections import defaultdict

from partita.kit import History, parse, per_history
from partita.kit.trace import Invoke, Return
from partita.v1.multicast.dynamic_group_pb2 import Suspicion


class Requests:
    """Each table gives, by node, the position of the first such call."""

    def __init__(self, history: History) -> None:
        self.joins: dict[int, int] = {}
        self.leaves: dict[int, int] = {}
        self.suspected: dict[int, int] = {}
        """At any node."""
        self.known: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each node, whom it suspects: from the Return on, it is sure to know."""
        returns = {event.call: position for position, event in history.all(Return)}
        for position, call in history.all(Invoke):
            if call.rpc == "Join":
                self.joins.setdefault(call.node, position)
            elif call.rpc == "Leave":
                self.leaves.setdefault(call.node, position)
            elif call.rpc == "Suspect":
                other = parse(Suspicion, call.data).node
                self.suspected.setdefault(other, position)
                if call.call in returns:
                    self.known[call.node].setdefault(other, returns[call.call])


requests = per_history(Requests)


def before(table: dict[int, int], position: int) -> set[int]:
    return {node for node, at in table.items() if at < position}
