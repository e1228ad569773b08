"""Timers that outrun a slow machine are no storm. The clocks here are fakes."""

import pytest

from partita.engine.storm import OVERLOADED, StormDetector
from partita.model.trace import Blame, End, Failure, Stall, Trouble
from partita.model.verdict import Judgement
from partita.problems import find
from partita.runner.cluster import ClusterRunner
from partita.runner.lockstep import KeepsOwnTime, LockstepRunner
from partita.runner.trial import Outcome, judged
from partita.search.check import plan
from partita.search.cluster_check import ClusterBatchRunner
from partita.search.stages import STAGES
from partita.v1.hub.hub_pb2 import FromNode, FromSeat, Hello, Rest, TurnResult
from tests.support import of_kind, properties, solution, trial

BULLY = trial(algorithm="bully", nodes=2)


def end_of_backlog(per_second):
    """What ends a run in which nodes send so many messages, and are always behind."""
    gauge = StormDetector(nodes=3)
    for count in range(100_000):
        now_s = count / per_second
        if gauge.add_output(now_s, 1):
            return "storm", now_s
        if not gauge.prolong(now_s):
            return "overload", now_s
    return None


def test_a_backlog_of_heartbeats_soon_ends_as_an_overload():
    assert end_of_backlog(20) == ("overload", pytest.approx(21, abs=0.1))


def test_a_storm_that_slow_nodes_hold_back_is_still_one():
    assert end_of_backlog(1_200) == ("storm", pytest.approx(17.4, abs=0.1))


def test_a_slowed_run_gives_a_nodes_own_timers_no_more_time_to_fill_the_window():
    gauge = StormDetector(nodes=3, timer_speed=16)
    assert not any(gauge.add_output(count / (400 * 16), 1) for count in range(50_000))


def after_retries(*endings):
    """The outcome and the slowdowns, if one try after another ends with these events."""
    said, tries = [], iter(endings)
    runner = ClusterRunner("process", [1, 2], said.append)
    outcome = runner._with_retries(BULLY, lambda: judged(BULLY, next(tries), None))
    return outcome, [line.split()[2] for line in said]


STORM = Failure(1, 1, Blame("message-storm", "many messages"))


def test_an_overload_is_tried_more_slowly_and_is_then_inconclusive():
    outcome, slowdowns = after_retries(*[[Trouble(21, OVERLOADED)]] * 3)
    assert (outcome.judgement.verdict, slowdowns) == ("inconclusive", ["4", "16"])


def test_a_storm_amid_stalls_has_to_come_again_under_a_bound_on_delay():
    stalled = [Stall(0.9, 0.4), STORM]
    outcome, slowdowns = after_retries(stalled, stalled)
    assert (properties(outcome), slowdowns) == (["message-storm"], ["4"])
    assert properties(after_retries(stalled, [End(9, settled=False)])[0]) == []
    assert after_retries([STORM])[1] == []


class SlowHub:
    """Two plain nodes, of which each turn takes `turn_s`. Node 2 sends to node 1: on a real timer
    with a period of `beat_s`, or else on a timer that the hub knows of."""

    def __init__(self, turn_s, beat_s=None, message="Heartbeat"):
        self._message = message
        self.now_s, self._turn_s, self._beat_s, self._beats = 0.0, turn_s, beat_s, 0

    def step(self, turn):
        self.now_s += self._turn_s if turn.inputs else turn.wait_s + 0.001
        said = []
        for told in turn.inputs:
            kind, rest = told.frame.WhichOneof("frame"), Rest(answers=1)
            if kind == "boot_json":
                said += [(told.seat, FromNode(hello=Hello())), (told.seat, FromNode(loaded=True))]
            elif told.seat == 2 and not self._beat_s:
                said.append((2, self._heartbeat()))
                rest.alarm = told.frame.now + 0.25
            said.append((told.seat, FromNode(rest=rest)))
        while self._beat_s and self._beats < self.now_s / self._beat_s:
            self._beats += 1
            said.append((2, self._heartbeat()))
        return TurnResult(outputs=[FromSeat(seat=seat, frame=frame) for seat, frame in said])

    def _heartbeat(self):
        return FromNode(send={"peer": 1, "type": self._message})


def runner_on(hub, monkeypatch):
    monkeypatch.setattr("partita.sim.remote.monotonic", lambda: hub.now_s)
    return LockstepRunner(hub, [1, 2], solution(""))


def test_real_timers_that_outrun_the_turns_end_lockstep_soon(monkeypatch):
    hub = SlowHub(turn_s=0.3, beat_s=0.1)
    with pytest.raises(KeepsOwnTime):
        runner_on(hub, monkeypatch).run_confirmed(BULLY, print)
    assert hub.now_s < 30


def test_slow_turns_alone_change_no_verdict(monkeypatch):
    quick, slow = SlowHub(turn_s=0.001), SlowHub(turn_s=2)
    expected = runner_on(quick, monkeypatch).run_confirmed(BULLY, print)
    outcome = runner_on(slow, monkeypatch).run_confirmed(BULLY, print)
    assert properties(outcome) == properties(expected) == ["termination"]
    assert slow.now_s > 100


def test_with_no_bound_on_delay_a_node_that_acts_out_of_turn_has_stalled(monkeypatch):
    def stalls(hub):
        run = trial(algorithm="ricart-agrawala", nodes=2)
        return of_kind(runner_on(hub, monkeypatch).simulate(run), Stall)

    assert stalls(SlowHub(turn_s=0.3, beat_s=0.5, message="Reply"))
    assert not stalls(SlowHub(turn_s=0.3, message="Reply"))


class OwnTimeRunner:
    """Every run passes, after 8 s of the run's time."""

    def __init__(self, scale):
        self._scale = scale

    def run_in_lockstep(self, trial, solution):
        raise KeepsOwnTime

    def run(self, trial, solution):
        return Outcome(trial, [End(8, settled=True)], {}, Judgement("pass"), scale=self._scale)


@pytest.mark.parametrize(
    ("scale", "verdicts"), [(1, ["pass"] * 12), (16, ["pass"] * 6 + ["inconclusive"])]
)
def test_a_search_in_real_time_gives_up_on_a_machine_that_stays_busy(scale, verdicts):
    bully = find("bully")
    run_stage = ClusterBatchRunner(
        bully, solution(""), OwnTimeRunner(scale), print, every_run=False
    )
    tallies = run_stage(*plan(bully, STAGES["calm"], 40, 0, real=True))
    assert [tally.verdict for tally in tallies] == verdicts


def test_a_node_that_seems_stuck_gets_real_time_for_several_of_its_timeouts(monkeypatch):
    hub = SlowHub(turn_s=0.001, beat_s=1e9, message="Fetch")
    run = trial(algorithm="volunteer-computing", nodes=2, params={"deadline": "6s"})
    assert runner_on(hub, monkeypatch).run_confirmed(run, print).judgement.verdict == "fail"
    assert 24 <= hub.now_s < 30
