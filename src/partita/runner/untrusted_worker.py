"""A simulator process that only hands traces out, for a harness that does not trust it.

Trials come in pickled. What goes out is MessagePack, which the reader checks against these types.
"""

import pickle
import sys
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import msgspec

from partita.model.choices import Tape
from partita.model.trace import Event
from partita.node.framing import framed
from partita.problems import find
from partita.runner.simulator import SimulatorRunner, Stuck, Terminal, end_process, take_pipes

_KINDS = get_args(Event)
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_ByKind: Any = tuple[tuple(list[kind] for kind in _KINDS)]  # type: ignore[valid-type,misc]
Pages = Sequence[tuple[float, str]]
_DECODER = msgspec.msgpack.Decoder(
    tuple[bytes, _ByKind, dict[str, list[int]] | None, int, Pages] | Terminal
)


class Trace(NamedTuple):
    events: list[Event]
    tape: Tape | None
    steps: int
    pages: Pages
    """The solution's own metrics."""


def pack(events: Sequence[Event], tape: Tape | None, steps: int, pages: Pages = ()) -> bytes:
    """A list for each kind of event, since those can be checked far faster than a mixed one."""
    order = bytes([_NUMBERS[event.__class__] for event in events])
    by_kind: list[list[Event]] = [[] for _ in _KINDS]
    for number, event in zip(order, events, strict=True):
        by_kind[number].append(event)
    return msgspec.msgpack.encode((order, by_kind, tape, steps, pages))


def unpack(data: bytes) -> Trace | Terminal:
    """Raises ValueError for bytes that neither `pack` nor the debugger wrote."""
    try:
        if isinstance(answer := _DECODER.decode(data), Terminal):
            return answer
        order, by_kind, tape, steps, pages = answer
        takers = [iter(events).__next__ for events in by_kind]
        return Trace([takers[number]() for number in order], tape, max(steps, 0), pages)
    except (msgspec.DecodeError, IndexError, StopIteration, RecursionError) as error:
        raise ValueError from error


def main() -> None:
    inbox, outbox = take_pipes()
    lock = threading.Lock()

    def send(data: bytes) -> None:
        with lock:
            outbox.write(framed(data))
            outbox.flush()

    def last_word(stuck: Stuck) -> None:
        send(pack(stuck.outcome.events, None, 0))

    algorithm, solution, memory_bytes, debugging = pickle.load(inbox)
    find(algorithm)
    if sys.platform == "linux":
        import resource

        # Python's own MemoryError names a line, which the kernel's kill would not.
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    runner = SimulatorRunner(solution, last_word)
    watchdog = runner.take_over()
    if debugging:
        from partita.runner.debugger import install

        def show(terminal: Terminal) -> None:
            send(msgspec.msgpack.encode(terminal))

        install(runner.program, watchdog, show, lambda: pickle.load(inbox))
    send(b"")  # From here on, the solution's code runs.
    while inbox.peek(1):
        trial, detailed = pickle.load(inbox)
        simulator, orchestrator = runner.open(trial, detailed=detailed)
        recording = runner.record(trial, simulator, orchestrator)
        pages = simulator.pages if debugging else ()  # Only a replay saves them.
        send(pack(recording.events, recording.tape, simulator.scheduler.steps, pages))
    end_process()
