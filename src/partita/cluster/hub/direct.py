"""Implements direct mode, in which nodes call each other and the kernel makes the faults.

The hub still numbers and records each send before it goes, and a crash still cuts the node's
outputs at one point. So a send comes here first, and goes back to its node to be posted.
"""

import secrets
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from partita.cluster.commands import BeginRun
from partita.cluster.hub.connection import NodeConnection
from partita.cluster.hub.firewall import Firewall
from partita.cluster.hub.firewall_run import FirewallRun
from partita.cluster.hub.run import RunContext
from partita.engine import frames
from partita.engine.incarnation import Incarnation
from partita.model.setup import Boot
from partita.model.trace import Drop, DropReason, Send
from partita.v1.hub.hub_pb2 import FromNode, Post, ToNode

_MIN_LAG_S, _MAX_LAG_S = 0.05, 1.0
"""On a full machine, a slow hop over a sound link counts as a stall, within these bounds."""


class _InFlight(NamedTuple):
    send: Send
    sender: Incarnation
    target: Incarnation


class DirectRun(FirewallRun):
    def __init__(self, plan: BeginRun, hub: RunContext, firewall: Firewall) -> None:
        super().__init__(plan, hub, firewall)
        self._tokens: defaultdict[Incarnation, str] = defaultdict(lambda: secrets.token_hex(8))
        """What a call must show, so that none meant for an earlier boot gets in."""
        self._in_flight: dict[int, _InFlight] = {}
        self._kept: list[tuple[Incarnation, Send]] = []
        self._troubled_s = -1.0
        """Messages sent until then may have been held up by a fault."""

    def _rules_changed(self) -> None:
        self._troubled_s = self.clock.queue.now
        kept, self._kept = self._kept, []
        for incarnation, send in kept:
            self.deliver(incarnation, send)

    def has_messages_in_flight(self) -> bool:
        if self._changing or super().has_messages_in_flight():
            return True
        wire = self.fabric.links.between
        return any(
            sender.state == target.state == "running" and wire(send.node, send.to).kernel_loss < 1
            for send, sender, target in self._in_flight.values()
        )

    # The hosts, for the fabric.

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        addresses = {n: self._firewall.addresses[seat][0] for n, seat in self.plan.seats.items()}
        super().boot(
            incarnation, replace(boot, addresses=addresses, token=self._tokens[incarnation])
        )

    def begin(self, incarnation: Incarnation) -> None:
        super().begin(incarnation)
        # The process before this one is dead by now, and with it all that it had yet to post.
        for number, (send, sender, target) in list(self._in_flight.items()):
            if sender.node == incarnation.node and target.state == "running":
                del self._in_flight[number]
                self._drop(send, "crashed")

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        sender = self.fabric.incarnations[send.node]
        if send.node == send.to or self.plan.setup.solution.plain:
            # A plain node's message has passed the rules already.
            super().deliver(incarnation, send)
        elif incarnation.state == "crashed":
            incarnation.delivered(send)
        elif self._changing:
            self._kept.append((incarnation, send))
        elif sender.state in ("crashed", "starting"):
            self._drop(send, "crashed")
        else:
            self._in_flight[send.message] = _InFlight(send, sender, incarnation)
            cut = self.fabric.links.between(send.node, send.to).cuts
            post = Post(
                to=send.to,
                receiver_token=self._tokens[incarnation],
                message=frames.deliver(send).deliver,
                may_drop=bool(cut) and self.plan.setup.lossy,
            )
            post.message.number = send.message
            self.connection(sender).put(ToNode(post=post))

    def changed(self, incarnation: Incarnation) -> None:
        super().changed(incarnation)
        self._troubled_s = self.clock.queue.now
        if incarnation.state == "crashed":
            self._tokens.pop(incarnation, None)
            for number, (send, _, target) in list(self._in_flight.items()):
                if target is incarnation:
                    del self._in_flight[number]
                    self._drop(send, "crashed")

    def _hear_incarnation(
        self, connection: NodeConnection, incarnation: Incarnation, frame: FromNode
    ) -> None:
        if frame.arrived and (entry := self._in_flight.pop(frame.arrived, None)):
            send = entry.send
            lossy = self.fabric.links.between(send.node, send.to).kernel_loss
            undisturbed = not lossy and send.time > self._troubled_s
            lag_s = (self.clock.queue.now - send.time) * self.clock.scale
            if undisturbed and lag_s > _MIN_LAG_S and self._hub.machine_was_full(lag_s):
                self.stalled(min(lag_s, _MAX_LAG_S) / self.clock.scale)
            incarnation.delivered(send)
        elif frame.refused and (entry := self._in_flight.pop(frame.refused, None)):
            self._drop(entry.send, "cut")
        else:
            super()._hear_incarnation(connection, incarnation, frame)

    def _drop(self, send: Send, reason: DropReason) -> None:
        if not self.halted:
            self.fabric.record(Drop(self.clock.queue.now, send.to, send.message, reason))
