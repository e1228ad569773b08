"""An algorithm can have the clocks wrong from boot, and its checkers then learn true time."""

from dataclasses import replace

import pytest

from partita.engine.event_queue import EventQueue
from partita.engine.fabric import Fabric
from partita.model.choices import Choices, Schedule
from partita.model.faults import Clock, Fault
from partita.model.setup import DOCKERFILE, Solution
from partita.model.trace import Epoch, Inject
from partita.problems import find
from tests.support import solution, trial


class Boots(list):
    def boot(self, incarnation, boot):
        self.append(boot)

    def notice(self, event):
        pass


def booted(clocks, source, scale=1.0):
    lcr = find("lcr")
    algorithm = replace(lcr, model=replace(lcr.model, clocks=lambda scenario: clocks))
    setup = algorithm.setup(trial(algorithm="lcr", nodes=2).scenario, source, Schedule(7))
    boots, events = Boots(), []
    fabric = Fabric(
        replace(setup, scale=scale), Choices(Schedule(7)), EventQueue(), boots, events.append
    )
    for incarnation in fabric.incarnations.values():
        fabric.boot(incarnation)
    return boots, events


@pytest.mark.parametrize(
    ("source", "rate"),
    [(solution(""), 1), (Solution("", DOCKERFILE, {}), 4)],
    ids=["node", "plain"],
)
def test_nodes_boot_with_their_clocks_and_the_trace_has_true_time(source, rate):
    clocks = {1: Clock(), 2: Clock(-5, 0.01)}
    boots, events = booted(clocks, source, scale=4)
    assert {boot.view.id: boot.clock for boot in boots} == clocks
    wrong = Inject(0, Fault("clock", 2, clock=clocks[2]))
    assert events == [Epoch(0, boots[0].epoch_s, rate), wrong]


def test_other_algorithms_have_neither_in_their_traces():
    assert booted({}, solution(""))[1] == []
