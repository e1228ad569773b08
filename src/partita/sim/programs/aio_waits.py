"""Finds the line at which each asyncio task waits, and what it waits for."""

import asyncio
import gc
import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from partita.sim.programs.aio_calls import Completion
from partita.sim.programs.aio_client import Call
from partita.sim.programs.event_loop import EventLoop, Task

_WAITS_IN = {
    "sleep": "the end of a sleep",
    "Lock.acquire": "an asyncio.Lock",
    "Semaphore.acquire": "an asyncio.Semaphore",
    "Event.wait": "an asyncio.Event to be set",
    "Condition.wait": "an asyncio.Condition to be notified",
    "Barrier.wait": "an asyncio.Barrier",
    "Queue.get": "an item of an asyncio.Queue",
    "Queue.put": "room in an asyncio.Queue",
    "Queue.join": "the items of an asyncio.Queue to be done",
    "TaskGroup.__aexit__": "the tasks of a TaskGroup",
    "wait": "other tasks",
    "to_thread": "a thread",
    "Channel.channel_ready": "a channel to connect",
    "Server.stop": "its server to stop",
}
"""By the library's function in which a task waits."""


class Wait(NamedTuple):
    """What a task or a thread waits for, and where."""

    name: str
    serves: Any
    where: str
    awaited: str
    for_ever: bool
    blocks_a_loop: bool = False


def task_waits(loop: EventLoop) -> Iterator[Wait]:
    """Yields what each task of the program waits for.

    It leaves out the tasks that run none of the program's code, such as grpcio's own, and one that
    only keeps its server's process alive.
    """
    program, timed = loop.process.program, _timed(loop)
    for task in loop.tasks:
        frames, waiter = _frames(task), _waiter(task)
        own = [frame for frame in frames if frame.f_code.co_filename in program.names]
        idle = any(frame.f_code.co_name == "wait_for_termination" for frame in frames)
        if own and waiter is not None and not idle:
            awaited, has_limit = _describe(waiter, frames[frames.index(own[-1]) + 1 :])
            for_ever = not (has_limit or id(task) in timed or id(waiter) in timed)
            yield Wait(_name(task), task.serves, program.where(own[-1]), awaited, for_ever)


def _name(task: Task) -> str:
    function = getattr(task.get_coro(), "__name__", "")
    return task.get_name() if task.serves or not function else f"{task.get_name()} ({function})"


def _waiter(task: Any) -> Any:
    return task._fut_waiter


def _frames(task: Task) -> list[FrameType]:
    """The chain of what awaits what, from the outermost coroutine."""
    frames = []
    each: Any = task.get_coro()
    while each is not None:
        if inspect.iscoroutine(each):
            frame, each = each.cr_frame, each.cr_await
        elif inspect.isasyncgen(each):
            frame, each = each.ag_frame, each.ag_await
        elif inspect.isgenerator(each):
            frame, each = each.gi_frame, each.gi_yieldfrom
        else:  # One step of an async generator has no attribute that leads to it.
            frame, each = None, next(filter(inspect.isasyncgen, gc.get_referents(each)), None)
        if frame:
            frames.append(frame)
    return frames


def _describe(waiter: Any, library_frames: list[FrameType]) -> tuple[str, bool]:
    """Says what is awaited, and whether it is a call with a deadline."""
    for frame in library_frames:
        name, variables = frame.f_code.co_qualname, frame.f_locals
        call = getattr(variables.get("self"), "_cython_call", None)
        if isinstance(call, Call) and call.outgoing:
            return str(call.outgoing), call.outgoing.deadline_s is not None
        if name in _WAITS_IN:
            return _WAITS_IN[name], False
        if name == "wait_for" and isinstance(variables.get("fut"), Task):
            waiter = variables["fut"]
    if isinstance(waiter, Completion):
        return str(waiter.end), waiter.end.deadline_s is not None
    if children := [each for each in getattr(waiter, "_children", ()) if not each.done()]:
        first, has_limit = _describe(children[0], [])
        return (f"{first}, and {len(children) - 1} more" if children[1:] else first), has_limit
    if isinstance(waiter, Task):
        frames, names = _frames(waiter), waiter.get_loop().process.program.names  # type: ignore[attr-defined]
        if any(frame.f_code.co_filename in names for frame in frames):
            return f"{_name(waiter)} to end", False
        return _describe(_waiter(waiter), frames)
    return "the result of a future", False


def _timed(loop: EventLoop) -> set[int]:
    """The ids of the futures that a timer will complete, and of the tasks that one will cancel."""
    found: set[int] = set()
    for _, _, timer in loop.timers:
        if not timer.cancelled():
            found.update(map(id, timer._args))
            owner = getattr(timer._callback, "__self__", None)  # type: ignore[attr-defined]
            if isinstance(owner, asyncio.Timeout):
                found.add(id(owner._task))  # type: ignore[attr-defined]
    return found
