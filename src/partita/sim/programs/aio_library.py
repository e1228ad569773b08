"""Puts asyncio and `grpc.aio` on the simulator.

Both keep their own Python code. asyncio gets another event loop, and `grpc.aio` gets stand-ins
for the classes of its compiled part.
"""

import asyncio
import sys
import warnings
from asyncio import base_events, mixins, tasks
from typing import Any

import grpc
from grpc._cython import cygrpc  # type: ignore[attr-defined]

from partita.node import ambient
from partita.node.ambient import escaping
from partita.sim import futures
from partita.sim.programs import aio_client, aio_context, aio_server, executors, threads
from partita.sim.programs.event_loop import EventLoop, Task, on_main_thread
from partita.sim.programs.kernel import KernelThread, current_kernel

_NO_LOOP: Any = False
"""A thread's current loop once `set_event_loop(None)` has been called."""
_MAKES_A_MAIN_LOOP = sys.version_info < (3, 14)


class _Policy:
    """Keeps a current loop for each simulated thread."""

    def new_event_loop(self) -> EventLoop:
        return EventLoop()

    def set_event_loop(self, loop: EventLoop | None) -> None:
        _thread().event_loop = loop or _NO_LOOP

    def get_event_loop(self) -> Any:
        thread = _thread()
        if thread.event_loop is None and _MAKES_A_MAIN_LOOP and on_main_thread():
            thread.event_loop = EventLoop()
        if not thread.event_loop:
            raise RuntimeError(f"There is no current event loop in thread {thread.name!r}.")
        return thread.event_loop


def _thread() -> KernelThread:
    thread = current_kernel().current
    assert thread
    return thread


def _working_loop(process: object) -> Any:
    """The loop to which grpcio binds a new server or channel."""
    has_none = not (_thread().running_loop or _thread().event_loop)
    if has_none and not _MAKES_A_MAIN_LOOP and on_main_thread():
        return EventLoop()
    return asyncio.get_event_loop()


def _all_tasks(loop: Any = None) -> set[Task]:
    """Returns one loop's tasks. asyncio's own would go through all nodes', in no fixed order."""
    loop = loop or asyncio.get_running_loop()
    return {task for task in loop.tasks if not task.done()}


def _warn_unawaited(coroutine: Any) -> None:
    """Warns of an unawaited coroutine. Python's own warning would come only in one run."""
    process: Any = ambient.current
    if process and process.kernel.current:
        place = process.program.where(sys._getframe())
        warning = f"RuntimeWarning: coroutine {coroutine.__qualname__!r} was never awaited\n"
        process.write_output(2, f"{place}: {warning}" if place else warning)


def install() -> None:
    """Changes both libraries for the whole process."""
    concurrent = executors.modules()["concurrent"]
    vars(asyncio.events)["_event_loop_policy"] = _Policy()
    vars(base_events).update(concurrent=concurrent, threading=threads.module())
    vars(tasks)["concurrent"] = concurrent
    vars(asyncio).update(Handle=asyncio.events.Handle, TimerHandle=asyncio.events.TimerHandle)
    members: dict[str, Any] = {"Task": Task, "all_tasks": _all_tasks}
    if sys.version_info >= (3, 12):
        members["eager_task_factory"] = asyncio.create_eager_task_factory(Task)
    for module in (asyncio, tasks):
        vars(module).update(members)
    vars(warnings)["_warn_unawaited_coroutine"] = _warn_unawaited
    ambient.replace(asyncio, "set_event_loop_policy", escaping("an event loop policy"))
    ambient.replace(
        asyncio.SelectorEventLoop, "__init__", escaping("an event loop with a selector")
    )

    ambient.replace(cygrpc, "get_working_loop", _working_loop)
    ambient.replace(cygrpc, "AioChannel", aio_client.Channel)
    ambient.replace(cygrpc, "AioServer", aio_server.Server)
    for name in ("init_grpc_aio", "shutdown_grpc_aio"):
        ambient.replace(grpc.aio, name, lambda process: None)
    for kind in mixins._LoopBoundMixin, grpc.aio.RpcContext, grpc.aio.Channel, aio_context.Context:
        futures.hash_by_use(kind)
