"""PIM-DM (RFC 3973): flood along reverse paths, and prune the branches that have no member."""

from typing import NamedTuple

from partita import Link
from partita.v1.routing.pim_dense_pb2 import Assert, Graft, GraftAck, Join, Prune
from partita.v1.routing.routing_pb2 import Packet

from .pruning import PruningStation
from .soft_state import SoftState
from .station import Flow

PRUNE_HOLD = 210
ASSERT_TIME = 180
GRAFT_RETRY = 3
OVERRIDE = 2.5


class Branch(NamedTuple):
    flow: Flow
    link: Link


class Claim(NamedTuple):
    """A router's bid to forward on a link. The greater wins an Assert."""

    nearness: int  # Minus the metric.
    router: int


class PimDense(PruningStation):
    prune_hold = prune_limit = PRUNE_HOLD

    def start(self) -> None:
        self.overrides: SoftState[Flow, None] = SoftState(self.override)
        self.unacknowledged: SoftState[Flow, None] = SoftState(self.graft)
        self.pending: SoftState[Branch, None] = SoftState(self.prune_branch)
        self.pruned: SoftState[Branch, None] = SoftState(lambda branch: self.update(branch.flow))
        self.winners: SoftState[Branch, Claim] = SoftState(lambda branch: self.update(branch.flow))

    # Data.

    def route(self, packet: Packet, sender: int | None) -> None:
        flow = Flow(packet.source, packet.group)
        if sender is not None:
            if (link := self.link_to[sender]) is not self.link_toward(packet.source):
                if not self.has_lost(flow, link):
                    self.claim(flow, link)
                self.update(flow)
                return
            self.deliver(packet)
        for link in self.outgoing(flow):
            self.send(link, packet)
        self.update(flow, data=True)

    def outgoing(self, flow: Flow) -> list[Link]:
        return [
            link
            for link in self.links
            if link is not self.link_toward(flow.source)
            and not self.has_lost(flow, link)
            and (
                (Branch(flow, link) not in self.pruned and self.routers_on(link))
                or self.has_members(link, flow.group)
            )
        ]

    # Toward the source.

    def upstream(self, flow: Flow) -> int | None:
        """Returns the Assert's winner toward the source, or else the next hop if a router."""
        link = self.link_toward(flow.source)
        if link is None or self.routes[flow.source] in self.hosts:
            return None
        winner = self.winners.get(Branch(flow, link))
        return winner.router if winner else self.routes[flow.source]

    def prune(self, flow: Flow, upstream: int) -> None:
        self.send(
            self.link_to[upstream], Prune(source=flow.source, group=flow.group, upstream=upstream)
        )

    def graft(self, flow: Flow) -> None:
        if upstream := self.supplier(flow):
            self.send(upstream, Graft(source=flow.source, group=flow.group))
            self.unacknowledged.put(flow, None, self.timer(GRAFT_RETRY))

    def on_graft_ack(self, sender: int, ack: GraftAck) -> None:
        flow = Flow(ack.source, ack.group)
        if sender == self.supplier(flow):
            self.unacknowledged.drop(flow)

    def override(self, flow: Flow) -> None:
        if upstream := self.supplier(flow):
            self.send(
                self.link_to[upstream],
                Join(source=flow.source, group=flow.group, upstream=upstream),
            )

    def rerouted(self) -> None:
        """Says everything again, since metrics have changed and messages may have been lost."""
        self.winners.clear()
        for flow in self.flows:
            for link in filter(self.routers_on, self.links):
                self.send(link, Assert(source=flow.source, group=flow.group, cancel=True))
            self.remember(flow, (None, False))
            self.update(flow)

    # Away from the source.

    def on_prune(self, sender: int, prune: Prune) -> None:
        if self.is_host:
            return
        flow = Flow(prune.source, prune.group)
        link = self.link_to[sender]
        branch = Branch(flow, link)
        self.update(flow)
        if prune.upstream != self.id:
            if prune.upstream == self.supplier(flow) and flow not in self.overrides:
                self.overrides.put(flow, None, self.random.uniform(0, self.timer(OVERRIDE)))
        elif branch in self.pruned or len(self.routers_on(link)) <= 1:
            self.prune_branch(branch, waited_s=0)
        elif branch not in self.pending:
            self.pending.put(branch, None, self.override_wait_s())

    def override_wait_s(self) -> float:
        return float(self.timer(OVERRIDE) + self.params["round_trip"])

    def prune_branch(self, branch: Branch, waited_s: float | None = None) -> None:
        waited_s = self.override_wait_s() if waited_s is None else waited_s
        self.pruned.put(branch, None, self.timer(PRUNE_HOLD) - waited_s)
        self.update(branch.flow)

    def on_join(self, sender: int, join: Join) -> None:
        flow = Flow(join.source, join.group)
        if join.upstream == self.id:
            self.restore(flow, self.link_to[sender])
        elif join.upstream == self.supplier(flow):
            self.overrides.drop(flow)  # One Join is enough.

    def on_graft(self, sender: int, graft: Graft) -> None:
        flow = Flow(graft.source, graft.group)
        link = self.link_to[sender]
        self.send(sender, GraftAck(source=graft.source, group=graft.group))
        if self.has_lost(flow, link):
            self.announce(flow, link)  # The winner answers, and so the sender learns of it.
        self.restore(flow, link)

    def restore(self, flow: Flow, link: Link) -> None:
        self.pending.drop(Branch(flow, link))
        self.pruned.drop(Branch(flow, link))
        self.update(flow)

    # One forwarder for each link.

    def own_claim(self, flow: Flow, link: Link) -> Claim | None:
        """Returns this router's claim, or None toward the source or without a route."""
        if flow.source != self.id and self.link_toward(flow.source) in (None, link):
            return None
        return Claim(-self.distances.get(flow.source, 0), self.id)

    def has_lost(self, flow: Flow, link: Link) -> bool:
        winner = self.winners.get(Branch(flow, link))
        return winner is not None and winner.router != self.id

    def announce(self, flow: Flow, link: Link) -> None:
        if own := self.own_claim(flow, link):
            self.send(link, Assert(source=flow.source, group=flow.group, metric=-own.nearness))

    def claim(self, flow: Flow, link: Link) -> None:
        if own := self.own_claim(flow, link):
            self.winners.put(Branch(flow, link), own, self.timer(ASSERT_TIME))
            self.announce(flow, link)

    def on_assert(self, sender: int, message: Assert) -> None:
        if self.is_host:
            return
        flow = Flow(message.source, message.group)
        link = self.link_to[sender]
        branch = Branch(flow, link)
        theirs = Claim(-message.metric, sender)
        own = self.own_claim(flow, link)
        winner = self.winners.get(branch)
        if winner and winner.router == sender:
            self.winners.drop(branch)
            winner = None
        if message.cancel:
            pass
        elif own and own > theirs:
            if not self.has_lost(flow, link):
                self.claim(flow, link)
        elif winner is None or theirs > winner:
            self.winners.put(branch, theirs, self.timer(ASSERT_TIME))
            if own:
                self.send(link, Prune(source=flow.source, group=flow.group, upstream=sender))
        self.update(flow)
