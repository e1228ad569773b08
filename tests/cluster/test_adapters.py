"""An adapter fits a course's own client API. The examples are those of the manual."""

import asyncio
import re
import shutil
import threading
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest

from partita.adapter import Target
from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.machines import ClusterSpec
from partita.cluster.session import Session
from partita.engine.adapter import AdapterError, fit, load
from partita.engine.adapter_run import AdapterRun, Answer
from partita.engine.calls.tunnel import Forwarded, Tunnel
from partita.engine.program_source import read_adapter, read_program
from partita.model.choices import Schedule
from partita.model.trace import Failure, Return
from partita.problems import find
from partita.v1.store.store_pb2 import Result
from tests.support import ROOT, eventually, partita, partita_json, trial

MANUAL = (ROOT / "docs/adapters.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"(?ms)^```\w+ file=(\S+)\n(.*?)^```$", MANUAL))
STORE, LOCK = find("raft").contract, find("central-mutex").contract
ADDRESSES = {1: "host:1", 2: "host:2"}


def save(name, **changes):
    """Makes a folder with the manual's files and a server for them."""
    shutil.copytree(ROOT / "tests/programs/course" / name, name)
    stem = "kv" if name == "store" else name
    keys = f"command: python server.py\nadapter: {stem}_adapter.py\n"
    for path, text in {**FILES, "partita.yaml": keys}.items():
        if path.startswith((stem, "partita")):
            Path(name, path).write_text(changes.get(Path(path).stem, text), encoding="utf-8")
    return Path(name)


def adapter(source, proto=FILES["kv.proto"]):
    Path("kv.proto").write_text(proto, encoding="utf-8")
    Path("mine.py").write_text(dedent(source).lstrip(), encoding="utf-8")
    return read_adapter(Path("mine.py"))


def run_of(source, contract=STORE):
    return AdapterRun(load(source, contract), contract, lambda seconds: None)


def call(source, rpc, *answers, contract=STORE):
    """Makes one call, on a node that gives those answers in turn."""
    left = list(answers)
    target = Target(2, Tunnel(2, lambda forward: left.pop(0)))
    return run_of(adapter(source), contract).call(target, rpc, b"", ADDRESSES)


def result(**fields):
    return Answer(Result(**fields).SerializeToString())


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (Forwarded((b"\x12\x01v",), "OK"), result(value="v")),
        (Forwarded((), "NOT_FOUND"), result(value="")),
        (
            Forwarded((), "FAILED_PRECONDITION", "", {"leader": "host:1"}),
            result(refused=True, hint=1),
        ),
        (Forwarded((), "FAILED_PRECONDITION", "", {"leader": "-7"}), result(refused=True)),
        (Forwarded((), "ABORTED", "later"), Answer(status="ABORTED: later")),
        (
            Forwarded((b"\xff",), "OK"),
            Answer(status="INTERNAL: the reply is not of the API's type"),
        ),
    ],
)
def test_how_a_read_ends(sent, answer):
    assert call(FILES["kv_adapter.py"], "Get", sent) == answer


def test_a_status_that_is_not_listed_is_a_flaw_unless_a_fault_can_cause_it():
    strict = f"{FILES['kv_adapter.py']}\nUNKNOWN = {{grpc.StatusCode.ABORTED}}\n"
    assert "INTERNAL" in call(strict, "Put", Forwarded((), "INTERNAL")).flaw
    for code in ("ABORTED", "UNAVAILABLE", "DEADLINE_EXCEEDED"):
        assert call(strict, "Put", Forwarded((), code)) == Answer(status=code)


def test_a_refusal_that_the_reply_cannot_hold_is_tried_again():
    source = """
        from partita.adapter import Refused
        tries = []
        def acquire(node, request):
            tries.append(node.id)
            if len(tries) < 3:
                raise Refused
            raise ConnectionResetError(tries)
    """
    assert call(source, "Acquire", contract=LOCK) == Answer(status="UNKNOWN: [2, 2, 2]")


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("def get(node, request):\n    return request.kee", "mine.py:2: AttributeError"),
        ("def get(node, request):\n    exit(3)", "mine.py:2: SystemExit"),
        ("def get(node, request):\n    pass", "mine.py:1: `get` must return a dict"),
        ("def get(node, request):\n    return {'valu': ''}", "(value, swapped, refused, hint)"),
        ("\ndef get(node, request)\n", "mine.py:1: SyntaxError"),
        ("import other_pb2", "Put its .proto file beside the adapter"),
        ("async def get(node, request): ...", "write it as `def get(node, request):`"),
        ("def get(request): ...", "mine.py:1: write it as"),
        ("def fetch(node, request): ...", "none of this problem's functions: get("),
        ("def put(node, request): ...", "has no `def get(node, request)`"),
        ("SESSIONS = 'no'\ndef get(node, request): ...", "SESSIONS must be True or False"),
        ("UNKNOWN = ['ABORTED']\ndef get(node, request): ...", "UNKNOWN must be a set of statuses"),
        (
            "import kv_pb2_grpc as g\ndef get(node, r):\n  g.KeyValueStub(node.channel).Read(r)",
            "mine.py:3: TypeError: Read takes a kv.Key, not a partita.v1.store.Request",
        ),
    ],
)
def test_a_wrong_adapter_is_its_authors_error(source, told):
    with pytest.raises(AdapterError, match=re.escape(told)):
        call(source, "Get")


def test_its_protos_may_share_names_with_any_others():
    proto = """syntax = "proto3"; package partita.v1.store; import "google/protobuf/empty.proto";
        enum Mode { FAST = 0; SAFE = 1; }
        message Request { message Part { Mode %s = 1; } google.protobuf.Empty none = 1; }"""
    source = """
        from google.protobuf import empty_pb2, json_format
        from kv_pb2 import SAFE, Request
        def get(node, request):
            part = Request(none=empty_pb2.Empty()).Part(%s=SAFE)
            return {"value": json_format.MessageToJson(part, indent=None)}
    """
    runs = {name: run_of(adapter(source % name, proto % name)) for name in "ab"}
    for name, run in runs.items():
        answer = run.call(Target(1, None), "Get", b"", {})
        assert answer == result(value=f'{{"{name}": "SAFE"}}')


def test_a_scenario_learns_what_the_adapter_lacks():
    scenario, text = trial(algorithm="raft").scenario, FILES["kv_adapter.py"]
    usual = fit(scenario, adapter("\ufeff" + text.replace("\n", "\r\n")), STORE)
    assert (usual.missing_calls, usual.sessions) == (("Cas",), False)
    assert fit(scenario, adapter(f"{text}SESSIONS = True"), STORE).sessions


@asynccontextmanager
async def running(machines, algorithm, solution, slot=0):
    scenario = replace(trial(algorithm=algorithm, nodes=2).scenario, own_protocol=True)
    async with Session(machines, slot) as session, asyncio.timeout(240):
        cluster = RealCluster(session, scenario.nodes)
        await cluster.start(
            find(algorithm).setup(scenario, solution, Schedule()), lambda event: None
        )
        yield cluster
        await cluster.stop(settled=False, idle=False)


def adapter_threads():
    return [each.name for each in threading.enumerate() if each.name.startswith("adapter")]


def test_locks_side_by_side_share_nothing_and_leave_no_thread():
    solution = read_program(save("lock"), trusted=True)

    async def play(machines):
        async with (
            running(machines, "ricart-agrawala", solution) as one,
            running(machines, "ricart-agrawala", solution, slot=1) as other,
        ):
            for rpc in ("Acquire", "Release", "Acquire"):
                assert await one.call(2, rpc, b"") == b""
            assert await other.call(2, "Acquire", b"") == b""
            assert await one.call(2, "Release", b"") == b""
            assert await one.call(2, "Release", b"") is None
            (failure,) = (event for event in one.events if isinstance(event, Failure))
            assert failure.blame.message.startswith("Release failed: Unlock did not accept")

            other.spawn(other.call(1, "Acquire", b""))
            while not adapter_threads():
                await asyncio.sleep(0.01)
        assert sum(isinstance(event, Return) for event in other.events) == 1

    with lifecycle.cluster("process", (1, 2), print, spec=ClusterSpec.of(solution)) as machines:
        asyncio.run(play(machines))
    eventually(adapter_threads, [])


def test_later_commands_on_a_standing_cluster_use_the_adapter(cluster_name):
    Path("s.yaml").write_text(
        "algorithm: raft\nnodes: 2\nown_protocol: true\nadapter: store/kv_adapter.py"
    )
    partita("up", "s.yaml", "--impl", save("store"), "--backend", "process")
    shutil.rmtree("store")
    assert partita_json("call", 2, "Get", '{"key": "x"}')["hint"] == 1
    partita("call", 1, "Put", '{"key": "x", "value": "kept"}')
    assert partita_json("call", 1, "Get", '{"key": "x"}')["value"] == "kept"
    assert "has no `def cas(" in partita("call", 1, "Cas", status=2).text


@pytest.mark.soak
@pytest.mark.parametrize("forgets", [False, True])
def test_a_store_without_sessions_is_judged_under_crashes(forgets):
    server = save("store") / "server.py"
    if forgets:
        server.write_text(server.read_text().replace("FILE.exists()", "False"))
    faults = "[{at: 1s, crash: 1}, {at: 2s, restart: 1}, {at: 4s, pause: 1}, {at: 6s, resume: 1}]"
    Path("s.yaml").write_text(
        f"algorithm: raft\nnodes: 3\nown_protocol: true\nfaults: {faults}\n"
        "workload: {keys: 6, reads: 0.8}\n"
    )
    done = partita_json(
        "run", "s.yaml", "--impl", "store", "--backend", "process", status=int(forgets)
    )
    assert done["properties"]["linearizability"] == ("broken" if forgets else "kept")


@pytest.mark.soak
def test_a_wrong_adapter_stops_a_check_and_fails_nobody():
    folder = save("lock", lock_adapter=FILES["lock_adapter.py"].replace(".accepted", ".ok"))
    done = partita("check", "ricart-agrawala", folder, "--own-protocol", status=2)
    assert "the adapter is wrong: lock_adapter.py:14: AttributeError" in done.text
