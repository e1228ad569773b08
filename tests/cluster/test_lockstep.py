"""Real nodes that take turns on a virtual clock."""

from dataclasses import replace
from functools import partial
from itertools import islice

import pytest

from partita.cluster.machines import ClusterSpec
from partita.engine.script import script_of
from partita.engine.source import read_solution
from partita.model.choices import Stream
from partita.model.trace import Deliver, Invoke, Send
from partita.node.framing import FramedSocket
from partita.problems import find, names
from partita.runner.cluster import ClusterRunner
from partita.runner.lockstep import KeepsOwnTime
from partita.search.check import check
from partita.search.generator import TrialGenerator
from partita.search.replay import replay
from partita.search.stages import stages_of
from tests.known_solutions import mutant
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import (
    eventually,
    no_tie_break,
    of_kind,
    partita_json,
    properties,
    solution,
    trial,
)

RA, QUICK = "ricart-agrawala", {"timeout": 0.25, "heartbeat": 0.1}


@pytest.fixture
def runner():
    with ClusterRunner("process", [1, 2], print) as runner:
        yield runner


@pytest.fixture(scope="module")
def warm_runner():
    """For runs that leave it as it was."""
    with ClusterRunner("process", range(1, 9), print) as runner:
        yield runner


def changed(algorithm, right, wrong):
    return reference_with(algorithm, {right: wrong})


def one_of_each_problem():
    """Lockstep knows no algorithm, so a problem's other algorithms are left to the soak."""
    problems = set()
    for name in names():
        problem = find(name).problem.name
        yield pytest.param(name, marks=pytest.mark.soak) if problem in problems else name
        problems.add(problem)


@pytest.mark.parametrize("name", list(one_of_each_problem()))
def test_real_nodes_make_the_run_that_the_simulator_makes(name, warm_runner, monkeypatch):
    # Or else, where no bound on delay forbids it, an idle node's timers would fire late.
    monkeypatch.setattr("partita.sim.remote._POLLS_PER_DOUBLING", float("inf"))
    algorithm = find(name)
    solution = read_solution(algorithm.reference)

    def moves(outcome):
        """A timer that is due as the run ends may fire or not."""
        end = outcome.events[-1]
        made = [m for m in script_of(outcome.events) if m.time < end.time - 1e-3]
        return sorted((round(m.time, 3), str(m), m.data) for m in made)

    def has_a_tie(outcome):
        """Two things reach one node at the same instant, so either may come first."""
        inputs = [(e.node, e.time) for e in outcome.events if isinstance(e, Deliver | Invoke)]
        return len(set(inputs)) < len(inputs)

    alike = []
    for stage in stages_of(algorithm):
        generator = TrialGenerator(algorithm, Stream("alike"), few_steps=True)
        for simulated in islice(stage.outcomes(generator, partial(simulate, solution=solution)), 4):
            real = warm_runner.run_in_lockstep(simulated.trial, solution)
            assert real.judgement.verdict == simulated.judgement.verdict
            assert real.judgement.verdict == "pass" or real.judgement.empty
            # In turns, all happens at few instants, and within one the order may differ.
            # So it may as a node resumes with both messages and retransmissions due.
            paused = any(p.fault.kind == "pause" for p in simulated.trial.scenario.faults)
            crowded = simulated.trial.schedule.steps or (
                paused and "loss" in algorithm.model.tolerates
            )
            if not crowded:
                alike.append(moves(real) == moves(simulated))
                assert alike[-1] or has_a_tie(simulated)
    assert alike.count(True) > alike.count(False)


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("central-mutex/lease_of_ten_minutes", "stalled"),
        ("ricart-agrawala/wall_clock", "stalled"),
        ("ricart-agrawala/assumes_fifo", "reordered"),
        ("bully/no_second_timer", "crashes"),
    ],
)
def test_it_finds_what_takes_long_waits_or_many_runs(name, stage):
    wrong = mutant(name)
    search = check(find(wrong.algorithm), wrong.read(), backend="process", only_stage=stage)
    assert search.total.verdict == "fail"
    assert search.total.stopped_at.trial.schedule.lockstep


def test_a_failure_is_shrunk_and_replays_on_real_nodes_and_in_the_simulator():
    found = partita_json("check", RA, no_tie_break(), "--backend", "process", status=1)
    counterexample = found["counterexample"]
    assert (counterexample["nodes"], counterexample["messages"], found["repeats"]) == (2, 4, True)
    for backend in ("process", "sim"):
        again = partita_json("replay", counterexample["path"], "--backend", backend, status=1)
        assert (again["reproduced"], again["departure"]) == (True, None)


@pytest.mark.parametrize(
    "wait",
    [
        "while self.missing: await asyncio.sleep(0)",
        "while self.missing: await asyncio.sleep(0.001)",
        "for _ in range(300): await asyncio.sleep(0.001)\n            await self.allowed.wait()",
        "await self.allowed.wait(); await asyncio.to_thread(__import__('time').sleep, 0.2)",
    ],
    ids=["spins", "polls", "counts its polls", "sleeps in a thread"],
)
def test_a_right_solution_passes_however_it_waits(wait, runner):
    hold = {"entries": 1, "hold": "2h"}
    solution = changed(RA, "await self.allowed.wait()", wait)
    outcome = runner.run_in_lockstep(trial(algorithm=RA, nodes=2, workload=hold), solution)
    assert (outcome.judgement.verdict, outcome.judgement.operations) == ("pass", 4)


@pytest.mark.parametrize(
    ("slip", "property"),
    [
        ("while True: pass", "endless-loop"),
        ("while True: self.send(sender, Reply())", "message-storm"),
        ("__import__('ctypes').string_at(0)", "exit"),
        ("1 / 0", "exception"),
        ("pass", "liveness"),
    ],
)
def test_a_wrong_one_gets_its_verdict_and_the_next_run_its_cluster(slip, property, runner):
    run = trial(algorithm=RA, nodes=2)
    wrong = runner.run_in_lockstep(run, changed(RA, "self.missing.discard(sender)", slip))
    assert properties(wrong) == [property]
    assert runner.run_in_lockstep(run, reference_with(RA, {})).judgement.verdict == "pass"


def test_a_node_with_threads_gets_the_whole_grace_for_its_timers(runner):
    slow = """await asyncio.to_thread(int)
        await asyncio.sleep(20)
        self.broadcast("""
    workload = {"callers": [1], "calls": 1, "wanted": 1}
    run = trial(algorithm="group-call", nodes=2, workload=workload)
    outcome = runner.run_in_lockstep(run, changed("group-call", "self.broadcast(", slow))
    assert outcome.judgement.verdict == "pass"


def test_two_faults_may_meet_one_node_at_one_instant(warm_runner):
    faults = [{"at": 0, "clock": {"node": 1, "offset": offset}} for offset in ("1s", "2s")]
    outcome = warm_runner.run_in_lockstep(
        trial(algorithm=RA, faults=faults), reference_with(RA, {})
    )
    assert outcome.judgement.verdict == "pass"


def test_timers_in_threads_are_not_failed_for_the_skipped_time(runner):
    in_a_thread = """loop, threading = asyncio.get_running_loop(), __import__("threading")
        self.timer = threading.Timer(seconds, loop.call_soon_threadsafe, [action])
        self.timer.start()"""
    solution = changed(
        "bully", "self.timer = asyncio.get_running_loop().call_later(seconds, action)", in_a_thread
    )
    run = trial(algorithm="bully", nodes=2, params=QUICK, faults=[{"at": 0, "crash": 2}])
    with pytest.raises(KeepsOwnTime):
        runner.run_in_lockstep(run, solution)
    found = replace(run, schedule=replace(run.schedule, lockstep=True))
    assert replay(found, [], 0, solution, "process").judgement.verdict == "pass"


def test_a_client_reply_that_comes_late_excuses_no_failure(runner):
    """On a busy machine, a plain gRPC node's reply often misses its turn."""
    late = """async def elect(self, request):
        await asyncio.to_thread(__import__("time").sleep, 0.05)

    def unused(self, request"""
    solution = changed("bully", "def elect(self, request", late)
    mute = solution.files[solution.main].replace(b"self.report(", b"id(")
    run = trial(algorithm="bully", nodes=2, params=QUICK)
    outcome = runner.run_in_lockstep(run, replace(solution, files={solution.main: mute}))
    assert outcome.judgement.verdict == "fail"


@pytest.mark.parametrize("credential", ["", "1 wrong", "x" * 1000])
def test_the_hub_hangs_up_on_a_lane_without_its_token(credential, warm_runner):
    loop, cluster = warm_runner.warm(ClusterSpec())
    framed = FramedSocket(("127.0.0.1", loop.run(cluster.prepare_lockstep())), credential)
    with framed.socket, pytest.raises(ConnectionError):
        framed.socket.settimeout(60)
        framed.receive()


CHATTY = """
import asyncio, posix  # Unlike `os`, it sees the machine's own files.
from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Reply

class Chatty(Node):
    def start(self):
        if len(self.nodes) == 1:
            asyncio.get_running_loop().call_later(0.001, self.start)
            if posix.access({cue!r}, posix.F_OK):
                for _ in range(2000):
                    self.send(self.id, Reply())
                open({cue!r} + ".taken", "w").close()

    acquire = release = on_request = on_reply = lambda self, *arguments: None
"""


def test_nothing_of_a_run_in_real_time_reaches_the_next_in_lockstep(tmp_path):
    """The old boot is still sending on its stream when the new one greets on its socket."""
    cue, short = tmp_path / "cue", {"algorithm": RA, "workload": {"entries": 1}}
    chatty = solution(CHATTY.format(cue=str(cue)))
    with ClusterRunner("process", [1, 2], print) as runner:
        runner.run_in_lockstep(trial(nodes=2, **short), chatty)
        assert runner.run(trial(nodes=1, **short), chatty).judgement.verdict == "pass"
        cue.touch()
        eventually(cue.with_suffix(".taken").exists, True)
        assert not of_kind(runner.run_in_lockstep(trial(nodes=2, **short), chatty), Send)
