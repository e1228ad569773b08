"""Runs a program's main module in a simulated process, and ends the process as Python would."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import count
from typing import Any

from partita.engine.incarnation import Incarnation
from partita.model.setup import Boot
from partita.node import blame
from partita.sim.programs.connections import GrpcProcess
from partita.sim.programs.executors import ThreadPoolExecutor
from partita.sim.programs.kernel import ProcessEnded
from partita.sim.programs.loader import ProgramLoader
from partita.sim.programs.machine import Machine
from partita.sim.programs.script import Entry


class ProgramProcess(GrpcProcess):
    """The whole process of one boot, with its modules, thread pools and exit handlers."""

    loader: ProgramLoader

    def __init__(
        self,
        machine: Machine,
        incarnation: Incarnation,
        boot: Boot,
        entry: Entry,
        all_processes: Collection[GrpcProcess],
    ) -> None:
        super().__init__(machine, incarnation, boot, all_processes)
        self.variables = entry.env
        self.pool_numbers: count[int] = count()
        self.executors: list[ThreadPoolExecutor] = []
        self.at_exit: list[tuple[Callable[..., object], Any, Any]] = []
        self.is_ending = False
        """Its main thread has returned."""
        by_line = bool(machine.preemption and machine.preemption.by_line)
        self.loader = ProgramLoader(self, entry, by_line=by_line)

    def start(self) -> None:
        self.kernel.spawn(self._main, "MainThread", self.main_thread)

    def _main(self) -> None:
        """Runs the main module, and exits once all threads but the daemons have ended."""
        ending: BaseException | None = None
        try:
            self.loader.run_main()
        except ProcessEnded:
            raise
        except BaseException as error:
            ending = error
            if not isinstance(error, SystemExit):
                self._try(self.loader.show_error, error)
        self.is_ending = True
        for executor in self.executors:
            executor.drain()
        self.main_thread.finish()
        while others := [t for t in self.live_threads if t.is_alive() and not t.daemon]:
            others[0].join()
        while self.at_exit:
            function, args, keywords = self.at_exit.pop()
            self._try(partial(function, *args, **keywords))
        self._end(ending)

    def _try(self, function: Callable[..., object], *args: object) -> None:
        try:
            function(*args)
        except SystemExit:
            pass
        except Exception as error:
            self.print_exception(error, "")

    def _end(self, error: BaseException | None) -> None:
        if error:
            found = blame.describe(error, self.program)
            prefix = "" if found.kind == "exit" else "the node's process ended: "
            self._exit(prefix + found.message, found.frames)
        self._exit("the node's process ended with status 0, as its main thread returned", ())
