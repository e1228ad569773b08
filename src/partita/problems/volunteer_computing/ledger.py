"""Each job and unit of a run, with its assignments, computations and results."""

from collections import Counter
from dataclasses import dataclass, field

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Deliver, Inject, Invoke, Report, Return, Send
from partita.v1.volunteer_computing import volunteer_computing_pb2 as messages


@dataclass(slots=True, eq=False)
class Unit:
    job: int
    number: int
    input: int
    value: int | None = None
    """As the processors gave it."""
    assignments: list[tuple[int, int]] = field(default_factory=list)
    requests: list[tuple[int, int]] = field(default_factory=list)
    computations: list[tuple[int, int]] = field(default_factory=list)
    answers: list[tuple[int, int]] = field(default_factory=list)
    counts: list[tuple[int, int]] = field(default_factory=list)
    """Positions and workers: of each Assignment sent, Compute, Computed, Result sent, Counted."""
    computed_by: set[int] = field(default_factory=set)
    arrived: dict[int, int] = field(default_factory=dict)
    """By worker, the position at which the server first got a true Result from it."""

    def __str__(self) -> str:
        return f"unit {self.number} of job {self.job}"


@dataclass(slots=True, eq=False)
class Job:
    at: int
    number: int
    units: list[Unit]
    returned_at: int | None = None
    total: int = 0


class Ledger:
    """What names no job of this run is left out: on a standing cluster, it is older."""

    def __init__(self, history: History) -> None:
        self.server, *self.workers = history.scenario.nodes
        self.jobs: list[Job] = []
        self.forgeries: list[Finding] = []
        self.crashed_at: dict[int, int] = {}
        """The position of each node's first crash."""
        self._units: dict[tuple[int, int], Unit] = {}
        self._by_call: dict[int, Job] = {}
        self._under_way: dict[int, tuple[Unit, Send]] = {}
        self._licences: Counter[tuple[Unit, int]] = Counter()
        """The Assignments that a worker has had, less its Computes."""
        for at, event in history.merged(Invoke, Return, Send, Deliver, Report, Inject):
            if isinstance(event, Send):
                self._send(at, event)
            elif isinstance(event, Deliver) and event.message in self._under_way:
                unit, send = self._under_way[event.message]
                if send.type == "Assignment":
                    self._licences[unit, send.to] += 1
                else:
                    unit.arrived.setdefault(send.node, at)
            elif isinstance(event, Report) and event.type == "Compute":
                self._compute(at, event.node, parse(messages.Compute, event.data))
            elif isinstance(event, Report) and event.type == "Counted":
                self._count(at, event.node, parse(messages.Counted, event.data))
            elif isinstance(event, Invoke):
                self._invoke(at, event)
            elif isinstance(event, Return) and (job := self._by_call.get(event.call)):
                job.returned_at, job.total = at, parse(messages.Total, event.data).sum
            elif isinstance(event, Inject) and event.fault.kind == "crash" and event.fault.node:
                self.crashed_at.setdefault(event.fault.node, at)
        self.units = list(self._units.values())

    def _invoke(self, at: int, invoke: Invoke) -> None:
        if invoke.rpc == "RunJob":
            job = parse(messages.Job, invoke.data)
            units = [Unit(job.job, each.unit, each.input) for each in job.units]
            self._units.update({(job.job, unit.number): unit for unit in units})
            self.jobs.append(Job(at, job.job, units))
            self._by_call[invoke.call] = self.jobs[-1]
            return
        output = parse(messages.Output, invoke.data)
        if unit := self._units.get((output.job, output.unit)):
            unit.value = output.value
            unit.computations.append((at, invoke.node))
            unit.computed_by.add(invoke.node)

    def _send(self, at: int, send: Send) -> None:
        result = parse(messages.Result, send.data)  # An Assignment begins with the same fields.
        if not (unit := self._units.get((result.job, result.unit))):
            return
        if send.type == "Assignment" and send.node == self.server != send.to:
            unit.assignments.append((at, send.to))
            self._under_way[send.message] = unit, send
        elif send.type == "Result" and send.to == self.server != send.node:
            unit.answers.append((at, send.node))
            self._under_way[send.message] = unit, send
            said = f"node {send.node} sent {result.value} as the Result of {unit}"
            if send.node not in unit.computed_by:
                self._forged(at, f"{said}, which its processor had not computed")
            elif result.value != unit.value:
                self._forged(at, f"{said}, but its processor gave {unit.value}")

    def _compute(self, at: int, node: int, asked: messages.Compute) -> None:
        if not (unit := self._units.get((asked.job, asked.unit))):
            return
        unit.requests.append((at, node))
        self._licences[unit, node] -= 1
        said = f"node {node} reported Compute for {unit}"
        if node == self.server:
            self._forged(at, f"{said}, but the server has no processor")
        elif asked.input != unit.input:
            self._forged(at, f"{said} with the input {asked.input}, but that is {unit.input}")
        elif self._licences[unit, node] < 0:
            self._forged(at, f"{said} more often than an Assignment of it had come")

    def _count(self, at: int, node: int, counted: messages.Counted) -> None:
        if not (unit := self._units.get((counted.job, counted.unit))):
            return
        unit.counts.append((at, counted.worker))
        said = f"node {node} counted {counted.value} for {unit}"
        if node != self.server:
            self._forged(at, f"{said}, but it is not the server")
        elif counted.worker not in unit.arrived:
            self._forged(at, f"{said}, but no Result of it had come from node {counted.worker}")
        elif counted.value != unit.value:
            self._forged(at, f"{said}, but its value is {unit.value}")

    def _forged(self, at: int, text: str) -> None:
        self.forgeries.append(Finding(text, (at,)))


ledger_of = per_history(Ledger)
