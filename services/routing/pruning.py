"""The half of flood and prune that faces the source."""

from partita import Link

from .soft_state import SoftState
from .station import Flow, MemberStation

UpstreamState = tuple[int | None, bool]  # The upstream neighbour, and whether it is to forward.


class PruningStation(MemberStation):
    """A router prunes a flow when it stops needing it, and grafts it when it needs it again."""

    prune_hold: float
    prune_limit: float  # After a Prune, packets bring no other one for so long.

    def __init__(self) -> None:
        super().__init__()
        self.flows: SoftState[Flow, UpstreamState] = SoftState()
        self.prune_limits: SoftState[Flow, None] = SoftState()

    def outgoing(self, flow: Flow) -> list[Link]:
        raise NotImplementedError

    def upstream(self, flow: Flow) -> int | None:
        """Returns the router that forwards the flow to this one, if any does."""
        raise NotImplementedError

    def prune(self, flow: Flow, upstream: int) -> None:
        raise NotImplementedError

    def graft(self, flow: Flow) -> None:
        """Asks the `supplier` for the flow, if there is one."""
        raise NotImplementedError

    def update(self, flow: Flow, *, data: bool = False) -> None:
        """Tells the upstream neighbour if it is a new one, or if this router's need has changed."""
        before = self.flows.get(flow) or (self.next_hop(flow.source), True)
        upstream = self.upstream(flow)
        wanted = flow.group in self.groups or bool(self.outgoing(flow))
        self.remember(flow, (upstream, wanted))
        changed = before != (upstream, wanted)
        if wanted and changed:
            self.graft(flow)
        elif upstream and not wanted and (changed or (data and flow not in self.prune_limits)):
            self.prune(flow, upstream)
            self.prune_limits.put(flow, None, self.timer(self.prune_limit))

    def remember(self, flow: Flow, state: UpstreamState) -> None:
        """Keeps a flow's state for longer than a Prune of it can hold."""
        self.flows.put(flow, state, self.timer(2 * self.prune_hold))

    def supplier(self, flow: Flow) -> int | None:
        """Returns the upstream neighbour, if this router needs the flow."""
        upstream, wanted = self.flows.get(flow) or (None, False)
        return upstream if wanted else None

    def members_changed(self) -> None:
        for flow in self.flows:
            self.update(flow)
