"""A program's calls mean what they mean in gRPC, through the hub and in the simulator."""

import asyncio
import json
import traceback
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache, partial

import pytest

from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.machines import ClusterSpec
from partita.cluster.session import Session
from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.faults import Fault, Planned, Trigger
from partita.model.trace import Abort, Deliver, Drop, Failure, Log, Report, Send, Trouble
from partita.problems import find
from partita.runner.trial import Trial
from partita.v1.store.raft_pb2 import Leader
from partita.v1.store.store_pb2 import Request, Result
from tests.simulator import worker_for_tests
from tests.support import ROOT

NODES = (1, 2)


@cache
def caller():
    """It is not read on import, since the simulator's process imports this module too."""
    return read_solution(ROOT / "tests/programs/caller")


@pytest.fixture(scope="module")
def machines():
    with lifecycle.cluster("process", NODES, print, spec=ClusterSpec.of(caller())) as started:
        yield started


@pytest.fixture(scope="module")
def worker():
    with worker_for_tests("raft", caller()) as started:
        yield started


class Pending:
    """Work that goes on beside the story."""

    def __init__(self, probed, work):
        self._probed, self._results = probed, []
        probed.cluster.spawn(self._run(work))

    async def _run(self, work):
        self._results.append(await work)

    def done(self):
        return bool(self._results)

    def __await__(self):
        yield from self._probed.until(self.done).__await__()
        return self._results[0]


class Probed:
    def __init__(self, cluster):
        self.cluster, self.inject, self.sleep = cluster, cluster.inject, cluster.sleep

    async def get(self, node, key, value=""):
        data = await self.cluster.call(
            node, "Get", Request(key=key, value=value).SerializeToString()
        )
        return None if data is None else Result.FromString(data).value

    def call(self, rpc, text="", *, to=2, caller=1, **options):
        """Has a node call a peer. The result is what that node observed."""
        order = json.dumps({"rpc": rpc, "to": to, "text": text, **options})
        return Pending(self, self.get(caller, "call", order))

    def all(self, kind):
        return [event for event in self.cluster.events if isinstance(event, kind)]

    async def until(self, done):
        end_s = self.cluster.now() + 60
        while not done():
            assert self.cluster.now() < end_s, self.cluster.events[-5:]
            await self.sleep(0.01)

    async def until_heard(self, text):
        end_s = self.cluster.now() + 60
        while (heard := await self.get(2, "heard")) != text:
            assert self.cluster.now() < end_s, heard
            await self.sleep(0.05)


def scenario_of(*faults, own_protocol=True, **data):
    scenario = parse_scenario({"algorithm": "raft", "nodes": list(NODES), **data}, find)
    return replace(scenario, own_protocol=own_protocol, faults=faults)


@asynccontextmanager
async def started(machines, scenario, slot=0):
    async with Session(machines, slot) as session:
        cluster = RealCluster(session, NODES)
        await cluster.start(find("raft").setup(scenario, caller(), Schedule(0)), lambda event: None)
        yield Probed(cluster)
        await cluster.stop(settled=False, idle=False)


def play_for_real(machines, story, *faults, **options):
    async def whole():
        async with started(machines, scenario_of(*faults, **options)) as probed:
            await asyncio.wait_for(story(probed), 120)
        return probed

    return asyncio.run(whole())


def play_simulated(runner, story, *faults, **options):
    scenario = scenario_of(*faults, **options)
    simulator, _ = runner.open(Trial(scenario, Schedule(0)), detailed=True)
    probed = Probed(simulator)

    async def whole():
        setup = find("raft").setup(scenario, runner.program.solution, Schedule(0))
        await simulator.start(setup, lambda event: None)
        await simulator.within(story(probed), 600)
        assert simulator.now() < 600, simulator.events[-5:]
        await simulator.stop(settled=False, idle=False)

    try:
        simulator.drive(whole())
    finally:
        simulator.close()
    assert not probed.all(Trouble)
    return probed


def run_in_the_worker(runner, name):
    """A job, which yields the traceback of a test that fails."""
    try:
        globals()[name].body(partial(play_simulated, runner))
    except Exception:
        yield traceback.format_exc()


def on_both_backends(body):
    """Makes a test of a function that takes `play`."""

    @pytest.mark.parametrize("backend", ["process", "sim"])
    def test(backend, request):
        if backend == "process":
            body(partial(play_for_real, request.getfixturevalue("machines")))
        else:
            worker = request.getfixturevalue("worker")
            for failure in list(worker.stream(run_in_the_worker, body.__name__)):
                pytest.fail(failure)

    test.body = body
    return test


@on_both_backends
def test_every_kind_of_rpc_arrives_whole_and_a_stream_keeps_its_order(play):
    letters = "abcdefghijklmnopqrstuvwxyz"

    async def story(p):
        assert await p.call("Echo", "hello") == "hello"
        named = [(s.node, s.to, s.type, s.rpc, s.call) for s in p.all(Send)]
        assert named == [
            (1, 2, "Echo", "/probe.Probe/Echo", 1),
            (2, 1, "Echo reply", "/probe.Probe/Echo", -1),
        ]
        for rpc in ("Spell", "Join", "Chat"):
            assert await p.call(rpc, letters) == letters
            assert await p.call(rpc, "") == ""
        assert await p.call("Echo", "metadata") == "1 red"
        assert await p.call("Echo", "metadata", to=1) == "1 red"
        assert await p.call("Echo", "x", times=3_000_000) == "3000000"
        assert await p.call("Echo", "x", times=5_000, gzip=True) == "5000"
        assert await p.call("Echo", "refuse") == "NOT_FOUND: no such thing: 100 % é"
        assert p.all(Send)[-1].status == "NOT_FOUND: no such thing: 100 % é"

    probed = play(story, network={"delay": "1ms..20ms", "reorder": "0.5"})
    assert len(probed.all(Send)) == len(probed.all(Deliver))
    assert not probed.all(Failure)


@on_both_backends
def test_an_address_that_is_passed_on_names_the_true_caller(play):
    async def story(p):
        address = await p.get(1, "variable", "ADDRESS")
        assert await p.call("Echo", "metadata", caller=2, address=address) == "2 red"
        assert await p.get(1, "variable", "PARAM_ELECTION_TIMEOUT") == "0.3"
        assert await p.get(1, "variable", "PARTITA_TOKEN") == "unset"

    play(story)


@on_both_backends
def test_a_call_across_a_partition_hangs_until_its_deadline_or_the_heal(play):
    async def story(p):
        assert await p.call("Echo", "before") == "before"
        await p.inject(Fault("partition", groups=((1,),)))
        patient = p.call("Echo", "patient")
        await p.until(lambda: len(p.all(Send)) == 3)
        assert (await p.call("Echo", "hasty", timeout=1)).startswith("DEADLINE_EXCEEDED")
        await p.until(lambda: p.all(Drop))
        assert not patient.done()
        await p.inject(Fault("heal"))
        assert await patient == "patient"
        assert await p.get(2, "heard") == "before\npatient\n"

    probed = play(story)
    assert [drop.reason for drop in probed.all(Drop)] == ["cut"]
    assert probed.cluster.events[-1].expired == 1


@on_both_backends
def test_a_dead_node_is_unavailable_and_comes_back_with_its_files(play):
    async def story(p):
        hanging = p.call("Echo", "hang")
        await p.until_heard("hang\n")
        await p.inject(Fault("crash", 2))
        assert (await hanging).startswith("UNAVAILABLE")
        assert (await p.call("Echo", "lost")).startswith("UNAVAILABLE")
        assert await p.get(2, "heard") is None
        waiting = p.call("Echo", "ready", wait_for_ready=True)
        await p.sleep(0.3)
        assert not waiting.done()
        await p.inject(Fault("restart", 2))
        assert await waiting == "ready"
        assert await p.get(2, "heard") == "hang\nready\n"

    assert not play(story).all(Failure)


@on_both_backends
def test_a_reply_can_be_lost_and_a_request_repeated(play):
    async def story(p):
        await p.inject(Fault("loss", rate=1.0, link=(2, 1)))
        assert (await p.call("Echo", "once")).startswith("UNAVAILABLE")
        assert await p.get(2, "heard") == "once\n"
        await p.inject(Fault("heal"))
        await p.inject(Fault("duplicate", rate=1.0))
        assert await p.call("Echo", "twice") == "twice"
        await p.until_heard("once\ntwice\ntwice\n")
        assert await p.call("Chat", "abc") == "abc"

    play(story)


@on_both_backends
def test_a_crash_at_a_reply_lets_that_reply_arrive_and_cuts_a_stream(play):
    async def story(p):
        assert await p.call("Echo", "last words") == "last words"
        await p.inject(Fault("restart", 2))
        assert (await p.call("Spell", "abcdef", wait_for_ready=True)).startswith("UNAVAILABLE")

    probed = play(
        story,
        Planned(Fault("crash", 2), after=Trigger(2, "sends", "Echo reply")),
        Planned(Fault("crash", 2), after=Trigger(2, "sends", "Spell reply", 2)),
    )
    assert [send.type for send in probed.all(Send)].count("Spell reply") == 2


@on_both_backends
def test_a_paused_node_answers_after_the_resume(play):
    async def story(p):
        await p.inject(Fault("pause", 2))
        call = p.call("Echo", "late")
        await p.until(lambda: p.all(Send))
        await p.sleep(0.1)
        assert not p.all(Deliver)
        await p.inject(Fault("resume", 2))
        assert await call == "late"

    play(story)


@on_both_backends
def test_reports_are_read_even_where_two_threads_lines_run_together(play):
    async def story(p):
        await p.get(1, "print", 'REPORT Leader {"id": 1}\r\nsay REPORT Leader {"id": 9}\n')
        await p.get(1, "print", 'votingREPORT Leader {"id": "2"}REPORT Leader {"id":3}\n\n')
        assert [Leader.FromString(each.data).id for each in p.all(Report)] == [1, 2, 3]
        assert [log.text for log in p.all(Log)] == ['say REPORT Leader {"id": 9}', "voting"]
        p.cluster.spawn(p.get(1, "print", "REPORT Leader {'id': 4}\n"))
        await p.until(lambda: p.all(Failure))

    (failure,) = play(story).all(Failure)
    assert "REPORT Leader {'id': 4}` cannot be read as a report" in failure.blame.message


@on_both_backends
def test_an_error_status_is_no_flaw_of_a_store_but_an_exit_is(play):
    async def story(p):
        assert await p.get(1, "raise") is None
        p.cluster.spawn(p.get(2, "exit"))
        await p.until(lambda: p.all(Failure))

    probed = play(story)
    assert "on purpose" in probed.all(Abort)[0].status
    (failure,) = probed.all(Failure)
    assert (failure.node, failure.blame.kind) == (2, "exit")
    if isinstance(probed.cluster, RealCluster):  # It knows the last words, but not the line.
        assert failure.blame.message.endswith("status 3: giving up")
    else:
        assert "3" in failure.blame.message and failure.blame.frames[-1].text == "os._exit(3)"


@on_both_backends
def test_a_protocol_of_ones_own_has_to_be_asked_for(play):
    async def story(p):
        p.call("Echo")
        await p.until(lambda: p.all(Failure))

    blame = play(story, own_protocol=False).all(Failure)[0].blame
    assert blame.kind == "load-error"
    assert "probe.Probe/Echo" in blame.message and "--own-protocol" in blame.message


@on_both_backends
def test_a_handler_hears_that_its_caller_has_crashed(play):
    async def story(p):
        p.call("Echo", "watch")
        await p.until_heard("watch\n")
        await p.inject(Fault("crash", 1))
        await p.until_heard("watch\nended\n")

    assert not play(story).all(Failure)


@on_both_backends
def test_a_call_that_waits_behind_a_pause_is_never_served_once_it_has_expired(play):
    async def story(p):
        assert await p.call("Echo", "before") == "before"
        await p.inject(Fault("pause", 2))
        assert (await p.call("Echo", "hasty", timeout=1)).startswith("DEADLINE_EXCEEDED")
        await p.until(lambda: p.all(Drop))
        await p.inject(Fault("resume", 2))
        assert await p.call("Echo", "after") == "after"
        assert await p.get(2, "heard") == "before\nafter\n"

    assert [drop.reason for drop in play(story).all(Drop)] == ["deadline"]


@on_both_backends
def test_only_a_channel_that_was_refused_backs_off_after_a_restart(play):
    async def story(p):
        address = await p.get(1, "variable", "PEERS")
        refused = {"address": address.partition("=")[2], "back_off_ms": 100_000}
        assert await p.call("Echo", "before") == "before"
        await p.inject(Fault("crash", 2))
        assert (await p.call("Echo", **refused)).startswith("UNAVAILABLE")
        await p.inject(Fault("restart", 2))
        await p.until_heard("before\n")
        assert await p.call("Echo", "after") == "after"
        assert (await p.call("Echo", **refused)).startswith("UNAVAILABLE")

    assert "(it cannot connect to node 2, which is down)" in [
        log.text for log in play(story).all(Log)
    ]


@on_both_backends
def test_a_node_whose_server_has_stopped_is_unavailable(play):
    async def story(p):
        hanging = p.call("Echo", "hang")
        await p.until_heard("hang\n")
        await p.get(2, "stop")
        assert (await hanging).startswith("UNAVAILABLE")
        assert (await p.call("Echo")).startswith("UNAVAILABLE")
        assert await p.get(2, "heard") is None

    assert not play(story).all(Failure)


def lose_some_dropped_futures(runner):
    async def story(p):
        for _ in range(30):
            await p.get(1, "drop", "2")
            await p.sleep(0.1)
        heard.append(await p.get(2, "heard"))

    heard = []
    logs = play_simulated(runner, story).all(Log)
    yield heard[0].count("dropped"), [log.text for log in logs]


def test_the_simulator_loses_some_calls_whose_futures_are_dropped_and_says_so(worker):
    ((served, logs),) = worker.stream(lose_some_dropped_futures)
    assert served + len(logs) == 30 and 1 < len(logs) < served
    assert all(log.startswith("(its call of Echo on node 2 is lost") for log in logs)


def test_a_call_that_goes_around_the_hub_is_refused(machines):
    async def story(p):
        await p.call("Echo", address=f"localhost:{await p.get(2, 'variable', 'PORT')}")

    (failure,) = play_for_real(machines, story).all(Failure)
    assert failure.blame.message.startswith("node 1 calls node 2 on its PORT")


def test_clusters_side_by_side_share_no_fault_and_no_file(machines):
    calm = scenario_of()

    async def both():
        async with started(machines, calm, 1) as one, started(machines, calm, 2) as other:
            assert await one.call("Echo", "one") == "one"
            await one.inject(Fault("crash", 2))
            assert await other.call("Echo", "other") == "other"
            assert await other.get(2, "heard") == "other\n"

    asyncio.run(both())
