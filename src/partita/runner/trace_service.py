"""A simulator worker that only hands traces out, for a harness that does not trust it.

A trace travels as MessagePack, which the harness checks against the types of the events.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import msgspec

from partita.model.choices import Tape
from partita.model.limits import MAX_TRACE_BYTES
from partita.model.setup import Solution
from partita.model.trace import Event
from partita.problems import find
from partita.runner.service import Harness
from partita.runner.simulator import SimulatorService
from partita.runner.trial import Trial

_KINDS = get_args(Event)
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_ByKind: Any = tuple[tuple(list[kind] for kind in _KINDS)]  # type: ignore[valid-type,misc]
Pages = Sequence[tuple[float, str]]
_DECODER = msgspec.msgpack.Decoder(tuple[bytes, _ByKind, dict[str, list[int]] | None, int, Pages])


class Trace(NamedTuple):
    events: list[Event]
    tape: Tape | None = None
    steps: int = 0
    pages: Pages = ()
    """The solution's own metrics."""


class TraceService(SimulatorService):
    max_reply_bytes = MAX_TRACE_BYTES
    is_trusted = False

    def __init__(
        self,
        harness: Harness,
        algorithm: str,
        solution: Solution,
        debugging: bool,
        memory_bytes: int,
    ) -> None:
        find(algorithm)
        if sys.platform == "linux":
            import resource

            # Python's own MemoryError names a line, which the kernel's kill would not.
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
        super().__init__(harness, algorithm, solution, debugging)
        self._debugging = debugging

    def trace(self, trial: Trial, detailed: bool) -> Trace:
        """A job that makes one run, and does not judge it."""
        simulator, orchestrator = self.open(trial, detailed=detailed)
        recording = self.record(trial, simulator, orchestrator)
        pages = simulator.pages if self._debugging else ()  # Only a replay saves them.
        return Trace(recording.events, recording.tape, simulator.scheduler.steps, pages)

    def _result_of_stuck_run(self, trial: Trial, events: list[Event]) -> Trace:
        return Trace(events)

    @staticmethod
    def encode(value: Trace) -> bytes:
        """Makes a list for each kind of event, which is checked far faster than a mixed one."""
        order = bytes([_NUMBERS[event.__class__] for event in value.events])
        by_kind: list[list[Event]] = [[] for _ in _KINDS]
        for number, event in zip(order, value.events, strict=True):
            by_kind[number].append(event)
        return msgspec.msgpack.encode((order, by_kind, value.tape, value.steps, value.pages))

    @staticmethod
    def decode(data: bytes) -> Trace:
        """Raises ValueError for bytes that `encode` cannot have written."""
        try:
            order, by_kind, tape, steps, pages = _DECODER.decode(data)
            next_of_kind = [iter(events).__next__ for events in by_kind]
            return Trace([next_of_kind[number]() for number in order], tape, max(steps, 0), pages)
        except (msgspec.DecodeError, IndexError, StopIteration, RecursionError) as error:
            raise ValueError from error
