"""Decides which members the properties apply to, and which messages each must deliver."""

from partita.kit import Fault, History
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


def group_of(history: History) -> Group:
    """Returns the group by which a run is judged, which its workload decides."""
    group: Group = history.scenario.workload.group(history)
    return group


def nothing_withheld(history: History) -> str | None:
    """A need of liveness properties. It fails if the workload cut a link for good.

    A `withhold` counts only if its multicast was made.
    """
    withhold = history.scenario.workload.withhold
    if not withhold or withhold.delay is not None:
        return None
    cut = Fault("cut", link=(withhold.node, withhold.to[0]))
    if any(injected.fault == cut for injected in history.faults("cut")):
        return "the workload held a link up for good"
    return None
