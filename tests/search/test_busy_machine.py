"""A busy machine never makes a program fail, and seldom lets a wrong one pass."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from partita.model.trace import Blame, Failure, Stall
from partita.runner import admission, progress
from tests.search.simulated_runner import SimulatedRunner


def busy(events):
    return [*events[:-1], replace(events[-1], busy=True)]


def stalled(events):
    return [*events[:-1], Stall(events[-1].time, 5.0), *busy(events[-1:])]


def ended(events):
    """A node gives up, as one may whose call was too slow."""
    blame = Blame("exit", "it ended with StatusCode.DEADLINE_EXCEEDED")
    return [*events[:-1], Failure(events[-1].time, 1, blame), events[-1]]


def one_calm_run(name, *spoilers, then=lambda events: events):
    """The first tries are spoilt by `spoilers`, and all others by `then`."""
    runner = SimulatedRunner(name, lambda events, n: (spoilers[n:] or [then])[0](events))
    return runner.check(runs=1, only_stage="calm").total, len(runner.outcomes)


def test_a_broken_safety_property_stands_whatever_the_machine_did():
    total, tries = one_calm_run("no-tie-break", stalled)
    assert (total.verdict, tries) == ("fail", 1)


def test_a_silent_deadlock_stands_on_a_machine_that_was_only_busy():
    total, tries = one_calm_run("wakes-one-waiter", busy)
    assert (total.verdict, tries) == ("fail", 1)


def test_a_deadlock_during_a_stall_stands_once_it_comes_back_without_one():
    total, tries = one_calm_run("wakes-one-waiter", stalled)
    assert (total.verdict, tries) == ("fail", 2)
    assert not any(isinstance(event, Stall) for event in total.stopped_at.events)


def test_a_failure_that_only_comes_during_stalls_is_inconclusive():
    total, _ = one_calm_run("wakes-one-waiter", then=stalled)
    assert total.verdict == "inconclusive"
    assert "the machine stalled for 5.000s" in total.stopped_at.judgement.reason


def test_a_failure_during_a_stall_is_excused_by_reruns_that_pass():
    total, tries = one_calm_run("blocking", lambda events: stalled(ended(events)))
    assert (total.verdict, total.excused, tries) == ("pass", 1, 4)


def test_without_a_stall_a_rare_failure_gets_more_chances_to_come_back():
    def failing(events):
        return busy(ended(events))

    assert one_calm_run("blocking", failing)[0].verdict == "pass"
    assert one_calm_run("blocking", failing, busy, busy, busy, failing)[0].verdict == "fail"


def test_a_machine_that_stays_too_busy_gets_no_more_reruns():
    runner = SimulatedRunner("blocking", lambda events, number: stalled(ended(events)))
    assert runner.check(runs=4, only_stage="reordered").total.verdict == "inconclusive"
    assert len(runner.outcomes) == 4 + 2 * 6


@pytest.fixture
def machine(monkeypatch):
    """Two cores, on a clock that moves only when somebody waits."""
    state = SimpleNamespace(now_s=0.0, idle_s=0.0, idle_cores=0.0, available=1 << 40)

    async def sleep(seconds):
        state.now_s += seconds
        state.idle_s += state.idle_cores * seconds
        await asyncio.sleep(0)

    monkeypatch.setattr(admission, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
    monkeypatch.setattr(admission, "psutil", SimpleNamespace(virtual_memory=lambda: state))
    monkeypatch.setattr(admission, "monotonic", lambda: state.now_s)
    monkeypatch.setattr(admission, "_idle_s", lambda: state.idle_s)
    monkeypatch.setattr(admission, "usable_cores", lambda: 2)
    return state


async def admitted(gate, machine, *, starts=True):
    """How many clusters that never end are let in within half a minute."""

    async def fill(stack):
        while True:
            started = await stack.enter_async_context(gate.turn())
            if starts:
                started()

    async with AsyncExitStack() as stack:
        task, until_s = asyncio.create_task(fill(stack)), machine.now_s + 30
        while machine.now_s < until_s:
            await asyncio.sleep(0)
        task.cancel()
        return gate.running


@pytest.mark.parametrize(
    ("adapts", "changes", "clusters"),
    [
        (True, {"idle_cores": 1.5}, 12),
        (True, {"idle_cores": 0.1}, 4),
        (True, {"idle_cores": 1.5, "available": 100 << 20}, 1),
        (False, {"idle_cores": 0.0}, 12),
    ],
)
def test_clusters_start_while_the_machine_has_room(machine, adapts, changes, clusters):
    vars(machine).update(changes)
    assert asyncio.run(admitted(admission.Admission(12, adapts=adapts), machine)) == clusters


@pytest.mark.parametrize(("idle_cores", "clusters"), [(0.0, 1), (1.5, 2)])
def test_few_clusters_are_starting_at_once(machine, idle_cores, clusters):
    machine.idle_cores = idle_cores
    gate = admission.Admission(12, adapts=True)
    assert asyncio.run(admitted(gate, machine, starts=False)) == clusters


def test_only_reruns_start_while_a_doubt_is_open(machine):
    async def main():
        gate = admission.Admission(12, adapts=False)
        async with gate.alone():
            assert await admitted(gate, machine) == 0
            async with gate.turn(rerun=True):
                assert gate.running == 1

    asyncio.run(main())


def test_a_long_wait_is_told_of_again_and_again(monkeypatch):
    clock, said = count(step=2), []
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    waiting = progress.ProgressTicker(said.append)
    monkeypatch.setattr(waiting._over, "wait", lambda seconds: len(said) == 3)
    waiting.say("Building")
    with waiting:
        pass
    assert said == ["Building", "Building (6s)", "Building (10s)"]
