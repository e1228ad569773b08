"""Each job and unit of a run, with its assignments, computations and results."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import Call, Delivered, Finding, History, Reported, Sent, in_order, per_history
from partita.v1.volunteer_computing import volunteer_computing_pb2 as pb


class WorkerEvent(NamedTuple):
    """The position of something that happened to a unit, and the worker that it concerns."""

    at: int
    worker: int


@dataclass(slots=True, eq=False)
class Unit:
    job: int
    number: int
    input: int
    value: int | None = None
    """The value that the processors gave."""
    assignments: list[WorkerEvent] = field(default_factory=list)
    """Each Assignment that the server sent."""
    requests: list[WorkerEvent] = field(default_factory=list)
    """Each report of Compute."""
    computations: list[WorkerEvent] = field(default_factory=list)
    """Each call of Computed."""
    answers: list[WorkerEvent] = field(default_factory=list)
    """Each Result that a worker sent."""
    counts: list[WorkerEvent] = field(default_factory=list)
    """Each report of Counted, with the worker that got the credit."""
    computed_by: set[int] = field(default_factory=set)
    arrived: dict[int, int] = field(default_factory=dict)
    """By worker, the position at which the server first got a Result from it."""

    @property
    def first_arrival(self) -> WorkerEvent | None:
        """The first Result to reach the server."""
        return next((WorkerEvent(at, worker) for worker, at in self.arrived.items()), None)

    def __str__(self) -> str:
        return f"unit {self.number} of job {self.job}"


@dataclass(slots=True, eq=False)
class Job:
    call: Call[pb.Job, pb.Total]
    units: list[Unit]

    def __str__(self) -> str:
        return f"job {self.call.request.job}"


class Jobs:
    """All jobs of a run. A message for another job is left out: on a standing cluster it is old."""

    def __init__(self, history: History) -> None:
        self.server, *self.workers = history.nodes
        self.all: list[Job] = []
        self.forgeries: list[Finding] = []
        """Computations, results and counts that the earlier events do not account for."""
        self.crashed_at = {crash.node: crash.at for crash in reversed(history.faults("crash"))}
        """The position of each node's first crash."""
        self._units: dict[tuple[int, int], Unit] = {}
        self._by_send: dict[int, Unit] = {}
        self._unused_assignments: Counter[tuple[Unit, int]] = Counter()
        """By unit and worker, the Assignments that have come, less the reports of Compute."""
        for record in in_order(
            history.calls(),
            history.sends(pb.Assignment),
            history.sends(pb.Result),
            history.deliveries(pb.Assignment),
            history.deliveries(pb.Result),
            history.reports(pb.Compute),
            history.reports(pb.Counted),
        ):
            match record:
                case Delivered() if unit := self._by_send.get(record.sent.at):
                    self._on_delivery(unit, record)
                case Sent() if unit := self._unit(record.message):
                    self._on_send(unit, record)
                case Reported() if unit := self._unit(record.message):
                    if isinstance(record.message, pb.Compute):
                        self._on_compute(unit, record)
                    else:
                        self._on_counted(unit, record)
                case Call(rpc="RunJob"):
                    self._on_job(record)
                case Call() if unit := self._unit(record.request):
                    unit.value = record.request.value
                    unit.computations.append(WorkerEvent(record.at, record.node))
                    unit.computed_by.add(record.node)
        self.units = list(self._units.values())

    def _unit(
        self, message: pb.Assignment | pb.Compute | pb.Output | pb.Result | pb.Counted
    ) -> Unit | None:
        return self._units.get((message.job, message.unit))

    def _on_job(self, call: Call[pb.Job, pb.Total]) -> None:
        units = [Unit(call.request.job, each.unit, each.input) for each in call.request.units]
        self._units.update({(unit.job, unit.number): unit for unit in units})
        self.all.append(Job(call, units))

    def _on_send(self, unit: Unit, sent: Sent[pb.Assignment | pb.Result]) -> None:
        if isinstance(sent.message, pb.Assignment):
            if sent.node == self.server != sent.to:
                unit.assignments.append(WorkerEvent(sent.at, sent.to))
                self._by_send[sent.at] = unit
        elif sent.to == self.server != sent.node:
            unit.answers.append(WorkerEvent(sent.at, sent.node))
            self._by_send[sent.at] = unit
            said = f"node {sent.node} sent {sent.message.value} as the Result of {unit}"
            if sent.node not in unit.computed_by:
                self._forged(sent.at, f"{said}, which its processor had not computed")
            elif sent.message.value != unit.value:
                self._forged(sent.at, f"{said}, but its processor gave {unit.value}")

    def _on_delivery(self, unit: Unit, delivered: Delivered[pb.Assignment | pb.Result]) -> None:
        if isinstance(delivered.message, pb.Assignment):
            self._unused_assignments[unit, delivered.sent.to] += 1
        else:
            unit.arrived.setdefault(delivered.sender, delivered.at)

    def _on_compute(self, unit: Unit, report: Reported[pb.Compute]) -> None:
        at, node, asked = report.at, report.node, report.message
        unit.requests.append(WorkerEvent(at, node))
        self._unused_assignments[unit, node] -= 1
        said = f"node {node} reported Compute for {unit}"
        if node == self.server:
            self._forged(at, f"{said}, but the server has no processor")
        elif asked.input != unit.input:
            self._forged(at, f"{said} with the input {asked.input}, but that is {unit.input}")
        elif self._unused_assignments[unit, node] < 0:
            self._forged(at, f"{said} more often than an Assignment of it had come")

    def _on_counted(self, unit: Unit, report: Reported[pb.Counted]) -> None:
        at, counted = report.at, report.message
        unit.counts.append(WorkerEvent(at, counted.worker))
        said = f"node {report.node} counted {counted.value} for {unit}"
        if report.node != self.server:
            self._forged(at, f"{said}, but it is not the server")
        elif counted.worker not in unit.arrived:
            self._forged(at, f"{said}, but no Result of it had come from node {counted.worker}")
        elif counted.value != unit.value:
            self._forged(at, f"{said}, but its value is {unit.value}")

    def _forged(self, at: int, text: str) -> None:
        self.forgeries.append(Finding(text, (at,)))


jobs_of = per_history(Jobs)
