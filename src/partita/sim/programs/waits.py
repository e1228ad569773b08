"""Says what each thread and task of a process was waiting for when a run ended."""

from collections import defaultdict
from collections.abc import Iterator
from traceback import walk_stack
from typing import Any

from partita.model.trace import Waiting
from partita.model.units import name_nodes
from partita.sim.programs import locks
from partita.sim.programs.aio_waits import Wait, task_waits
from partita.sim.programs.event_loop import EventLoop
from partita.sim.programs.kernel import KernelThread
from partita.sim.programs.program_process import ProgramProcess

_MOST_WAITS = 30
_LIBRARY_WAITS: dict[object, str] = {
    ("queue", "get"): "an item from an empty queue",
    ("queue", "put"): "room in a full queue",
    ("queue", "join"): "task_done to be called for each item of a queue",
    ("threading", "_wait"): "more threads to reach a barrier",
}


def waits_of(process: ProgramProcess, time_s: float) -> Iterator[Waiting]:
    node, waits = process.view.id, list(_thread_waits(process))
    for loop in process.kernel.event_loops:
        assert isinstance(loop, EventLoop)
        waits += task_waits(loop)
    waits.sort(key=lambda wait: not _client_call(wait.serves))
    for alike in _grouped(waits)[:_MOST_WAITS]:
        first, verb = alike[0], "wait" if len(alike) > 1 else "waits"
        what = f"{_who(alike)} {verb} for {first.awaited}"
        call, in_the_way = _client_call(first.serves), any(map(_is_in_the_way, alike))
        yield Waiting(time_s, node, call, first.where, what, first.for_ever, in_the_way)
    for executor in process.executors:
        if backlog := executor.backlog:
            yield Waiting(time_s, node, 0, "", backlog, True)


def _is_in_the_way(wait: Wait) -> bool:
    return wait.blocks_a_loop or bool(wait.serves and wait.serves.deadline_s is None)


def _grouped(waits: list[Wait]) -> list[list[Wait]]:
    """Puts those together that serve peers' calls of one rpc, and wait at one line alike."""
    groups: defaultdict[object, list[Wait]] = defaultdict(list)
    for index, wait in enumerate(waits):
        if wait.serves and wait.serves.sender:
            groups[wait.serves.rpc, wait.where, wait.awaited, wait.for_ever].append(wait)
        else:
            groups[index].append(wait)
    return list(groups.values())


def _who(alike: list[Wait]) -> str:
    name, serves = alike[0].name, alike[0].serves
    if not serves:
        return name
    if not serves.sender:
        return f"{name}, serving {serves.rpc},"
    handlers = f"{len(alike)} handlers" if len(alike) > 1 else name
    senders = name_nodes(sorted({wait.serves.sender for wait in alike}))
    return f"{handlers}, serving {serves.rpc} from {senders},"


def _thread_waits(process: ProgramProcess) -> Iterator[Wait]:
    """Yields what each thread waits for.

    An event loop with nothing to do is left out, since its tasks tell more. So is a thread that
    only keeps its server's process alive.
    """
    for thread in process.kernel.threads:
        loop, awaited = thread.running_loop, _awaited_by(thread)
        if not (thread.waiting and thread.glet) or (loop and thread.awaited is loop):
            continue
        callers = (frame.f_code.co_name for frame, _ in walk_stack(thread.glet.gr_frame))
        if "wait_for_termination" in callers:
            continue
        name, serves = thread.name, thread.serves
        if isinstance(loop, EventLoop):
            awaited += ", which blocks the event loop"
            if task := loop.interrupted_task:
                name, serves = task.get_name(), task.serves
        if where := process.program.where(thread.glet.gr_frame):
            yield Wait(name, serves, where, awaited, thread.timer is None, bool(loop))


def _awaited_by(thread: KernelThread) -> str:
    """Says what a thread waits for, with a queue or barrier in place of its inner condition."""
    frame = thread.glet.gr_frame if thread.glet else None
    while frame and frame.f_globals.get("__name__", "").startswith("partita."):
        frame = frame.f_back
    if frame and isinstance(thread.awaited, locks.Condition | locks.Semaphore):
        caller = frame.f_globals.get("__name__"), frame.f_code.co_name
        return _LIBRARY_WAITS.get(caller, str(thread.awaited))
    return str(thread.awaited)


def _client_call(serves: Any) -> int:
    return int(serves.client_call) if serves else 0
