"""The one protocol that every worker process speaks."""

import pickle
from contextlib import closing
from functools import partial
from threading import Thread

import psutil
import pytest

from partita.model.limits import MAX_TRACE_BYTES
from partita.node.framing import framed
from partita.runner.protocol import BadReply, Reply
from partita.runner.service import Service
from partita.runner.trace_service import Trace, TraceService
from partita.runner.worker import (
    GracefulProcess,
    LocalProcess,
    WorkerClosed,
    WorkerExited,
    WorkerProcess,
)
from tests.runner import jobs
from tests.support import ROOT


def worker_process(kind=LocalProcess, **options):
    launch = partial(kind, variables={"PYTHONPATH": str(ROOT)}, capture_stderr=True)
    return closing(WorkerProcess(Service, (), launch, **options))


def test_jobs_share_a_process_until_one_ends_it():
    with worker_process() as worker:
        first = worker.call(jobs.pid)
        assert list(worker.stream(jobs.count, 3)) == [0, 1, 2]
        assert worker.call(jobs.pid) == first
        with pytest.raises(WorkerExited) as error:
            worker.call(jobs.fail)
        assert error.value.exit.status == 1
        assert error.value.exit.stderr.endswith("RuntimeError: on purpose\n")
        second = worker.call(jobs.pid)
    assert second != first
    assert not psutil.pid_exists(second)


def test_a_stream_that_is_left_unfinished_does_not_answer_the_next_job():
    with worker_process() as worker:
        assert next(worker.stream(jobs.count, 5)) == 0
        assert list(worker.stream(jobs.count, 2)) == [0, 1]


def test_a_job_speaks_to_the_user():
    said = []
    with worker_process(on_text=said.append, read_line=lambda: "Ada") as worker:
        assert (worker.call(jobs.greet), said) == ("Hello, Ada", ["Name?"])


@pytest.mark.parametrize("kind", [LocalProcess, GracefulProcess], ids=["kill", "end of pipe"])
def test_another_thread_calls_a_job_off(kind):
    with worker_process(kind, on_text=lambda _: Thread(target=worker.close).start()) as worker:
        pid = worker.call(jobs.pid)
        with pytest.raises(WorkerClosed):
            worker.call(jobs.sleep)
        assert not psutil.pid_exists(pid)
        with pytest.raises(WorkerClosed):
            worker.call(jobs.pid)


def reply(kind, payload=b""):
    return framed(bytes([kind]) + payload)


class ScriptedProcess:
    """Starts as it should, and then answers its first job with given bytes."""

    def __init__(self, answer):
        self.chunks = [reply(Reply.DONE), answer]
        self.stopped = False

    def write(self, data):
        pass

    def read(self):
        return self.chunks.pop(0)

    def stop(self):
        self.stopped = True


TRACE = TraceService.encode(Trace([], {}, 7))
BAD_ANSWERS = {
    "pickle": reply(Reply.DONE, pickle.dumps(Trace([]))),
    "pickled abort": reply(Reply.ABORTED, pickle.dumps(Trace([]))),
    "no trace": reply(Reply.DONE),
    "two traces": reply(Reply.DONE, TRACE) * 2,
    "item": reply(Reply.ITEM, TRACE),
    "text": reply(Reply.TEXT, b"pass"),
    "prompt": reply(Reply.PROMPT),
    "empty frame": framed(b""),
    "too long": (MAX_TRACE_BYTES + 1).to_bytes(4),
}


def test_an_untrusted_worker_answers_with_a_trace():
    worker = WorkerProcess(TraceService, (), lambda _: ScriptedProcess(reply(Reply.DONE, TRACE)))
    assert worker.call(TraceService.trace).steps == 7


@pytest.mark.parametrize("answer", BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_any_other_answer_ends_an_untrusted_worker(answer):
    process = ScriptedProcess(answer)
    with pytest.raises(BadReply):
        WorkerProcess(TraceService, (), lambda _: process).call(TraceService.trace)
    assert process.stopped
