"""Direct mode: nodes call each other, and nftables makes the faults."""

import asyncio
import errno
import json
from pathlib import Path

import pytest

from partita.cluster import docker_engine
from partita.cluster.hub.firewall import Firewall, RuleFailed
from partita.model.trace import Deliver, Drop, Inject, Send
from partita.node import channel
from tests.probing import notes, pings, prober
from tests.support import eventually, leftovers, of_kind, partita, partita_json
from tests.test_conformance import BROADCAST, FORTY, GOSSIP, SPLIT, position, traitor

DIRECT = {"mode": "direct"}


@pytest.fixture(scope="module")
def probe(course):
    with prober("compose") as probe:
        yield lambda *steps, network=DIRECT, **rest: probe(*steps, network=network, **rest)


@pytest.mark.docker
class TestFaults:
    def test_a_partition_holds_messages_until_the_heal(self, probe):
        run = probe(BROADCAST, SPLIT, 1, 1, 3, 1.0, {"kind": "heal"}, 1)
        before = run.events[: position(run, "heal")]
        assert 3 not in {event.node for event in before if isinstance(event, Deliver)}
        assert (pings(run, 1, 3), pings(run, 3, 1), pings(run, 1, 2)) == ([1, 2, 6], [3], [1, 2, 6])

    def test_a_cut_closes_one_direction_of_a_link_in_use(self, probe):
        run = probe(BROADCAST, 1, 2, 1.0, {"kind": "cut", "link": (1, 2)}, 1, 2)
        assert (pings(run, 1, 2), pings(run, 1, 3), pings(run, 2, 1)) == ([0], [0, 4], [1, 5])

    def test_a_traitor_posts_what_was_forged_and_nothing_that_was_withheld(self, probe):
        run = probe(GOSSIP, 0.05, traitor("silent"), 1, faults=[{"at": "0s", "byzantine": 1}])
        assert (notes(run, 2), notes(run, 3)) == (["51"], ["50"])

    def test_a_cut_outlasts_a_crash(self, probe):
        bounce = {"kind": "crash", "node": 2}, {"kind": "restart", "node": 2}
        run = probe(BROADCAST, {"kind": "cut", "link": (1, 2)}, 1, *bounce, 1, 3)
        assert (pings(run, 1, 2), pings(run, 1, 2, Drop), pings(run, 3, 2)) == ([], [1], [5])

    def test_lost_packets_delay_messages_but_lose_and_repeat_none(self, probe):
        run = probe(FORTY, 1, network={**DIRECT, "loss": 0.3})
        assert pings(run, 1, 2) == list(range(40))
        # TCP waits 200 ms before it sends a packet again.
        assert of_kind(run, Deliver)[-1].time - of_kind(run, Send)[0].time > 0.2

    def test_requests_get_their_replies(self, probe):
        methods = """
        async def poke(self, request):
            self.note((await self.call(2, Ask(n=20))).n, (await self.call(1, Ask(n=5))).n)
            return Poked()
        def on_ask(self, sender, message): return Told(n=message.n + sender)
        """
        assert notes(probe(methods, 1), 1) == ["21 6"]

    def test_a_partition_drops_lossy_messages(self, course):
        with prober("compose") as probe:
            steps = SPLIT, 1, 2.0, {"kind": "heal"}, 1
            run = probe(BROADCAST, *steps, algorithm="lossy-probe", network=DIRECT)
        assert (pings(run, 1, 3), pings(run, 1, 3, Drop)) == ([4], [1])
        assert len(of_kind(run, Inject)) == 2


@pytest.mark.docker
def test_the_kernel_itself_refuses_a_call_across_a_partition(cluster_name):
    def member(name):
        labels = [f"partita.cluster={cluster_name}", f"partita.member={name}"]
        return docker_engine.client().containers.list(filters={"label": labels})[0]

    def dial(node):
        code = f"import socket; print(socket.socket().connect_ex(('node-{node}', 50051)))"
        return int(member(1).exec_run(["python3", "-c", code]).output)

    def leaders():
        return [node["reports"].get("Leader") for node in partita_json("status")["nodes"]]

    partita("up", "bully", "--nodes", 3, "--mode", "direct")
    partita("partition", "1,2", "3")
    assert (dial(2), dial(3)) == (0, errno.EHOSTUNREACH)
    eventually(leaders, [{"id": 2}, {"id": 2}, {"id": 3}])
    assert "direct mode" in partita("delay", "1s", status=2).stderr
    partita("heal")
    assert dial(3) == 0
    eventually(leaders, [{"id": 3}] * 3)
    partita("pause", 2)
    partita("down")
    assert leftovers(cluster_name) == []


@pytest.mark.parametrize("backend", ["sim", "process"])
def test_only_containers_have_a_kernel_of_their_own(backend):
    Path("s.yaml").write_text("algorithm: lcr\nnetwork: {mode: direct}")
    assert "only in containers" in partita("run", "s.yaml", "--backend", backend, status=2).stderr


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"error": "", "wrong": ["127.0.0.1"]}, "does not bite"),
        ({"error": "Error: No such file or directory\nmore"}, "nftables refused a rule: Error: No"),
        (None, "does not answer"),
    ],
)
def test_a_rule_that_takes_no_effect_is_an_error(answer, words, monkeypatch):
    async def agent(reader, writer):
        await reader.readline()
        while await reader.readline() and answer:
            writer.write(json.dumps(answer).encode() + b"\n")
        writer.close()

    async def cut():
        async with await asyncio.start_server(agent, "127.0.0.1") as server:
            monkeypatch.setattr(channel, "FIREWALL_PORT", server.sockets[0].getsockname()[1])
            connect = asyncio.open_connection
            monkeypatch.setattr(
                asyncio, "open_connection", lambda _, port, **rest: connect("127.0.0.1", port)
            )
            with pytest.raises(RuleFailed, match=words):
                await Firewall("token", [1, 2]).apply({(1, 2): 1.0})
            server.close()

    asyncio.run(cut())
