"""Says what each thread of a process was waiting for when a run ended."""

from collections.abc import Iterator

from partita.model.trace import Waiting
from partita.sim.programs.kernel import KernelThread
from partita.sim.programs.process import Process

_MOST_THREADS = 30


def waits_of(process: Process, time_s: float) -> Iterator[Waiting]:
    node, threads = process.view.id, [each for each in process.kernel.threads if each.waiting]
    threads.sort(key=lambda thread: not _client_call(thread))
    for thread in threads[:_MOST_THREADS]:
        if thread.glet and (where := process.program.where(thread.glet.gr_frame)):
            name = thread.name
            if thread.serves:
                sender = f" from node {thread.serves.sender}" if thread.serves.sender else ""
                name = f"{name}, serving {thread.serves.rpc}{sender},"
            what = f"{name} waits for {thread.awaited}"
            yield Waiting(time_s, node, _client_call(thread), where, what, thread.timer is None)
    for executor in process.executors:
        if backlog := executor.backlog:
            yield Waiting(time_s, node, 0, "", backlog, True)


def _client_call(thread: KernelThread) -> int:
    return int(thread.serves.client_call) if thread.serves else 0
