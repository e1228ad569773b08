"""A machine that breaks the algorithm's model decides no verdict."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import cycle, islice

import psutil
import pytest

from partita.cluster.machines import ClusterSpec
from partita.engine.source import read_solution
from partita.model.choices import Stream
from partita.model.trace import Inject
from partita.problems import find, names
from partita.runner.cluster import ClusterRunner
from partita.search.generator import TrialGenerator
from partita.search.stages import stages_of
from tests.known_solutions import mutant
from tests.support import COMPOSE, DEEP, properties, trial

QUICK = {"timeout": 0.2, "heartbeat": 0.05}


def stalled_once(solution):
    """Stops the hub for far longer than a round trip may take, at the first fault."""
    said = []
    with ClusterRunner("process", [1, 2], said.append) as runner:
        _, cluster = runner.warm(ClusterSpec())
        (hub,) = [
            child
            for child in psutil.Process().children()
            if "partita.cluster.hub" in (child.as_dict(["cmdline"])["cmdline"] or ())
        ]
        follow = cluster.follow

        def stall(event):
            if isinstance(event, Inject) and cluster.follow is not follow:
                cluster.follow = follow
                hub.suspend()
                threading.Timer(0.25, hub.resume).start()

        cluster.follow = lambda listener: follow(lambda event: (listener(event), stall(event)))
        run = trial(algorithm="bully", nodes=2, params=QUICK, faults=[{"at": 0.3, "crash": 2}])
        return runner.run(run, solution), said


@pytest.mark.parametrize(
    ("solution", "broken"),
    [
        (read_solution(find("bully").reference), []),
        (mutant("bully/does_nothing").read(), ["termination"]),
    ],
    ids=["right", "wrong"],
)
def test_a_stalled_run_is_made_again_more_slowly(solution, broken):
    outcome, said = stalled_once(solution)
    assert (outcome.judgement.verdict, properties(outcome)) == (
        "fail" if broken else "pass",
        broken,
    )
    assert outcome.scale > 1
    assert any("times slower: the machine stalled" in line for line in said)


@contextmanager
def saturated():
    spin = "import time\nend = time.time() + 3000\nwhile time.time() < end: pass"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(2 * os.cpu_count())]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.mark.soak
class TestOnSaturatedCores:
    @pytest.mark.parametrize("backend", ["process", COMPOSE] if DEEP else ["process"])
    @pytest.mark.parametrize("name", [n for n in names() if DEEP or find(n).model.round_trip])
    def test_the_reference_passes_in_real_time(self, name, backend):
        runs = {"process": 20, "compose": 6}[backend] if DEEP else 3
        algorithm = find(name)
        solution, seats = (
            read_solution(algorithm.reference),
            range(1, algorithm.search_nodes[1] + 1),
        )
        with saturated(), ClusterRunner(backend, seats, print) as runner:
            generator = TrialGenerator(algorithm, Stream("busy"), real=True)
            stages = [
                stage.outcomes(generator, lambda run: runner.run(run, solution))
                for stage in stages_of(algorithm)
            ]
            verdicts = [next(stage).judgement for stage in islice(cycle(stages), runs)]
        assert [each for each in verdicts if each.verdict != "pass" and not each.empty] == []

    @pytest.mark.parametrize("backend", ["process", COMPOSE])
    def test_a_mutant_fails_in_real_time(self, backend):
        solution = mutant("bully/no_second_timer").read()
        faults = [
            {"at": 1, "crash": 3},
            {"after": {"node": 2, "sends": "Answer", "count": 2}, "crash": 2},
        ]
        with saturated(), ClusterRunner(backend, [1, 2, 3], print) as runner:
            outcome = runner.run(trial(algorithm="bully", nodes=3, faults=faults), solution)
        assert outcome.judgement.verdict == "fail"
