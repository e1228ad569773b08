"""PIM-DM that keeps deadlines instead of timers."""

import asyncio
from math import inf

from partita import Node
from partita.v1.routing.pim_dense_pb2 import Assert, Graft, GraftAck, Join, Prune
from partita.v1.routing.routing_pb2 import Delivery, Membership, Packet


class DeadlinePim(Node):
    def start(self):
        self.unit, self.hosts = self.params["second"], self.nodes_with("host")
        self.joined, self.listeners, self.gone = set(), {}, set()
        self.told, self.pruned_at, self.quiet, self.best = {}, {}, {}, {}

    def via(self, node):
        return next((each for each in self.links if node in each.members), None)

    def incoming_link(self, flow):
        return self.via(self.routes.get(flow[0]))

    def live(self, link):
        return set(link.members) - self.gone - {self.id}

    def wake(self, seconds, flow):
        asyncio.get_running_loop().call_later(seconds + 1e-4, self.review, flow)

    def join(self, request):
        self.joined |= {request.group}
        self.regroup()

    def leave(self, request):
        self.joined -= {request.group}
        self.regroup()

    def regroup(self):
        if self.role == "host":
            self.send(self.links[0], Membership(groups=self.joined))
        for flow in self.told:
            self.review(flow)

    def on_membership(self, sender, message):
        self.listeners[sender] = list(message.groups)
        for flow in self.told:
            self.review(flow)

    def reroute(self, request):
        self.routes, self.distances = request.routes, request.distances
        self.gone = set(request.lost)
        for flow in self.told:
            self.start_over(flow)
        if self.role == "host":
            self.regroup()

    def start_over(self, flow):
        for link in self.links:
            self.best.pop((flow, link.name), None)
            self.send(link, Assert(source=flow[0], group=flow[1], cancel=True))
        self.told[flow] = None
        self.review(flow)

    def multicast(self, request):
        self.take(Packet(source=self.id, group=request.group, text=request.text))

    def on_packet(self, sender, packet):
        flow = packet.source, packet.group
        if self.role == "host" or self.via(sender) == self.incoming_link(flow):
            self.take(packet)
        elif self.winner(flow, self.via(sender))[1] in (0, self.id):
            self.challenge(flow, self.via(sender))

    def take(self, packet):
        flow = packet.source, packet.group
        if packet.group in self.joined:
            self.report(Delivery.FromString(packet.SerializeToString()))
        if self.role != "host" or packet.source == self.id:
            for link in self.links if self.role == "host" else self.branches(flow):
                self.send(link, packet)
        self.review(flow, self.may_prune_again(flow))

    def may_prune_again(self, flow):
        return self.now() >= self.pruned_at.get(flow, -inf) + 210 * self.unit

    def winner(self, flow, link):
        rank, until = self.best.get((flow, link.name), (None, 0))
        return rank if self.now() < until else (-inf, 0)

    def branches(self, flow):
        found, incoming = [], self.incoming_link(flow)
        for link in self.links:
            if link != incoming and self.winner(flow, link)[1] in (0, self.id):
                since, until = self.quiet.get((flow, link.name), (0, 0))
                for node in self.live(link):
                    router = node not in self.hosts and not since <= self.now() < until
                    if router or flow[1] in self.listeners.get(node, []):
                        found.append(link)
                        break
        return found

    def review(self, flow, again=False):
        if self.role == "host":
            return
        hop = self.routes.get(flow[0])
        before = self.told.setdefault(flow, (hop, True))
        if hop is None or hop in self.hosts:
            self.told[flow] = None
            return
        upstream = self.winner(flow, self.via(hop))[1] or hop
        self.told[flow] = after = upstream, bool(flow[1] in self.joined or self.branches(flow))
        if after != before or (again and not after[1]):
            (self.graft if after[1] else self.prune)(flow, upstream)

    def graft(self, flow, upstream):
        self.send(upstream, Graft(source=flow[0], group=flow[1]))

    def prune(self, flow, upstream):
        self.pruned_at[flow] = self.now()
        self.send(self.via(upstream), Prune(source=flow[0], group=flow[1], upstream=upstream))

    def prune_hold(self):
        return 210 * self.unit

    def pending_time(self, link):
        crowded = len(self.live(link).difference(self.hosts)) > 1
        return crowded * (2.5 * self.unit + self.params["round_trip"])

    def on_prune(self, sender, message):
        flow, link = (message.source, message.group), self.via(sender)
        if message.upstream == self.id:
            since, until = self.quiet.get((flow, link.name), (0, 0))
            if until <= self.now():
                since = self.now() + self.pending_time(link)
                self.wake(self.pending_time(link), flow)
            self.quiet[flow, link.name] = since, self.now() + self.prune_hold()
            self.wake(self.prune_hold(), flow)
        self.review(flow)
        if self.told.get(flow) == (message.upstream, True):
            self.override(flow, message.upstream)

    def override(self, flow, upstream):
        self.send(self.via(upstream), Join(source=flow[0], group=flow[1], upstream=upstream))

    def on_join(self, sender, message):
        if message.upstream == self.id:
            self.unprune((message.source, message.group), self.via(sender))

    def unprune(self, flow, link):
        self.quiet.pop((flow, link.name), None)
        self.review(flow)

    def on_graft(self, sender, message):
        flow, link = (message.source, message.group), self.via(sender)
        self.send(sender, GraftAck(source=message.source, group=message.group))
        if self.winner(flow, link)[1] not in (0, self.id) and (rank := self.rank(flow, link)):
            self.send(link, Assert(source=flow[0], group=flow[1], metric=-rank[0]))
        self.unprune(flow, link)

    def on_graft_ack(self, sender, message):
        pass

    def rank(self, flow, link):
        if flow[0] == self.id:
            return 0, self.id
        if flow[0] in self.routes and link != self.incoming_link(flow):
            return -self.distances[flow[0]], self.id
        return None

    def crown(self, flow, link, rank):
        self.best[flow, link.name] = rank, self.now() + 180 * self.unit
        self.wake(180 * self.unit, flow)

    def challenge(self, flow, link):
        if rank := self.rank(flow, link):
            self.crown(flow, link, rank)
            self.send(link, Assert(source=flow[0], group=flow[1], metric=-rank[0]))
        self.review(flow)

    def on_assert(self, sender, message):
        if self.role == "host":
            return
        flow, link = (message.source, message.group), self.via(sender)
        if self.winner(flow, link)[1] == sender:
            del self.best[flow, link.name]
        mine, its = self.rank(flow, link), (-message.metric, sender)
        if not message.cancel and mine and mine > its:
            if self.winner(flow, link)[1] in (0, self.id):
                self.challenge(flow, link)
        elif not message.cancel and its > self.winner(flow, link):
            self.crown(flow, link, its)
            if mine:
                self.send(link, Prune(source=flow[0], group=flow[1], upstream=sender))
        self.review(flow)
