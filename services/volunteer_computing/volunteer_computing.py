"""Volunteer computing: workers fetch units, and one that is overdue goes to the next who asks."""

import asyncio
from collections import deque

from partita import Node
from partita.v1.volunteer_computing.volunteer_computing_pb2 import (
    Assignment,
    Compute,
    Counted,
    Fetch,
    Job,
    Output,
    Result,
    Total,
)


class VolunteerComputing(Node):
    def start(self) -> None:
        self.server = self.nodes_with("server")[0]
        self.job = 0
        self.total = 0
        self.open: dict[int, int] = {}  # The inputs of the units that have not been counted.
        self.ready: deque[int] = deque()  # Those that are new or overdue.
        self.deadlines: dict[int, asyncio.TimerHandle] = {}
        self.waiting: deque[int] = deque()  # Workers that have asked. Some may be gone.
        self.finished = asyncio.Event()
        if self.role == "worker":
            self.send(self.server, Fetch())

    # The server.

    async def run_job(self, request: Job) -> Total:
        self.job = request.job
        self.total = 0
        self.open = {each.unit: each.input for each in request.units}
        self.ready = deque(self.open)
        self.finished.clear()
        self.hand_out()
        if self.open:
            await self.finished.wait()
        return Total(sum=self.total)

    def hand_out(self) -> None:
        loop = asyncio.get_running_loop()
        while self.ready and self.waiting:
            if (unit := self.ready.popleft()) in self.open:
                assignment = Assignment(job=self.job, unit=unit, input=self.open[unit])
                self.send(self.waiting.popleft(), assignment)
                self.deadlines[unit] = loop.call_later(self.params["deadline"], self.expire, unit)

    def expire(self, unit: int) -> None:
        self.ready.append(unit)
        self.hand_out()

    def on_fetch(self, sender: int, message: Fetch) -> None:
        if sender not in self.waiting:
            self.waiting.append(sender)
        self.hand_out()

    def on_result(self, sender: int, message: Result) -> None:
        unit = message.unit
        if message.job == self.job and unit in self.open:
            del self.open[unit]
            self.deadlines.pop(unit).cancel()
            self.total += message.value
            self.report(Counted(job=self.job, unit=unit, value=message.value, worker=sender))
            if not self.open:
                self.finished.set()
        self.on_fetch(sender, Fetch())

    # A worker.

    def on_assignment(self, sender: int, message: Assignment) -> None:
        self.report(Compute(job=message.job, unit=message.unit, input=message.input))

    def computed(self, request: Output) -> None:
        self.send(self.server, Result(job=request.job, unit=request.unit, value=request.value))
