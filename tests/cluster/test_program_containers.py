"""Ordinary programs in containers: runs share a container, and nothing else."""

import ast
import asyncio
import json
import os
import socket
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import pytest

from partita.cluster import docker_parts, lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.docker_engine import client
from partita.cluster.machines import BuildFailed, ClusterSpec, Guard
from partita.cluster.session import Session
from partita.engine.program_source import program_of
from partita.engine.scenario_file import parse_scenario
from partita.model.choices import Schedule
from partita.model.faults import Fault
from partita.model.trace import Failure, Trouble
from partita.problems import find
from partita.v1.store.store_pb2 import Request, Result
from tests.support import ROOT, eventually, partita, partita_json

pytestmark = pytest.mark.docker
NODES = (1, 2)
INSPECTOR = ROOT / "tests/programs/inspector"
COMPOSE = ("--backend", "compose")
SANDBOXED = Guard(sandboxed=True)


def inspector(keys="command: python server.py", **more):
    files = {name: (INSPECTOR / name).read_text() for name in ("server.py", "inspector.proto")}
    files |= {"partita.yaml": keys, **more}
    return program_of(Path("/lab"), {name: text.encode() for name, text in files.items()})


class Run:
    def __init__(self, cluster):
        self.cluster = cluster

    async def ask(self, code, node=1):
        """Returns the value of the code's last statement, or the name of what it raised."""
        data = await self.cluster.call(node, "Get", Request(value=code).SerializeToString())
        return data and ast.literal_eval(Result.FromString(data).value)

    async def ending(self):
        while True:
            for event in self.cluster.events:
                if isinstance(event, Failure | Trouble):
                    return event
            await asyncio.sleep(0.05)


class Containers:
    def __init__(self, machines, solution):
        self.machines, self.solution = machines, solution

    @asynccontextmanager
    async def run(self, slot=0):
        scenario = parse_scenario({"algorithm": "raft", "nodes": list(NODES)}, find)
        setup = find("raft").setup(replace(scenario, own_protocol=True), self.solution, Schedule(0))
        async with asyncio.timeout(120), Session(self.machines, slot) as session:
            cluster = RealCluster(session, NODES)
            await cluster.start(setup, lambda event: None)
            yield Run(cluster)
            await cluster.stop(settled=False, idle=False)

    def play(self, story):
        async def whole():
            async with self.run() as run:
                return await story(run)

        return asyncio.run(whole())

    def ask(self, code):
        return self.play(lambda run: run.ask(code))


@contextmanager
def containers(solution, guard=SANDBOXED):
    spec = ClusterSpec.of(solution)
    with lifecycle.cluster("compose", NODES, print, spec=spec, guard=guard) as machines:
        yield Containers(machines, solution)
    assert docker_parts.parts(machines.name) == []


@pytest.fixture(scope="module")
def sandbox():
    with containers(inspector(**{"notes.txt": "'/var/lib/raft/log' '/state.json'"})) as started:
        yield started


def test_runs_side_by_side_share_no_file_and_a_restart_keeps_them(sandbox):
    folders = ["", "/app/", "/tmp/", "/data/", "/var/lib/raft/", "~/", "$DATA_DIR/"]
    paths = [*(f"{folder}note" for folder in folders), "/state.json"]
    each = f"for p in (Path(os.path.expandvars(p)).expanduser() for p in {paths})"
    read = f"[p.read_text() if p.exists() else None {each}]"

    async def story():
        async with sandbox.run(0) as first, sandbox.run(1) as second:
            await first.ask("os.makedirs('/var/lib/raft', exist_ok=True)")
            assert await first.ask(f"[p.write_text('x') {each}]") == [1] * len(paths)
            assert await second.ask(read) == await first.ask(read, 2) == [None] * len(paths)
            await first.cluster.inject(Fault("crash", 1))
            await first.cluster.inject(Fault("restart", 1))
            await first.cluster.activity()
            assert await first.ask(read) == ["x"] * len(paths)

    asyncio.run(story())


def test_a_node_reaches_its_peers_and_nothing_else(sandbox):
    call_peer = """
import grpc
peer = grpc.insecure_channel(os.environ['PEERS'].partition('=')[2])
grpc.channel_ready_future(peer).result(120)
"""
    with socket.create_server(("127.0.0.1", 0)) as ours:

        async def story(run):
            assert await run.ask(call_peer) is None
            outward = f"socket.create_connection({ours.getsockname()})"
            assert await run.ask(outward) == "ConnectionRefusedError"
            assert await run.ask("os.listdir('/.partita/hub')") == "PermissionError"
            assert await run.ask("os.kill(1, 0)") == "PermissionError"
            assert await run.ask("open('/usr/mine', 'w')") == "OSError"
            status = await run.ask("Path('/proc/self/status').read_text()")
            assert "CapPrm:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
            assert await run.ask("os.listdir('/sys/class/net').count('eth0')") == 0

        sandbox.play(story)


@pytest.mark.soak
class TestInFull:
    def test_a_pause_and_a_crash_reach_a_child_that_has_detached(self, sandbox):
        detach = "subprocess.Popen(['sleep', '600'], start_new_session=True).pid"

        async def story():
            async with sandbox.run(0) as run, sandbox.run(1) as other:
                status = f"Path('/proc/{await run.ask(detach)}/status').read_text()"
                for kind, seen in ("pause", "(stopped)"), ("resume", "(sl"), ("crash", "NotFound"):
                    await run.cluster.inject(Fault(kind, 1))
                    while seen not in await other.ask(status):
                        await asyncio.sleep(0.05)

        asyncio.run(story())

    def test_a_node_that_takes_too_much_memory_is_blamed(self, sandbox):
        async def story(run):
            hog = "import time; kept = b'x' * (600 << 20); time.sleep(600)"
            await run.ask(f"subprocess.Popen(['python', '-c', {hog!r}]).pid")
            return await run.ending()

        assert "more than its 512 MiB" in sandbox.play(story).blame.message
        assert sandbox.ask("1 + 1") == 2

    def test_a_node_with_too_many_processes_leaves_other_runs_theirs(self, sandbox):
        many = "sleep 1; for i in $(seq 600); do sleep 600 & done 2>&-; exit"
        shell = f"subprocess.Popen(['sh', '-c', {many!r}]).pid"

        async def story():
            async with sandbox.run(0) as greedy, sandbox.run(1) as other:
                status = f"Path('/proc/{await greedy.ask(shell)}/status').read_text()"
                while "zombie" not in await other.ask(status):
                    await asyncio.sleep(0.2)
                assert 400 < await other.ask("len(list(Path('/proc').glob('[0-9]*')))") < 520
                assert await other.ask("subprocess.call(['true'])") == 0

        asyncio.run(story())
        assert sandbox.ask("len(list(Path('/proc').glob('[0-9]*')))") == 2

    def test_a_call_to_a_peers_own_port_is_explained(self, sandbox):
        async def story(run):
            port = await run.ask("int(os.environ['PORT'])", 2)
            await run.ask(f"socket.create_connection(('localhost', {port})).recv(1)")
            return run

        assert "on its PORT" in asyncio.run(sandbox.play(story).ending()).blame.message

    def test_a_container_that_is_killed_is_the_machines_fault(self):
        with containers(inspector()) as started:
            parts = docker_parts.parts(started.machines.name)
            (seat,) = [part.id for part in parts if part.labels["partita.member"] == "1"]

            async def story(run):
                client().api.kill(seat)
                return await run.ending()

            assert isinstance(started.play(story), Trouble)

    @pytest.mark.parametrize("guard", [SANDBOXED, Guard()], ids=["sandboxed", "trusted"])
    def test_a_dockerfile_gives_the_command_the_variables_and_the_folder(self, guard):
        dockerfile = """
FROM partita-python-grpc
ENV PORT=1 NAME=node-{id} LD_PRELOAD=/missing.so STORE=/srv/store
VOLUME $STORE
WORKDIR /root/code
COPY . .
RUN chmod 700 /root /root/code && chmod 600 server.py && echo /gone.so > /etc/ld.so.preload
USER nobody
CMD python /root/code/server.py {id} "$NAME"
"""
        with containers(inspector("", Dockerfile=dockerfile), guard) as started:
            writes = "Path(__file__).with_name('a').touch(), Path('/srv/store/b').touch()"
            assert started.ask(f"{writes}; sys.argv[1:], Path('a').exists()") == (
                ["1", "node-1"],
                True,
            )
            assert started.ask("os.listdir('/srv/store'), Path('a').exists()") == ([], False)
            for part in docker_parts.parts(started.machines.name):
                if part.kind == "container":  # The loader complains of a library that it lacks.
                    assert b"preload" not in client().api.logs(part.id)

    def test_an_image_with_no_c_library_and_no_shell_is_told_that_its_command_is_missing(self):
        solution = inspector("", Dockerfile='FROM scratch\nCOPY . .\nCMD ["/server"]')
        with containers(solution) as started:
            assert "there is no `/server`" in started.play(Run.ending).blame.message

    def test_a_build_runs_on_the_image_and_a_fixed_port_leaves_one_slot(self):
        keys = {
            "image": "partita-python-grpc",
            "build": "cp server.py built.py && protoc -o made inspector.proto",
            "command": "python built.py",
            "port": 50051,
            "env": {"LISTEN": "localhost:50051"},
        }
        with containers(inspector(json.dumps(keys))) as started:
            assert started.machines.slots == 1
            for _ in range(2):
                assert started.ask("socket.gethostbyname(socket.gethostname())") == "127.0.0.1"

    @pytest.mark.parametrize(
        ("keys", "words"),
        [
            ("{image: unlisted, command: x}", "does not allow the image unlisted"),
            ("{build: python -m py_compile bad.py, command: x}", "bad.py:1: SyntaxError"),
            ("{image: partita-python-grpc}", "no CMD or ENTRYPOINT"),
        ],
    )
    def test_a_program_that_cannot_be_built_is_told_why(self, keys, words):
        with (
            pytest.raises(BuildFailed, match=words),
            containers(inspector(keys, **{"bad.py": "("})),
        ):
            pass

    def test_prometheus_scrapes_a_standing_program(self, tmp_path):
        name = ("--name", f"program-{tmp_path.stat().st_ino}")
        scenario = tmp_path / "store.yaml"
        scenario.write_text("{algorithm: raft, nodes: 2, own_protocol: true}")
        try:
            url = partita_json("up", scenario, "--impl", INSPECTOR, *COMPOSE, *name)["prometheus"]

            def targets():
                with urlopen(f"{url}/api/v1/query?query=up") as page:
                    found = json.load(page)["data"]["result"]
                return [(each["metric"]["job"], each["value"][1]) for each in found]

            assert partita_json("status", *name)["nodes"][0]["grpc"] is None
            assert "2" in partita("call", 1, "Get", '{"value": "1 + 1"}', *name).stdout
            eventually(targets, [("hub", "1")])
        finally:
            partita("down", *name)
        assert docker_parts.parts(name[1]) == []

    def test_nothing_is_left_after_kill_9(self, start):
        name = f"killed-{os.getpid()}"
        harness = start(
            "up", "raft", "--own-protocol", "--impl", INSPECTOR, *COMPOSE, "--name", name
        )
        eventually(lambda: any(part.running for part in docker_parts.parts(name)), True, 300)
        harness.await_reaper()
        harness.kill()
        harness.assert_leaves_nothing()
        assert docker_parts.parts(name) == []
