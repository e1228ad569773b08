"""A process with one warm cluster. Starting a cluster changes its whole process's environment."""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread

from partita.model.errors import InputError, MachineError
from partita.model.setup import Solution
from partita.model.trace import Trouble
from partita.runner.simulator import take_pipes
from partita.runner.trial import Trial, judged
from partita.sweep.result import Result

_PROGRAM = "from partita.sweep.real_worker import main; main()"


class RealWorker:
    """Starts its process when it is needed. The process ends with the pipe to it."""

    def __init__(self, backend: str, say: Callable[[str], None]) -> None:
        self._backend, self._say = backend, say
        self._process: subprocess.Popen[bytes] | None = None
        self._closed, self._switch = False, Lock()

    def close(self) -> None:
        """It removes its cluster, in the middle of a run too."""
        with self._switch, suppress(OSError):
            self._closed = True
            if self._process and self._process.stdin:
                self._process.stdin.close()
        self._reap()

    def _reap(self) -> None:
        if process := self._process:
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()
            self._process = None

    def run(self, trial: Trial, solution: Solution) -> Result:
        with self._switch:
            if self._closed:
                raise MachineError("the sweep was called off.")
            process = self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, self._backend],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump((trial, solution), process.stdin)
            process.stdin.flush()
            while isinstance(said := pickle.load(process.stdout), str):
                self._say(said)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._reap()
            return Result.of(judged(trial, [Trouble(0, "the run's process was ended")], None))
        if isinstance(said, Exception):
            raise said
        assert isinstance(said, Result)
        return said


def main() -> None:
    inbox, outbox = take_pipes()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(50_000)  # Traces make many objects and little garbage.
    jobs: SimpleQueue[tuple[Trial, Solution] | None] = SimpleQueue()
    busy = Event()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while job := pickle.load(inbox):
                busy.set()
                jobs.put(job)
        jobs.put(None)
        if busy.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    def send(item: str | Result | Exception) -> None:
        if isinstance(item, Result):
            busy.clear()
        with suppress(OSError):
            pickle.dump(item, outbox)
            outbox.flush()

    try:
        Thread(target=listen, daemon=True).start()
        _serve(sys.argv[1], jobs.get, send)
    except (InputError, MachineError, OSError) as error:
        send(InputError(error) if isinstance(error, InputError) else MachineError(str(error)))
    except Exception as error:
        send(RuntimeError(repr(error)))
    finally:
        os._exit(0)


def _serve(
    backend: str,
    next_job: Callable[[], tuple[Trial, Solution] | None],
    send: Callable[[str | Result], None],
) -> None:
    from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

    size = 0
    with ExitStack() as stack:
        while job := next_job():
            if (nodes := len(job[0].scenario.nodes)) != size:
                stack.close()
                runner = stack.enter_context(ClusterRunner(backend, range(1, nodes + 1), send))
                size = nodes
            send(Result.of(runner.run(*job), real_time=True))
