"""Loads of multicast, routing, IGMP, the session directory and the clocks, in the simulator."""

import pytest

from partita.model.faults import Clock, Fault
from partita.problems import find, names
from tests.known_solutions import right_solutions
from tests.loads import simulated_loads
from tests.patches import reference_with
from tests.support import DEEP

PROBLEMS = ("multicast", "routing", "igmp", "session-directory", "clock-sync", "logical-time")
ALGORITHMS = [name for name in names() if find(name).problem.name in PROBLEMS]
SPOILING = """
import functools

def spoilt(method):
    @functools.wraps(method)
    def report(self, message):
        if type(message).__name__ == "View":
            return method(self, message)
        if self.now() - self.__dict__.setdefault("first_s", self.now()) >= {after_s}:
            {change}
        method(self, message)
    return report

{kind}.report = spoilt({kind}.report)
"""
LOAD_S, SECOND_LOAD_S = 3, 3.6
"""How long a load lasts, and a time after a node's first report that lies between two loads."""


def spoilt(algorithm, kind, change, after_s):
    """The reference, but from then on that statement comes before each of its reports."""
    spoiling = SPOILING.format(kind=kind, change=change, after_s=after_s)
    return reference_with(algorithm, {}, appended=spoiling)


def broken(judgement):
    return {violation.property for violation in judgement.violations}


def verdicts(judgements):
    return [each.verdict for each in judgements]


WRONG_REPORTS = [
    ("fifo-multicast", "FifoMulticast", "return", "validity"),
    ("abcast", "Abcast", "message.text += '?'", "validity"),
    ("relay-multicast", "RelayMulticast", "message.text = ''", "integrity"),
    ("virtual-synchrony", "VirtualSynchrony", "message.text += '?'", "validity"),
    ("virtual-synchrony", "VirtualSynchrony", "return", "validity"),
    ("reverse-path", "ReversePath", "return", "delivery"),
    ("mospf", "Mospf", "message.text = 'p1'", "integrity"),
    ("igmp", "Igmp", "return", "membership"),
    ("igmp", "Igmp", "message.listed = True", "expiry"),
    ("session-directory", "SessionDirectory", "return", "listing"),
    ("session-directory", "SessionDirectory", "message.description = 'd1'", "integrity"),
    ("lamport-clock", "LamportClock", "return", "liveness"),
    ("vector-clock", "VectorClock", "message.name += '?'", "liveness"),
    ("matrix-clock", "MatrixClock", "message.matrix.pop(self.id % 3 + 1, None)", "rows"),
]


@pytest.mark.parametrize(("algorithm", "kind", "change", "name"), WRONG_REPORTS)
def test_a_second_load_fails_a_solution_that_goes_wrong_after_the_first(
    algorithm, kind, change, name
):
    solution = spoilt(algorithm, kind, change, SECOND_LOAD_S)
    first, second = simulated_loads(algorithm, solution, nodes=3, duration=f"{LOAD_S}s")
    assert first.verdict == "pass" and name in broken(second)


READING = "ReadResult(seconds=self.now() + self.correction(monotonic()))"
WRONG_CLOCKS = [
    ("berkeley", {"ReadResult(seconds=self.time())": "ReadResult(seconds=7)"}, {}, "average"),
    (
        "berkeley",
        {"ReadResult(seconds=self.time())": "ReadResult()"},
        {"mode": "utc"},
        "average",
    ),
    ("ntp", {READING: "ReadResult(seconds=7)"}, {}, "accuracy"),
    ("ntp", {"        return result\n": "        return SyncResult()\n"}, {}, "stratum"),
]


@pytest.mark.parametrize(("algorithm", "edits", "params", "name"), WRONG_CLOCKS)
def test_every_load_fails_a_clock_that_answers_with_garbage(algorithm, edits, params, name):
    solution = reference_with(algorithm, edits)
    for judgement in simulated_loads(algorithm, solution, nodes=3, params=params):
        assert name in broken(judgement)


@pytest.mark.parametrize(
    ("algorithm", "fault"),
    [
        ("ack-multicast", Fault("cut", link=(1, 2))),
        ("abcast", Fault("cut", link=(2, 1))),
        ("relay-multicast", Fault("crash", 2)),
        ("virtual-synchrony", Fault("partition", groups=((1, 2), (3,)))),
        ("virtual-synchrony", Fault("partition", groups=((1,), (2,), (3,)))),
        ("ntp", Fault("clock", 2, clock=Clock(3.0, 0.01))),
        ("berkeley", Fault("clock", 1, clock=Clock(-3.0, 0.01))),
        ("session-directory", Fault("crash", 1)),
        ("spanning-tree", Fault("cut", link=(1, 2), both_ways=True)),
    ],
)
def test_a_fault_between_loads_does_not_fail_the_reference(algorithm, fault):
    judgements = simulated_loads(algorithm, loads=3, between=[fault], nodes=3)
    assert not any(map(broken, judgements)), judgements


@pytest.mark.soak
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_right_solution_passes_three_default_loads(algorithm):
    others = [each.read() for each in right_solutions(algorithm)]
    for solution in (None, *others):
        for seed in range(1, 6 if DEEP else 2):
            judgements = simulated_loads(algorithm, solution, loads=3, duration="5s", seed=seed)
            assert verdicts(judgements) == ["pass"] * 3, judgements
