"""Runs of a reference, and what the checkers say once a run has been tampered with."""

from dataclasses import replace

from partita.engine.history import History
from partita.engine.variants import reference_for
from partita.problems import find
from tests.simulator import simulate
from tests.support import trial


def run(algorithm, **scenario):
    made = trial(algorithm=algorithm, **scenario)
    return simulate(made, reference_for(find(algorithm), made.scenario))


def complaints(outcome, events):
    scenario = outcome.trial.scenario
    violations = find(scenario.algorithm).violations(History(scenario, events))
    return {violation.property: violation.message for violation in violations}


def edited(outcome, event, kind, **fields):
    """The run's events, with these fields changed in the message of one."""
    message = kind.FromString(event.data)
    for name in fields:
        message.ClearField(name)
    message.MergeFrom(kind(**fields))
    changed = replace(event, data=message.SerializeToString())
    return [changed if each is event else each for each in outcome.events]


def joined_late(outcome, event):
    """What a load sees that begins at that event, on a cluster that was already up."""
    return outcome.events[outcome.events.index(event) : -1]
