"""A pool whose workers run on a Dask cluster. `dask_worker` is the code on the far side."""

import logging
import pickle
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Event
from time import monotonic
from typing import Any, Concatenate, Generic
from uuid import uuid4

from distributed import Client, KilledWorker
from distributed.comm.addressing import get_address_host_port

from partita.model.errors import InputError, MachineError
from partita.runner import dask_worker
from partita.runner.pool import P, T, W, WorkerPool

_CONNECT_S = 10
_WORKERLESS_S = 60
_POLL_S = 1
_JOBS_PER_THREAD = 2


class DaskScheduler:
    """A `PoolFactory`. Dask gives a dead worker's jobs to another, and each result counts once."""

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self.address = address
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # We say what went wrong.
        try:
            get_address_host_port(address)
            self.client: Any = Client(address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise InputError(f"--scheduler: {error}. Write it as tcp://HOST:8786.") from None
        except OSError:
            raise MachineError(f"no Dask scheduler answers at {address}.") from None
        try:
            if not self.threads():
                say(f"Waiting for a worker to join {address}")
                self.client.wait_for_workers(1, timeout=_WORKERLESS_S)
        except TimeoutError:
            self.close()
            raise self.no_workers_error() from None
        self.jobs = _JOBS_PER_THREAD * max(1, self.threads())
        """How many to hand over at once, so that no worker waits for its next."""

    def __call__(self, make_worker: Callable[[], W], size: int) -> WorkerPool[W]:
        return _DaskPool(self, make_worker)

    def close(self) -> None:
        with suppress(OSError):
            self.client.close(timeout=_CONNECT_S)

    def threads(self) -> int:
        return sum(self.client.nthreads().values()) if self.client.status == "running" else 0

    def no_workers_error(self) -> MachineError:
        return MachineError(
            f"the scheduler has had no worker for {_WORKERLESS_S}s. "
            f"Start one with `dask worker {self.address}`."
        )


class _DaskPool(Generic[W]):
    def __init__(self, scheduler: DaskScheduler, make_worker: Callable[[], W]) -> None:
        self._scheduler, self._name, self._make_worker = scheduler, uuid4().hex, make_worker
        self._called_off = Event()

    def run(self, job: Callable[Concatenate[W, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        # As bytes, so that a worker with other code can refuse before it reads them.
        request = pickle.dumps((self._make_worker, job, args, kwargs))
        scheduler, had_workers_s = self._scheduler, monotonic()
        try:
            future = self._submit(request)
            while not self._called_off.is_set():
                with suppress(TimeoutError):
                    result: T = pickle.loads(future.result(_POLL_S))
                    return result
                if scheduler.threads():
                    had_workers_s = monotonic()
                elif monotonic() - had_workers_s > _WORKERLESS_S:
                    raise scheduler.no_workers_error()
        except KilledWorker:
            raise MachineError("one job was on several workers as they died.") from None
        except (CancelledError, OSError):
            raise MachineError(f"the scheduler at {scheduler.address} is gone.") from None
        except (ImportError, RuntimeError) as error:
            cause = f"{error.__cause__ or error}"[:200]
            raise MachineError(f"Dask could not run a job ({cause}). Is Partita there?") from None
        raise MachineError("the work was called off.")

    def _submit(self, request: bytes) -> Any:
        if (client := self._scheduler.client).status != "running":
            raise CancelledError
        return client.submit(
            dask_worker.run_job, dask_worker.code_versions(), self._name, request, pure=False
        )

    def close(self) -> None:
        if not self._called_off.is_set():
            self._called_off.set()
            if (client := self._scheduler.client).status == "running":
                with suppress(OSError, CancelledError):
                    client.run(dask_worker.close_pool, self._name, on_error="ignore")
