"""Runs trials in the simulator, in a worker process that keeps solutions from the harness."""

import atexit
import gc
from dataclasses import replace
from typing import Any

from partita.engine.backend import Recording
from partita.engine.orchestrator import Orchestrator
from partita.model.choices import Choices
from partita.model.setup import Solution
from partita.model.trace import Blame, Event, Failure, Trouble
from partita.node import ambient, files
from partita.node.program import Program
from partita.node.watchdog import Watchdog, no_last_resort
from partita.problems import find
from partita.runner.service import Harness, Service
from partita.runner.trial import Outcome, Trial, judged
from partita.sim import determinism
from partita.sim.backend import Simulator

_RUNS_PER_FULL_COLLECTION = 500


class SimulatorRunner:
    """Runs one solution's trials in this process."""

    def __init__(self, solution: Solution) -> None:
        self.load(solution)
        self.kept: Any = None
        """Whatever one job leaves for the next."""
        self._runs = 0
        self._trial: Trial | None = None
        self._simulator: Simulator | None = None

    def load(self, solution: Solution) -> None:
        """Makes later runs use this solution, which must be a program only if the first was."""
        self.program, self._simulator_class = Program(solution), Simulator
        if solution.program:  # Only then is grpcio needed.
            from partita.sim.programs.backend import ProgramSimulator
            from partita.sim.programs.script import Script

            self.program, self._simulator_class = Script(solution), ProgramSimulator

    def open(self, trial: Trial, **options: Any) -> tuple[Simulator, Orchestrator]:
        """Frees the previous run, and sets up the next. `options` are the simulator's."""
        aged = self._simulator is not None and self._simulator.has_aged
        self._runs += 1
        self._trial, self._simulator = trial, None
        if aged:
            with no_last_resort():  # A large cluster takes seconds to free.
                gc.collect()
        else:
            gc.collect(0 if self._runs % _RUNS_PER_FULL_COLLECTION else 2)
        choices = Choices(trial.schedule)
        self._simulator = simulator = self._simulator_class(self.program, choices, **options)
        algorithm = find(trial.scenario.algorithm)
        return simulator, Orchestrator(simulator, algorithm, trial.scenario, choices)

    def simulate(self, trial: Trial, *, detailed: bool = False) -> Outcome:
        return self.finish(trial, *self.open(trial, detailed=detailed))

    def finish(self, trial: Trial, simulator: Simulator, orchestrator: Orchestrator) -> Outcome:
        """Plays a run that `open` has set up, and judges it."""
        recording = self.record(trial, simulator, orchestrator)
        outcome = judged(trial, recording.events, recording.tape, simulator.scheduler.steps)
        return replace(outcome, pages=tuple(simulator.pages)) if simulator.pages else outcome

    def record(self, trial: Trial, simulator: Simulator, orchestrator: Orchestrator) -> Recording:
        try:
            return simulator.drive(orchestrator.run(self.program.solution, trial.schedule))
        finally:
            simulator.close()


class SimulatorService(SimulatorRunner, Service):
    """A runner that has a process to itself, in which it is seeded and under a watchdog."""

    def __init__(
        self, harness: Harness, algorithm: str, solution: Solution, debugging: bool
    ) -> None:
        find(algorithm)
        SimulatorRunner.__init__(self, solution)
        Service.__init__(self, harness)
        watchdog = Watchdog(self._progress, self._on_stuck)
        watchdog.start()
        determinism.install()
        self._simulator_class.install()
        atexit.register(files.remove_scratch)  # For a job that raises.
        gc.disable()  # `open` collects.
        gc.freeze()
        if debugging:
            from partita.runner import debugger

            debugger.install(self.program, watchdog, harness)

    def close(self) -> None:
        files.remove_scratch()

    def _progress(self) -> object:
        simulator = self._simulator
        return self._runs, simulator and simulator.scheduler.steps

    def _on_stuck(self, blame: Blame) -> None:
        trial, simulator, node = self._trial, self._simulator, ambient.current
        assert trial and simulator and node
        last = stuck_event(self.program.solution, simulator.now(), node.view.id, blame)
        self.harness.abort(self._result_of_stuck_run(trial, [*simulator.events, last]))

    def _result_of_stuck_run(self, trial: Trial, events: list[Event]) -> object:
        return judged(trial, events, None)


def stuck_event(solution: Solution, time_s: float, node: int, blame: Blame) -> Event:
    """Returns the event that ends a run in which the solution's code never gave way.

    A program is not blamed, since in a real process that code would hold up only its own thread.
    """
    if not solution.program:
        return Failure(time_s, node, blame)
    place = blame.frames[-1] if blame.frames else "the program"
    return Trouble(time_s, f"{place} blocks, computes for seconds or crashes inside a library")
