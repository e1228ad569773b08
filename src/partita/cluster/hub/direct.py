"""A run in direct mode: nodes call each other, and the kernel carries out the network's faults.

The hub still numbers and records each send before it goes, and a crash still cuts the node's
outputs at one point. So a send comes here first, and goes back to its node to be posted.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from partita.cluster.hub.firewall import Firewall
from partita.cluster.hub.firewall_run import FirewallRun
from partita.cluster.hub.seat import Seat, Seats
from partita.cluster.wire import Beginning, Order
from partita.engine import frames
from partita.engine.life import Life
from partita.model.setup import Boot
from partita.model.trace import Drop, DropReason, Event, Send
from partita.v1.hub.hub_pb2 import FromNode, Post, ToNode

_LAG_S = (0.05, 1.0)
"""On a full machine, this much of a slow hop over a sound link is the machine's doing."""


class DirectRun(FirewallRun):
    def __init__(
        self,
        beginning: Beginning,
        seats: Seats,
        record: Callable[[Event], None],
        order: Callable[[Order], None],
        firewall: Firewall,
        was_full: Callable[[float], bool],
    ) -> None:
        super().__init__(beginning, seats, record, order, firewall)
        self._was_full = was_full
        self._passes: defaultdict[Life, str] = defaultdict(lambda: secrets.token_hex(8))
        """What a call must show, so that none meant for an earlier boot gets in."""
        self._under_way: dict[int, tuple[Send, Life, Life]] = {}
        self._kept: list[tuple[Life, Send]] = []
        self._troubled_s = -1.0
        """Messages sent until then may have been held up by a fault."""

    def _rules_changed(self) -> None:
        self._troubled_s = self.clock.agenda.now
        kept, self._kept = self._kept, []
        for life, send in kept:
            self.deliver(life, send)

    def moving(self) -> bool:
        if self._changing or super().moving():
            return True
        wire = self.fabric.links.wire
        return any(
            sender.state == target.state == "running" and wire(send.node, send.to).kernel_loss < 1
            for send, sender, target in self._under_way.values()
        )

    # The hosts, for the fabric.

    def boot(self, life: Life, boot: Boot) -> None:
        doors = {n: self._firewall.addresses[seat][0] for n, seat in self.beginning.seats.items()}
        super().boot(life, replace(boot, doors=doors, door_pass=self._passes[life]))

    def begin(self, life: Life) -> None:
        super().begin(life)
        # The process before this one is dead by now, and with it all that it had yet to post.
        for number, (send, sender, target) in list(self._under_way.items()):
            if sender.node == life.node and target.state == "running":
                del self._under_way[number]
                self._drop(send, "crashed")

    def deliver(self, life: Life, send: Send) -> None:
        sender = self.fabric.lives[send.node]
        if send.node == send.to or self.beginning.setup.solution.plain:
            super().deliver(life, send)  # A plain node's message has passed the rules already.
        elif life.state == "crashed":
            life.delivered(send)
        elif self._changing:
            self._kept.append((life, send))
        elif sender.state in ("crashed", "starting"):
            self._drop(send, "crashed")
        else:
            self._under_way[send.message] = send, sender, life
            cut = self.fabric.links.wire(send.node, send.to).cuts
            post = Post(
                to=send.to,
                door_pass=self._passes[life],
                message=frames.deliver(send).deliver,
                may_drop=bool(cut) and self.beginning.setup.lossy,
            )
            post.message.number = send.message
            self.seat(sender).put(ToNode(post=post))

    def changed(self, life: Life) -> None:
        super().changed(life)
        self._troubled_s = self.clock.agenda.now
        if life.state == "crashed":
            self._passes.pop(life, None)
            for number, (send, _, target) in list(self._under_way.items()):
                if target is life:
                    del self._under_way[number]
                    self._drop(send, "crashed")

    def _hear_life(self, seat: Seat, life: Life, kind: str | None, frame: FromNode) -> None:
        if kind == "arrived" and (entry := self._under_way.pop(frame.arrived, None)):
            send = entry[0]
            sound = not self.fabric.links.wire(send.node, send.to).kernel_loss
            lag_s = (self.clock.agenda.now - send.time) * self.clock.scale
            if (
                sound
                and send.time > self._troubled_s
                and lag_s > _LAG_S[0]
                and self._was_full(lag_s)
            ):
                self.stalled(min(lag_s, _LAG_S[1]) / self.clock.scale)
            life.delivered(send)
        elif kind == "refused" and (entry := self._under_way.pop(frame.refused, None)):
            self._drop(entry[0], "cut")
        else:
            super()._hear_life(seat, life, kind, frame)

    def _drop(self, send: Send, reason: DropReason) -> None:
        if not self.halted:
            self.fabric.record(Drop(self.clock.agenda.now, send.to, send.message, reason))
