"""asyncio's own event loop, which waits as a simulated thread does."""

import asyncio
from typing import Any, NoReturn

from partita.sim import futures
from partita.sim.programs import executors
from partita.sim.programs.kernel import KernelThread, current_kernel


class EventLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._kernel = current_kernel()
        self._kernel.has_asyncio = True
        self._selector = self
        self._clock_resolution = 1e-9
        self._waiter: KernelThread | None = None
        self._thread_owner: KernelThread | None = None
        self.set_task_factory(
            lambda loop, work, **options: futures.Task(work, loop=loop, **options)
        )

    def time(self) -> float:
        return self._kernel.node.monotonic()

    def create_future(self) -> Any:
        return futures.Future(loop=self)

    def select(self, timeout_s: float | None) -> list[Any]:
        """Takes the place of the selector's."""
        kernel = self._kernel
        kernel.scheduler.steps += 1
        if timeout_s == 0:  # `while not done: await asyncio.sleep(0)` is legal.
            kernel.spin_slowly()
            return []
        self._waiter = kernel.current
        kernel.wait("something for its event loop to do", timeout_s)
        self._waiter = None
        return []

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        if self._waiter:
            self._waiter.wake()

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:
        inside: Any = self
        if executor is None and inside._default_executor is None:
            inside._default_executor = executors.ThreadPoolExecutor(thread_name_prefix="asyncio")
        return super().run_in_executor(executor, func, *args)

    def set_default_executor(self, executor: Any) -> None:
        self._default_executor = executor

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        if self._default_executor:
            self._default_executor.shutdown(wait=False)

    def add_signal_handler(self, sig: Any, callback: Any, *args: Any) -> None:
        """No signal comes that a program could handle."""

    def remove_signal_handler(self, sig: Any) -> bool:
        return True

    def __del__(self, *_: object) -> None:
        pass

    def _outside(self, *args: Any, **options: Any) -> NoReturn:
        self._kernel.node.escape("the real network or another process")

    create_connection = create_server = create_datagram_endpoint = getaddrinfo = _outside  # type: ignore[assignment]
    create_unix_connection = create_unix_server = subprocess_exec = subprocess_shell = _outside  # type: ignore[assignment]
    add_reader = add_writer = connect_read_pipe = connect_write_pipe = _outside  # type: ignore[assignment]


def install() -> None:
    """Makes every new loop one of these, with a current loop for each simulated thread."""

    def set_event_loop(loop: Any) -> None:
        thread = current_kernel().current
        assert thread
        thread.event_loop = loop

    def get_event_loop() -> Any:
        if loop := asyncio.events._get_running_loop():
            return loop
        thread = current_kernel().current
        assert thread
        if thread.event_loop is None and thread.name == "MainThread":
            thread.event_loop = EventLoop()
        if thread.event_loop is None:
            raise RuntimeError(f"There is no current event loop in thread {thread.name!r}.")
        return thread.event_loop

    members = {
        "new_event_loop": EventLoop,
        "set_event_loop": set_event_loop,
        "get_event_loop": get_event_loop,
    }
    for module in (asyncio, asyncio.events):
        vars(module).update(members)
