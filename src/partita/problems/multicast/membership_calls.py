"""Indexes a run's calls of `Join`, `Leave` and `Suspect`."""

from collections import defaultdict

from partita.kit import History, per_history


class MembershipCalls:
    """Each table gives, by node, the position of the first such call."""

    def __init__(self, history: History) -> None:
        self.joins: dict[int, int] = {}
        self.leaves: dict[int, int] = {}
        self.suspected: dict[int, int] = {}
        """Where any node was told to suspect this one."""
        self.suspicions: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each node, whom it suspects, from the call's return: then it is sure to know."""
        for call in history.calls("Join"):
            self.joins.setdefault(call.node, call.at)
        for call in history.calls("Leave"):
            self.leaves.setdefault(call.node, call.at)
        for call in history.calls("Suspect"):
            self.suspected.setdefault(call.request.node, call.at)
            if call.returned_at is not None:
                self.suspicions[call.node].setdefault(call.request.node, call.returned_at)


membership_calls = per_history(MembershipCalls)


def nodes_before(table: dict[int, int], position: int) -> set[int]:
    """Returns the nodes whose entry in a table of `MembershipCalls` is before this position."""
    return {node for node, at in table.items() if at < position}
