"""Replays a failing run: in the simulator from its choices, on a real cluster from its order."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Protocol

from partita.cluster.machines import BuildFailed
from partita.engine.backend import require_fit
from partita.engine.history import History
from partita.engine.script import departure, script_of
from partita.model.choices import Schedule
from partita.model.faults import Planned
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import End, Event, Failure, Inject
from partita.problems import find
from partita.runner.fallback import explained
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Outcome, Trial, judged, within_model
from partita.search.cut import cut_at_violation

if TYPE_CHECKING:
    from partita.runner.cluster import ClusterRunner
    from partita.runner.programs import ProgramRunner

_TRIES = 5


class Launcher(Protocol):
    """Runs the solution's code for a replay, either in the sandbox or outside it."""

    def simulate(self, trial: Trial, solution: Solution) -> Outcome:
        """Records every detail, and stops at the solution's breakpoints."""

    def cluster(
        self, backend: str, scenario: Scenario, solution: Solution, *, observed: bool
    ) -> AbstractContextManager["ClusterRunner"]: ...

    def programs(
        self, backend: str, solution: Solution, size: int
    ) -> AbstractContextManager["ProgramRunner"]: ...


@dataclass(frozen=True)
class Unconfined:
    """Runs code with the user's own rights, as `check` and `run` do."""

    say: Callable[[str], None] = lambda text: None

    def simulate(self, trial: Trial, solution: Solution) -> Outcome:
        with SimulatorWorker(trial.scenario.algorithm, solution, debugging=True) as worker:
            return worker.simulate(trial)

    def cluster(
        self, backend: str, scenario: Scenario, solution: Solution, *, observed: bool
    ) -> "ClusterRunner":
        from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

        return ClusterRunner(backend, scenario.nodes, self.say, observed=observed)

    def programs(self, backend: str, solution: Solution, size: int) -> "ProgramRunner":
        from partita.runner.programs import ProgramRunner

        return ProgramRunner(backend, solution, size, self.say)


def replay(
    trial: Trial,
    events: Sequence[Event],
    shown_by: int,
    solution: Solution,
    backend: str,
    launcher: Launcher | None = None,
) -> Outcome:
    """Makes the run of `events` again. A real cluster follows the first `shown_by` of them."""
    if real_program := solution.program and backend != "sim":
        trial = _with_writes_timed(trial, events)
    require_fit(backend, solution, trial.scenario)
    launcher, scenario = launcher or Unconfined(), trial.scenario
    if real_program:
        return _replay_program(trial, events[:shown_by], solution, backend, launcher)
    try:
        if backend == "sim":
            outcome = explained(launcher.simulate(trial, solution))
        elif trial.schedule.lockstep:
            with launcher.cluster(backend, scenario, solution, observed=False) as runner:
                outcome = _in_lockstep(runner, trial, solution)
        else:
            with launcher.cluster(backend, scenario, solution, observed=True) as runner:
                if not scenario.network.direct:  # The hub has no say in the order there.
                    script = script_of(events[:shown_by])
                    return runner.run(_without_delays(trial), solution, script)
                outcome = runner.run(trial, solution)
    except BuildFailed as failure:
        outcome = judged(trial, [Failure(0, 0, failure.blame)], None)
    algorithm = find(scenario.algorithm)
    if not algorithm.model.departures(scenario, events):
        # With a changed solution, a fault's trigger may come at a time that the model rules out.
        outcome = within_model(algorithm, outcome)
    if outcome.judgement.violations and not History(scenario, events).settled:
        outcome = cut_at_violation(outcome, outcome.judgement.violations[0].property)
    return replace(outcome, departure=departure_from(events, outcome.events))


def _replay_program(
    trial: Trial, events: Sequence[Event], solution: Solution, backend: str, launcher: Launcher
) -> Outcome:
    """Replays an ordinary program on real processes.

    They first follow the order of a run that the simulator made. If that shows nothing, or the run
    was made in real time, they play its scenario several times.
    """
    from partita.search.programs.replay import try_again

    scenario, schedule = trial.scenario, trial.schedule
    # While the hub holds a message for a step that never comes, it breaks any bound on delay.
    if schedule.tape is not None and not find(scenario.algorithm).model.round_trip:
        with launcher.cluster(backend, scenario, solution, observed=False) as runner:
            outcome = runner.run(_without_delays(trial), solution, script_of(events))
        if outcome.judgement.verdict == "fail":
            return outcome
    with launcher.programs(backend, solution, len(scenario.nodes)) as programs:
        # A tape could run out before the time does.
        tape = None if scenario.duration_s else schedule.tape
        again = Schedule(schedule.seed or scenario.seed, schedule.pace, tape, hasty=schedule.hasty)
        return try_again(programs, Trial(scenario, again))


def _with_writes_timed(trial: Trial, events: Sequence[Event]) -> Trial:
    """Gives each fault that waited for a write its time, since real writes are not seen."""
    faults = []
    for planned in trial.scenario.faults:
        if not (planned.after and planned.after.step == "writes"):
            faults.append(planned)
            continue
        came = (e for e in events if isinstance(e, Inject) and planned.fault.may_become(e.fault))
        faults += [Planned(event.fault, event.time) for event in islice(came, 1)]
    return trial.changed(faults=tuple(faults))


def departure_from(stored: Sequence[Event], replayed: Sequence[Event]) -> str:
    """Says where a replay left the stored run. Steps after a settled run's end do not count."""
    before, now = script_of(stored), script_of(replayed)
    if stored and isinstance(end := stored[-1], End) and end.settled:
        now = now[: len(before)] + [move for move in now[len(before) :] if move.time <= end.time]
    return departure(before, now)


def _in_lockstep(runner: "ClusterRunner", trial: Trial, solution: Solution) -> Outcome:
    from partita.runner.lockstep import KeepsOwnTime

    try:
        for _ in range(_TRIES if solution.plain else 1):  # Its threads may race.
            outcome = runner.run_in_lockstep(trial, solution, again=True)
            if outcome.judgement.verdict != "pass":
                break
    except KeepsOwnTime:
        schedule = replace(trial.schedule, lockstep=False, hasty=False)
        return runner.run(Trial(trial.scenario, schedule), solution)
    return outcome


def _without_delays(trial: Trial) -> Trial:
    """Drops the delays, which a forced order replaces, and cuts long faults short."""
    from partita.cluster.replayer import LONGEST_WAIT_S

    def shortened(planned: Planned) -> Planned:
        lasts_s = planned.fault.lasts_s
        return replace(
            planned, fault=replace(planned.fault, lasts_s=lasts_s and min(lasts_s, LONGEST_WAIT_S))
        )

    scenario = replace(trial.scenario, faults=tuple(map(shortened, trial.scenario.faults)))
    schedule = trial.schedule
    if schedule.tape is not None:
        schedule = Schedule(
            tape={k: v for k, v in schedule.tape.items() if not k.startswith("delay ")}
        )
    return Trial(scenario, schedule)
