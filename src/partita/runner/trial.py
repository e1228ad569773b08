"""A trial is one run to make, and an outcome is what came of it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from partita.engine.judge import judge
from partita.engine.spec import Algorithm
from partita.model.choices import Schedule, Tape
from partita.model.faults import Planned
from partita.model.scenario import Scenario
from partita.model.trace import End, Event
from partita.model.verdict import Judgement
from partita.problems import find

FATAL = ("load-error", "endless-loop", "exit", "message-storm")


@dataclass(frozen=True, slots=True)
class Trial:
    scenario: Scenario
    schedule: Schedule

    def changed(self, **changes: Any) -> "Trial":
        """Returns the same trial with these fields of its scenario replaced."""
        return Trial(replace(self.scenario, **changes), self.schedule)

    def plus(self, *faults: Planned) -> "Trial":
        """Returns the same trial with more faults."""
        return self.changed(faults=(*self.scenario.faults, *faults))


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: Trial
    events: list[Event]
    tape: Tape | None
    """None if the process died before it could hand the tape over."""
    judgement: Judgement
    steps: int = 0
    pages: tuple[tuple[float, str], ...] = ()
    """Pages of scraped metrics, each with its time. From the simulator, only the solution's own."""
    departure: str = ""
    """Where a replay left the run that it was to follow."""
    printed: tuple[tuple[int, str], ...] = ()
    """What each plain gRPC node's container wrote."""
    printed_by_services: tuple[tuple[str, str], ...] = ()
    """The same for the services of an existing system that are no nodes."""
    process_ended: bool = False
    """A real node's process has ended, whatever for."""
    grace_cut_short: bool = False
    """Real nodes that looked stuck were given little real time."""
    scale: float = 1.0
    """Real seconds for each second of the run, where a busy machine had it slowed down."""
    set_aside: bool = False
    """The run left the model by accident, and so it counts neither for nor against a solution."""
    excused: bool = False
    """It passed in place of a run that failed on a busy machine."""
    tries: tuple[int, int] | None = None
    """For a program's replay: how often the failure came back, and how often it was tried."""

    def breaks(self, property: str) -> bool:
        return any(violation.property == property for violation in self.judgement.violations)

    @property
    def survived(self) -> bool:
        """Whether the nodes' processes can be used for another run."""
        troubled = self.judgement.worth_retrying and not self.judgement.overrun
        return not (troubled or self.process_ended or any(map(self.breaks, FATAL)))

    @property
    def replay(self) -> Trial:
        """The trial that makes the same run again, from its recorded choices alone."""
        if self.tape is None:
            return self.trial
        schedule = replace(self.trial.schedule, seed=0, pace=None, tape=self.tape)
        return Trial(self.trial.scenario, schedule)


class TrialRunner(Protocol):
    """Makes runs in virtual time: in the simulator, or on a real cluster in lockstep."""

    def simulate(self, trial: Trial) -> Outcome: ...


def judged(trial: Trial, events: list[Event], tape: Tape | None, steps: int = 0) -> Outcome:
    """Judges a run. One that left the model by accident is judged only up to that point."""
    algorithm = find(trial.scenario.algorithm)
    outcome = Outcome(trial, events, tape, judge(algorithm, trial.scenario, events), steps)
    return within_model(algorithm, outcome) if _left_by_accident(algorithm, outcome) else outcome


def _left_by_accident(algorithm: Algorithm, outcome: Outcome) -> bool:
    """Whether the plan keeps to the model, but a fault never came or its end came too soon."""
    scenario, events = outcome.trial.scenario, outcome.events
    end = events[-1] if events else None
    if scenario.violates or not isinstance(end, End):
        return False
    if not end.unfired and outcome.judgement.verdict != "fail":
        return False
    if algorithm.model.departures(scenario):
        return False
    positions = algorithm.model.departure_positions(scenario, events).values()
    return bool(positions) if end.unfired else len(events) in positions


def within_model(algorithm: Algorithm, outcome: Outcome) -> Outcome:
    """Judges a run only for as long as it kept to the model.

    What was broken before it left still fails. If nothing was, the run is set aside.
    """
    scenario, events = outcome.trial.scenario, outcome.events
    departures = algorithm.model.departure_positions(scenario, events)
    if not departures:
        return outcome
    inside = [event for event in events[: min(departures.values())] if not isinstance(event, End)]
    before = judge(algorithm, scenario, inside)
    if broken := tuple(each for each in before.violations if outcome.breaks(each.property)):
        judgement = replace(outcome.judgement, violations=broken, properties=before.properties)
        return replace(outcome, judgement=judgement, process_ended=not outcome.survived)
    reason = f"the run left the algorithm's model by {', '.join(departures)}"
    if events and isinstance(end := events[-1], End) and end.unfired:
        reason = f"a fault never took effect: {end.unfired[0]}. So {reason}"
    judgement = replace(outcome.judgement.voided(reason), empty=False)
    return replace(outcome, judgement=judgement, process_ended=not outcome.survived, set_aside=True)
