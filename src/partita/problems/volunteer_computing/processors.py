"""The workers' processors. Only they turn an input into a value, and they take their time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from partita.kit import Client, Fault, parse
from partita.kit.trace import Report
from partita.v1.volunteer_computing.volunteer_computing_pb2 import Compute, Output

_MOST_REPEATS, _MOST_DEADLINES = 1_000, 20


@dataclass(slots=True)
class _Repeats:
    """How often a processor was asked again for a unit that it had computed."""

    count: int = 0
    deadlines: set[int] = field(default_factory=set)
    """The stretches of the run, each as long as a deadline, in which they came."""


@dataclass(slots=True)
class _Processor:
    """The processor of one worker, from a boot to a crash."""

    queue: deque[Output] = field(default_factory=deque)
    done: dict[tuple[int, int], _Repeats] = field(default_factory=dict)


class Processors:
    """Plays every worker's processor: it hears a Compute, and later calls Computed."""

    def __init__(self, client: Client, takes_s: Callable[[int], float]) -> None:
        """`takes_s` draws the time that a worker needs for its next unit."""
        self.values: dict[tuple[int, int, int], int] = {}
        """The right values, by job, unit and input."""
        self._client, self._takes_s = client, takes_s
        self._processors = {worker: _Processor() for worker in client.nodes[1:]}
        client.listeners.append(self._on_report)
        client.watch(self._on_fault)

    @property
    def idle(self) -> bool:
        return not any(processor.queue for processor in self._processors.values())

    def _on_fault(self, fault: Fault) -> None:
        if fault.kind == "crash" and fault.node and fault.node in self._processors:
            self._processors[fault.node] = _Processor()

    def _on_report(self, report: Report) -> None:
        if report.type != "Compute" or not (processor := self._processors.get(report.node)):
            return
        asked = parse(Compute, report.data)
        if (value := self.values.get((asked.job, asked.unit, asked.input))) is not None:
            processor.queue.append(Output(job=asked.job, unit=asked.unit, value=value))
            if len(processor.queue) == 1:
                self._client.spawn(self._work(report.node, processor))

    async def _work(self, worker: int, processor: _Processor) -> None:
        while processor.queue:
            output = processor.queue[0]
            repeats = processor.done.get((output.job, output.unit))
            if repeats is None or self._may_repeat(repeats):
                await self._client.sleep(0 if repeats else self._takes_s(worker))
                if self._processors[worker] is not processor:
                    return
                processor.done.setdefault((output.job, output.unit), _Repeats())
                await self._client.call_if_up(worker, "Computed", output)
            processor.queue.popleft()

    def _may_repeat(self, repeats: _Repeats) -> bool:
        """Counts a repeat, and returns False once there have been too many.

        Each call is progress, so a server that never counts a unit could go on for ever.
        """
        repeats.count += 1
        repeats.deadlines.add(int(self._client.now() / self._client.scenario.params["deadline"]))
        return repeats.count <= _MOST_REPEATS and len(repeats.deadlines) <= _MOST_DEADLINES
