"""Whom the properties bind, and to which messages."""

from collections.abc import Callable

from partita.kit import History
from partita.problems.multicast.ledger import Member, Multicast


class Audience:
    """A fixed group of all nodes. An algorithm with views judges by a subclass."""

    def __init__(self, history: History) -> None:
        self._running = set(history.running)

    def survives(self, member: Member) -> bool:
        """Its order of delivery must agree with that of the other survivors."""
        return not member.crashed

    def is_live(self, member: Member) -> bool:
        """It must have all its messages by the end, and the others must have those that it sent."""
        return self.survives(member) and member.node in self._running

    def owes(self, member: Member, message: Multicast) -> bool:
        """The message is meant for it. So must be all that lies causally between two such."""
        return message.at > member.since


AudienceOf = Callable[[History], Audience]
