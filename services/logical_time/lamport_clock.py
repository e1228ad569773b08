"""Lamport's clock: one number, which rises at each event and past each stamp that it meets."""

from partita import Node
from partita.v1.logical_time.lamport_clock_pb2 import AdvanceRequest, CompareRequest, Event, Note
from partita.v1.logical_time.logical_time_pb2 import Comparison, PostRequest, StepRequest


class LamportClock(Node):
    def __init__(self) -> None:
        self.clock = 0
        self.booted_s = self.now()
        self.correction = 0  # how far the machine's clock has been set forward

    def step(self, request: StepRequest) -> None:
        self.stamp(request.name)

    def post(self, request: PostRequest) -> None:
        self.stamp(request.name)
        self.send(request.to, Note(name=request.name, timestamp=self.clock))

    def on_note(self, sender: int, message: Note) -> None:
        self.clock = max(self.clock, message.timestamp)
        self.stamp(message.name)

    def advance(self, request: AdvanceRequest) -> None:
        self.clock = max(self.clock, request.timestamp)

    def compare(self, request: CompareRequest) -> Comparison:
        a, b = (request.a.timestamp, request.a.node), (request.b.timestamp, request.b.node)
        if a == b:
            return Comparison(order=Comparison.EQUAL)
        return Comparison(order=Comparison.BEFORE if a < b else Comparison.AFTER)

    def stamp(self, name: str) -> None:
        self.clock += 1
        if self.params["source"] == "machine":
            self.follow_machine()
        self.report(Event(name=name, timestamp=self.clock))

    def follow_machine(self) -> None:
        """Takes the machine's time in hundredths of a second, and sets it forward if behind."""
        reading = round((self.now() - self.booted_s) * 100) + self.correction
        self.clock = max(self.clock, reading)
        self.correction += self.clock - reading
