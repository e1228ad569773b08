"""Decides which members the properties apply to, and which messages each must deliver."""

from collections.abc import Callable

from partita.kit import History
from partita.problems.multicast.multicast_log import Member, Multicast


class Group:
    """A fixed group of all nodes. An algorithm with views is judged by a subclass."""

    def __init__(self, history: History) -> None:
        self._running = set(history.running)

    def survives(self, member: Member) -> bool:
        """Returns True if the member's order of delivery must agree with the other survivors'."""
        return not member.crashed

    def is_live(self, member: Member) -> bool:
        """Returns True if by the end the member must have all messages, and the others its own."""
        return self.survives(member) and member.node in self._running

    def is_recipient(self, member: Member, message: Multicast) -> bool:
        """Returns True if the message is meant for the member.

        If that holds of two messages, it must hold of all that lie causally between them.
        """
        return message.at > member.since


GroupOf = Callable[[History], Group]
