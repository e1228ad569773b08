"""A worker with one warm cluster. It needs a process, whose environment a cluster changes."""

import gc
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from partita.model.errors import InputError, MachineError
from partita.model.setup import Solution
from partita.model.trace import Trouble
from partita.runner.protocol import BadReply
from partita.runner.service import Harness, Service
from partita.runner.trial import Trial, judged
from partita.runner.worker import GracefulProcess, WorkerExited, WorkerProcess
from partita.sweep.result import Result


class ClusterWorker:
    def __init__(self, backend: str, say: Callable[[str], None]) -> None:
        launch = partial(GracefulProcess, start_new_session=True)
        self._process = WorkerProcess(ClusterService, (backend,), launch, on_text=say)

    def close(self) -> None:
        """Waits for the cluster to be removed, in the middle of a run too."""
        self._process.close()

    def run(self, trial: Trial, solution: Solution) -> Result:
        try:
            result: Result | Exception = self._process.call(ClusterService.run, trial, solution)
        except (WorkerExited, BadReply):
            return Result.of(judged(trial, [Trouble(0, "the run's process was ended")], None))
        if isinstance(result, Exception):
            self._process.stop()
            raise result
        return result


class ClusterService(Service):
    def __init__(self, harness: Harness, backend: str) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # See `interrupt`.
        gc.set_threshold(50_000)  # Traces make many objects and little garbage.
        super().__init__(harness)
        self._backend = backend
        self._stack = ExitStack()
        self._size = 0

    def run(self, trial: Trial, solution: Solution) -> Result | Exception:
        """A job that makes one run. An error is returned, as one of the types that pickle."""
        try:
            self._resize(len(trial.scenario.nodes))
            return Result.of(self._runner.run(trial, solution), real_time=True)
        except InputError as error:
            return InputError(str(error))
        except (MachineError, OSError) as error:
            return MachineError(str(error))
        except Exception as error:
            return RuntimeError(repr(error))

    def _resize(self, size: int) -> None:
        from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

        if size != self._size:
            self._stack.close()
            runner = ClusterRunner(self._backend, range(1, size + 1), self.harness.say)
            self._runner, self._size = self._stack.enter_context(runner), size

    def close(self) -> None:
        self._stack.close()

    def interrupt(self) -> None:
        """Stops the run as Ctrl-C would, since only the main thread can remove the cluster."""
        os.kill(os.getpid(), signal.SIGINT)
