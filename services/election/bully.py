"""Garcia-Molina's bully: a node that hears from nobody higher takes the lead."""

import asyncio
from collections.abc import Callable

from partita import Node
from partita.v1.election.bully_pb2 import Answer, Coordinator, Election, Heartbeat
from partita.v1.election.election_pb2 import ElectRequest, Leader


class Bully(Node):
    def __init__(self) -> None:
        self.higher = [peer for peer in self.peers if peer > self.id]
        self.lower = [peer for peer in self.peers if peer < self.id]
        self.leader = 0
        self.electing = False
        self.timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self.hold_election()

    def elect(self, request: ElectRequest) -> None:
        self.join_election()

    def on_election(self, sender: int, message: Election) -> None:
        self.send(sender, Answer())
        if self.leader == self.id and not self.electing:
            self.send(sender, Coordinator())
        else:
            self.join_election()

    def on_answer(self, sender: int, message: Answer) -> None:
        if self.electing:  # The answerer may die before it wins, so wait only so long.
            self.set_timer(2 * self.params["timeout"], self.hold_election)

    def on_coordinator(self, sender: int, message: Coordinator) -> None:
        self.follow(sender)

    def on_heartbeat(self, sender: int, message: Heartbeat) -> None:
        if sender >= self.leader:
            self.follow(sender)

    def join_election(self) -> None:
        if not self.electing:  # One at a time, or the cost is exponential.
            self.hold_election()

    def hold_election(self) -> None:
        self.electing = True
        for peer in self.higher:
            self.send(peer, Election())
        self.set_timer(self.params["timeout"] if self.higher else 0, self.become_coordinator)

    def become_coordinator(self) -> None:
        self.set_leader(self.id)
        for peer in self.lower:
            self.send(peer, Coordinator())
        self.set_timer(self.params["heartbeat"], self.send_heartbeats)

    def send_heartbeats(self) -> None:
        for peer in self.lower:
            self.send(peer, Heartbeat())
        self.set_timer(self.params["heartbeat"], self.send_heartbeats)

    def follow(self, leader: int) -> None:
        self.set_leader(leader)
        self.set_timer(self.params["heartbeat"] + self.params["timeout"], self.hold_election)

    def set_leader(self, leader: int) -> None:
        self.electing = False
        if leader != self.leader:
            self.leader = leader
            self.logger.info("node %d leads", leader)
            self.report(Leader(id=leader))

    def set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        """Replaces the node's one timer, since it waits for one thing at a time."""
        if self.timer:
            self.timer.cancel()
        self.timer = asyncio.get_running_loop().call_later(seconds, action)
