"""What holds for asyncio programs in the simulator alone. The conformance cases have the rest."""

import asyncio
import gc
import os
from contextlib import contextmanager
from dataclasses import replace
from textwrap import dedent

import pytest

from partita.engine.source import read_solution
from partita.model.choices import Preemption, Schedule
from partita.model.trace import Log, Waiting
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Trial
from tests.programs.cases import AIO_RAFT, CENTRAL, HERE
from tests.support import of_kind, trial

FRAME = """\
import asyncio, os, time, grpc, mutex_pb2_grpc
from google.protobuf.empty_pb2 import Empty
ME = int(os.environ["NODE_ID"])
class Lock:
    async def Acquire(self, request, context):
        return await acquire() or Empty()
    async def Release(self, request, context):
        return Empty()
async def acquire(): pass
async def run(): pass
async def hear(request, context): return b""
{}
async def main():
    global peer
    server, hearing = grpc.aio.server(), grpc.unary_unary_rpc_method_handler(hear)
    mutex_pb2_grpc.add_MutexServicer_to_server(Lock(), server)
    server.add_registered_method_handlers("Peer", dict(Hear=hearing))
    server.add_insecure_port("[::]:" + os.environ["PORT"])
    await server.start()
    peer = grpc.aio.insecure_channel(os.environ["PEERS"][2:]).unary_unary("/Peer/Hear")
    await asyncio.sleep(0.1)
    await run()
    await server.wait_for_termination()
asyncio.run(main())
"""
PREEMPTED = Preemption(3, 0.002, by_line=True)


@contextmanager
def simulating(folder, code):
    """Yields a function that runs two nodes of FRAME, with `code` in it."""
    CENTRAL.write(folder)
    (folder / "server.py").write_text(FRAME.format(dedent(code)), encoding="utf-8")
    with SimulatorWorker("ricart-agrawala", read_solution(folder)) as worker:

        def simulate(schedule=None, **keys):
            made = trial(algorithm="ricart-agrawala", nodes=2, **keys)
            scenario = replace(made.scenario, own_protocol=True)
            return worker.simulate(Trial(scenario, schedule or Schedule(0)))

        yield simulate


def printed(outcome, node=1):
    return [each.text for each in of_kind(outcome, Log, node=node)]


def line_of(folder, text):
    lines = (folder / "server.py").read_text(encoding="utf-8").splitlines()
    return f"server.py:{next(n for n, line in enumerate(lines, 1) if text in line)}"


@pytest.mark.quick
def test_a_run_follows_from_its_seed_alone(tmp_path):
    code = """
    async def fail():
        raise KeyError(ME)
    async def run():
        tasks = [asyncio.create_task(asyncio.sleep(0)) for _ in range(20)]
        print([each.get_name() for each in asyncio.all_tasks()])
        for things in ([asyncio.Queue() for _ in tasks], [peer(b"") for _ in tasks]):
            print([things.index(each) for each in set(things)])
        fail()
        asyncio.create_task(fail())
    """
    with simulating(tmp_path, code) as simulate:
        first, other, again = (simulate(Schedule(seed, preemption=PREEMPTED)) for seed in (1, 2, 1))
    with simulating(tmp_path, code) as simulate:
        assert simulate(Schedule(2, preemption=PREEMPTED)).events == other.events
    assert first.events == again.events
    assert printed(first)[0] != printed(other)[0]
    for node in (1, 2):
        lines = printed(first, node)
        assert "'Task-1'" in lines[0]
        assert lines[3].endswith("RuntimeWarning: coroutine 'fail' was never awaited")
        assert (lines[4], lines[-1]) == ("Task exception was never retrieved", f"KeyError: {node}")


def test_the_search_varies_the_order_of_replies_and_never_that_of_tasks(tmp_path):
    code = """
    async def call(name, order):
        order.append(name)
        await peer(b"")
        order.append(name.upper())
    async def run():
        order = []
        await asyncio.gather(call("a", order), call("b", order))
        print("".join(order))
    """
    with simulating(tmp_path, code) as simulate:
        even = {"network": {"delay": "1ms"}}
        plain = {printed(simulate(Schedule(seed), **even))[0] for seed in range(4)}
        varied = {
            printed(simulate(Schedule(n, preemption=PREEMPTED), **even))[0] for n in range(12)
        }
    assert (plain, varied) == ({"abAB"}, {"abAB", "abBA"})


def test_a_crash_cancels_the_peers_handler_and_runs_no_finally(tmp_path):
    code = f"""
    async def hear(request, context):
        try:
            await asyncio.sleep(100)
        except asyncio.CancelledError:
            print("cancelled")
    async def stubborn(wait):
        for _ in range(3):
            try:
                await wait()
            except BaseException:
                print("caught")
                open({str(tmp_path / "leaked")!r}, "w")
    async def numbers():
        yield await stubborn(asyncio.Event().wait)
    async def block():
        await asyncio.sleep(0.1)
        time.sleep(100)
    async def run():
        if ME == 2:
            waits = block, lambda: peer(b""), lambda: anext(numbers())
            await asyncio.gather(*map(stubborn, waits))
    """
    with simulating(tmp_path, code) as simulate:
        outcomes = [simulate(faults=[{"at": "1s", "crash": 2}]) for _ in range(3)]
    assert outcomes[0].events == outcomes[2].events
    assert (printed(outcomes[0], 1), printed(outcomes[0], 2)) == (["cancelled"], [])
    assert not (tmp_path / "leaked").exists()


def test_each_waiting_task_is_named_with_its_line(tmp_path):
    code = """
    async def hear(request, context):
        async with asyncio.timeout(1e6):
            await asyncio.Queue().get()
    async def acquire():
        if ME == 2:
            await asyncio.sleep(1)
            time.sleep(1e6)
        await asyncio.gather(peer(b""), peer(b""))
    """
    with simulating(tmp_path, code) as simulate:
        outcome = simulate()
    waits = {
        (each.node, each.where, each.what.partition(" ")[2], each.for_ever, bool(each.call))
        for each in of_kind(outcome, Waiting)
    }
    calls = "the reply to its call of Hear on node 2, with no deadline, and 1 more"
    queue, sleep = "an item of an asyncio.Queue", "the end of a sleep, which blocks the event loop"
    assert waits >= {
        (1, line_of(tmp_path, "gather"), f"serving Acquire, waits for {calls}", True, True),
        (
            2,
            line_of(tmp_path, "Queue"),
            f"handlers, serving Hear from node 1, wait for {queue}",
            False,
            False,
        ),
        (2, line_of(tmp_path, "time.sleep"), f"serving Acquire, waits for {sleep}", False, True),
    }


def _loops_left_by(runner, trials):
    """A job."""
    verdicts = {runner.simulate(each).judgement.verdict for each in trials}
    gc.collect()
    yield verdicts, sum(isinstance(each, asyncio.BaseEventLoop) for each in gc.get_objects())


@pytest.mark.parametrize("runs", [2, pytest.param(300, marks=pytest.mark.soak)])
def test_a_store_survives_crashes_and_leaves_nothing_behind(tmp_path, monkeypatch, runs):
    def crashing(seed):
        after = {"node": "any", "writes": "state.new", "count": 1 + 7 * seed % 60}
        made = trial(
            algorithm="raft", nodes=3, faults=[{"after": after, "crash": "self", "for": 1}]
        )
        return Trial(
            replace(made.scenario, own_protocol=True), Schedule(seed, preemption=PREEMPTED)
        )

    monkeypatch.setenv("PYTHONPATH", str(HERE.parent.parent), prepend=os.pathsep)
    with SimulatorWorker("raft", read_solution(AIO_RAFT.write(tmp_path))) as worker:
        trials = [crashing(seed) for seed in range(runs)]
        ((verdicts, loops),) = worker.stream(_loops_left_by, trials)
        assert verdicts == {"pass"}
        assert list(worker.stream(_loops_left_by, trials)) == [(verdicts, loops)]
