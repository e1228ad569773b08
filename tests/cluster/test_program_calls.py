"""The hub carries an ordinary program's calls, and they mean what they mean in gRPC."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.machines import Fleet
from partita.cluster.session import Session
from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Dice
from partita.model.faults import Fault, Planned, Trigger
from partita.model.trace import Abort, Deliver, Drop, Failure, Log, Report, Send
from partita.problems import find
from partita.v1.store.raft_pb2 import Leader
from partita.v1.store.store_pb2 import Request, Result
from tests.support import ROOT

CALLER = read_solution(ROOT / "tests/programs/caller")
NODES = (1, 2)


@pytest.fixture(scope="module")
def machines():
    with lifecycle.cluster("process", NODES, print, fleet=Fleet.of(CALLER)) as started:
        yield started


class Probed:
    def __init__(self, cluster):
        self.cluster, self.inject = cluster, cluster.inject

    async def get(self, node, key, value=""):
        data = await self.cluster.call(
            node, "Get", Request(key=key, value=value).SerializeToString()
        )
        return None if data is None else Result.FromString(data).value

    def call(self, rpc, text="", *, to=2, caller=1, **options):
        """Has a node call a peer. The result is what that node observed."""
        order = json.dumps({"rpc": rpc, "to": to, "text": text, **options})
        return asyncio.ensure_future(self.get(caller, "call", order))

    def all(self, kind):
        return [event for event in self.cluster.events if isinstance(event, kind)]

    async def until(self, done):
        async with asyncio.timeout(60):
            while not done():
                await asyncio.sleep(0.01)

    async def until_heard(self, text):
        async with asyncio.timeout(60):
            while await self.get(2, "heard") != text:
                await asyncio.sleep(0.05)


@asynccontextmanager
async def started(machines, *faults, slot=0, own_protocol=True, **data):
    scenario = parse_scenario({"algorithm": "raft", "nodes": list(NODES), **data}, find)
    scenario = replace(scenario, own_protocol=own_protocol, faults=faults)
    async with Session(machines, slot) as session:
        cluster = RealCluster(session, NODES)
        await cluster.start(find("raft").setup(scenario, CALLER, Dice(0)), lambda event: None)
        yield Probed(cluster)
        await cluster.stop(settled=False, idle=False)


def play(machines, story, *faults, **options):
    async def whole():
        async with started(machines, *faults, **options) as probed:
            await asyncio.wait_for(story(probed), 120)
        return probed

    return asyncio.run(whole())


def test_every_kind_of_rpc_arrives_whole_and_a_stream_keeps_its_order(machines):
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

    probed = play(machines, story, network={"delay": "1ms..20ms", "reorder": "0.5"})
    assert len(probed.all(Send)) == len(probed.all(Deliver))
    assert not probed.all(Failure)


def test_an_address_that_is_passed_on_names_the_true_caller(machines):
    async def story(p):
        address = await p.get(1, "variable", "ADDRESS")
        assert await p.call("Echo", "metadata", caller=2, address=address) == "2 red"
        assert await p.get(1, "variable", "PARAM_ELECTION_TIMEOUT") == "0.3"
        assert await p.get(1, "variable", "PARTITA_TOKEN") == "unset"

    play(machines, story)


def test_a_call_across_a_partition_hangs_until_its_deadline_or_the_heal(machines):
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

    probed = play(machines, story)
    assert [drop.reason for drop in probed.all(Drop)] == ["cut"]
    assert probed.cluster.events[-1].expired == 1


def test_a_dead_node_is_unavailable_and_comes_back_with_its_files(machines):
    async def story(p):
        hanging = p.call("Echo", "hang")
        await p.until_heard("hang\n")
        await p.inject(Fault("crash", 2))
        assert (await hanging).startswith("UNAVAILABLE")
        assert (await p.call("Echo", "lost")).startswith("UNAVAILABLE")
        assert await p.get(2, "heard") is None
        waiting = p.call("Echo", "ready", wait_for_ready=True)
        await asyncio.sleep(0.3)
        assert not waiting.done()
        await p.inject(Fault("restart", 2))
        assert await waiting == "ready"
        assert await p.get(2, "heard") == "hang\nready\n"

    assert not play(machines, story).all(Failure)


def test_a_reply_can_be_lost_and_a_request_repeated(machines):
    async def story(p):
        await p.inject(Fault("loss", rate=1.0, link=(2, 1)))
        assert (await p.call("Echo", "once")).startswith("UNAVAILABLE")
        assert await p.get(2, "heard") == "once\n"
        await p.inject(Fault("heal"))
        await p.inject(Fault("duplicate", rate=1.0))
        assert await p.call("Echo", "twice") == "twice"
        await p.until_heard("once\ntwice\ntwice\n")
        assert await p.call("Chat", "abc") == "abc"

    play(machines, story)


def test_a_crash_at_a_reply_lets_that_reply_arrive_and_cuts_a_stream(machines):
    async def story(p):
        assert await p.call("Echo", "last words") == "last words"
        await p.inject(Fault("restart", 2))
        assert (await p.call("Spell", "abcdef", wait_for_ready=True)).startswith("UNAVAILABLE")

    probed = play(
        machines,
        story,
        Planned(Fault("crash", 2), after=Trigger(2, "sends", "Echo reply")),
        Planned(Fault("crash", 2), after=Trigger(2, "sends", "Spell reply", 2)),
    )
    assert [send.type for send in probed.all(Send)].count("Spell reply") == 2


def test_a_paused_node_answers_after_the_resume(machines):
    async def story(p):
        await p.inject(Fault("pause", 2))
        call = p.call("Echo", "late")
        await p.until(lambda: p.all(Send))
        await asyncio.sleep(0.1)
        assert not p.all(Deliver)
        await p.inject(Fault("resume", 2))
        assert await call == "late"

    play(machines, story)


def test_reports_are_read_even_where_two_threads_lines_run_together(machines):
    async def story(p):
        await p.get(1, "print", 'REPORT Leader {"id": 1}\r\nsay REPORT Leader {"id": 9}\n')
        await p.get(1, "print", 'votingREPORT Leader {"id": "2"}REPORT Leader {"id":3}\n\n')
        assert [Leader.FromString(each.data).id for each in p.all(Report)] == [1, 2, 3]
        assert [log.text for log in p.all(Log)] == ['say REPORT Leader {"id": 9}', "voting"]
        p.cluster.spawn(p.get(1, "print", "REPORT Leader {'id': 4}\n"))
        await p.until(lambda: p.all(Failure))

    (failure,) = play(machines, story).all(Failure)
    assert "REPORT Leader {'id': 4}` cannot be read as a report" in failure.blame.message


def test_an_error_status_is_no_flaw_of_a_store_but_an_exit_is(machines):
    async def story(p):
        assert await p.get(1, "raise") is None
        p.cluster.spawn(p.get(2, "exit"))
        await p.until(lambda: p.all(Failure))

    probed = play(machines, story)
    assert "on purpose" in probed.all(Abort)[0].status
    (failure,) = probed.all(Failure)
    assert (failure.node, failure.blame.kind) == (2, "exit")
    assert failure.blame.message.endswith("status 3: giving up")


def test_a_protocol_of_ones_own_has_to_be_asked_for(machines):
    async def story(p):
        p.call("Echo")
        await p.until(lambda: p.all(Failure))

    blame = play(machines, story, own_protocol=False).all(Failure)[0].blame
    assert blame.kind == "load-error"
    assert "probe.Probe/Echo" in blame.message and "--own-protocol" in blame.message


def test_a_call_that_goes_around_the_hub_is_refused(machines):
    async def story(p):
        await p.call("Echo", address=f"localhost:{await p.get(2, 'variable', 'PORT')}")

    (failure,) = play(machines, story).all(Failure)
    assert failure.blame.message.startswith("node 1 calls node 2 on its PORT")


def test_clusters_side_by_side_share_no_fault_and_no_file(machines):
    async def both():
        async with started(machines, slot=1) as one, started(machines, slot=2) as other:
            assert await one.call("Echo", "one") == "one"
            await one.inject(Fault("crash", 2))
            assert await other.call("Echo", "other") == "other"
            assert await other.get(2, "heard") == "other\n"

    asyncio.run(both())
