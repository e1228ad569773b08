"""Says what each thread and task of a process was waiting for when a run ended."""

from collections.abc import Iterator
from traceback import walk_stack
from typing import Any

from partita.model.trace import Waiting
from partita.sim.programs.aio_waits import Wait, task_waits
from partita.sim.programs.process import Process

_MOST_WAITS = 30


def waits_of(process: Process, time_s: float) -> Iterator[Waiting]:
    node, waits = process.view.id, list(_thread_waits(process))
    for loop in process.kernel.event_loops:
        waits += task_waits(loop)
    waits.sort(key=lambda wait: not _client_call(wait.serves))
    for name, serves, where, awaited, for_ever in waits[:_MOST_WAITS]:
        sender = f" from node {serves.sender}" if serves and serves.sender else ""
        who = f"{name}, serving {serves.rpc}{sender}," if serves else name
        what = f"{who} waits for {awaited}"
        yield Waiting(time_s, node, _client_call(serves), where, what, for_ever)
    for executor in process.executors:
        if backlog := executor.backlog:
            yield Waiting(time_s, node, 0, "", backlog, True)


def _thread_waits(process: Process) -> Iterator[Wait]:
    """An event loop with nothing to do is left out, since its tasks tell more. So is a thread that
    only keeps its server's process alive."""
    for thread in process.kernel.threads:
        loop, awaited = thread.running_loop, str(thread.awaited)
        if not (thread.waiting and thread.glet) or (loop and thread.awaited is loop):
            continue
        callers = (frame.f_code.co_name for frame, _ in walk_stack(thread.glet.gr_frame))
        if "wait_for_termination" in callers:
            continue
        name, serves = thread.name, thread.serves
        if loop:
            awaited += ", which blocks the event loop"
            if task := loop.interrupted_task:
                name, serves = task.get_name(), task.serves
        if where := process.program.where(thread.glet.gr_frame):
            yield Wait(name, serves, where, awaited, thread.timer is None)


def _client_call(serves: Any) -> int:
    return int(serves.client_call) if serves else 0
