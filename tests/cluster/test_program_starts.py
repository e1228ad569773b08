"""A program that does not start is told why, and one that starts unusually still runs."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import pytest

from partita.cluster import spawn
from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.programs import failures
from partita.engine.source import read_solution
from partita.model.trace import Send
from partita.runner.cluster import ClusterRunner
from tests.support import trial

PRELUDE = """\
import os
from concurrent import futures

import grpc

server = grpc.server(futures.ThreadPoolExecutor(4))
"""
SERVE = """
server.add_insecure_port("localhost:" + os.environ["PORT"])
server.start()
server.wait_for_termination()
"""
ELECT_AFTER_ASKING = """
import time

if os.environ["NODE_ID"] == "1":
    peer = grpc.insecure_channel(os.environ["PEERS"].partition("=")[2])
    leader = peer.unary_unary("/own.Own/Who")(b"").decode()
else:
    leader = "2"
    who = grpc.unary_unary_rpc_method_handler(lambda request, context: b"2")
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("own.Own", {"Who": who})])
print('REPORT Leader {"id": %s}' % leader)
"""


def run(folder, code, keys="command: python server.py", **scenario):
    (folder / "partita.yaml").write_text(keys)
    (folder / "server.py").write_text(PRELUDE + dedent(code))
    planned = trial(**{"algorithm": "ricart-agrawala", "nodes": 2, **scenario})
    with ClusterRunner("process", (1, 2), print) as runner:
        return runner.run(planned, read_solution(folder))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('me = os.environ["MY_ID"]', ["server.py:7: ", "No variable MY_ID is set", "NODE_ID"]),
        ('server.add_insecure_port(os.environ["ADDRESS"])', ["It must listen on PORT"]),
        ('print("all done")', ["status 0", "all done", "has to keep running"]),
        (SERVE, ["does not serve partita.v1.mutex.Mutex/Acquire", "adapter"]),
    ],
)
def test_a_program_that_cannot_serve_is_told_why(tmp_path, code, words):
    (violation,) = run(tmp_path, code).judgement.violations
    assert violation.property == "load-error"
    assert all(word in violation.message for word in words), violation.message


def test_a_command_that_does_not_exist_is_named(tmp_path):
    (violation,) = run(tmp_path, "", "command: ./no-such-server").judgement.violations
    assert "there is no `./no-such-server`" in violation.message


@pytest.mark.soak  # The wait counts only while a processor is idle.
@pytest.mark.parametrize(
    ("code", "words"),
    [
        (SERVE.replace('os.environ["PORT"]', '"0"'), "but must listen on"),
        ('import time; print("waiting for Godot"); time.sleep(600)', "waiting for Godot"),
        (
            "from http.server import *\n"
            'HTTPServer(("", int(os.environ["PORT"])), BaseHTTPRequestHandler).serve_forever()',
            "no gRPC server",
        ),
    ],
)
def test_a_port_that_never_answers_is_explained(tmp_path, code, words):
    judgement = run(tmp_path, code, "command: python server.py\nstart_timeout: 6s").judgement
    assert words in judgement.violations[0].message


def test_the_wrong_port_is_named_beside_the_right_one():
    blame = failures.blame_silence(2, 20001, [50051], 4.0, "started\nlistening on 50051")
    assert blame.message.startswith("node 2 listens on port 50051, but must listen on 20001")
    assert blame.message.endswith("Its last line was: listening on 50051")


def test_a_machine_is_full_only_while_no_processor_is_idle():
    idle_s = [0.0]
    pressure = Pressure(lambda: idle_s[0])
    pressure.sample()
    assert pressure.was_full(1.0)
    idle_s[0] = 1e6
    assert not pressure.was_full(1.0)


ELECTION = {
    "algorithm": "bully",
    "own_protocol": True,
    "settle": "3s",
    "params": {"timeout": "30s"},
}


def test_a_node_may_call_a_peer_before_it_listens_and_behind_a_shell(tmp_path):
    keys = "command: echo starting && python server.py; echo ended"
    outcome = run(tmp_path, ELECT_AFTER_ASKING + SERVE, keys, **ELECTION)
    assert outcome.judgement.verdict == "pass", outcome.judgement
    sends = [(each.node, each.type) for each in outcome.events if isinstance(each, Send)]
    assert sends == [(1, "Who"), (2, "Who reply")]


def test_nodes_share_no_file_that_they_write_beside_a_large_folder(tmp_path):
    for folder, files in {"build": 399, "data": 2, "src/conf": 500}.items():
        (tmp_path / "program" / folder).mkdir(parents=True)
        for number in range(files):
            (tmp_path / "program" / folder / str(number)).touch()
    for node in "12":
        spawn.copy_folder(tmp_path / "program", tmp_path / node)
        spawn.write_files(tmp_path / node, {"src/conf/node.json": node})
        (tmp_path / node / "data/0").write_text(node)
    for name in ("src/conf/node.json", "data/0"):
        assert [(tmp_path / node / name).read_text() for node in "12"] == ["1", "2"]
    assert (tmp_path / "1/src/conf/499").is_file()


def test_a_link_that_leaves_the_program_stays_a_link(tmp_path):
    (program := tmp_path / "program").mkdir()
    (tmp_path / "private").touch()
    (program / "own").touch()
    (program / "outside").symlink_to(tmp_path / "private")
    (program / "inside").symlink_to("own")
    spawn.copy_folder(program, tmp_path / "1")
    assert [each.name for each in (tmp_path / "1").iterdir() if each.is_symlink()] == ["outside"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_node_s_folder_is_filled_with_its_user_s_rights_alone():
    nobody = 65534
    with TemporaryDirectory() as scratch:
        program, home, private = (Path(scratch, name) for name in ("program", "home", "private"))
        for folder in (program, home, private):
            folder.mkdir()
        Path(scratch).chmod(0o755)
        os.chown(home, nobody, nobody)
        (program / "server.py").touch()
        spawn.call_as(nobody, spawn.make_folders, program, [home])
        assert (home / "work/server.py").stat().st_uid == nobody
        (home / "swapped").symlink_to(private)
        with pytest.raises(OSError, match="Permission denied"):
            spawn.call_as(nobody, spawn.write_files, home / "swapped", {"conf": ""})
        assert list(private.iterdir()) == []


BACK_ONLY_TOGETHER = """
import time
from pathlib import Path

mark, back = Path(os.environ["DATA_DIR"], "started"), Path(os.environ["BACK"])
if mark.exists():
    (back / os.environ["NODE_ID"]).touch()
    while len(list(back.iterdir())) < 2:
        time.sleep(0.05)
mark.touch()
print('REPORT Leader {"id": 2}')
"""


def test_a_fault_does_not_wait_for_another_node_to_come_back(tmp_path, tmp_path_factory):
    keys = f"command: python server.py\nenv: {{BACK: {tmp_path_factory.mktemp('back')}}}"
    faults = [{"at": "0.1s", "crash": node, "for": "0s"} for node in (1, 2)]
    scenario = ELECTION | {"settle": "1s", "faults": faults}
    outcome = run(tmp_path, BACK_ONLY_TOGETHER + SERVE, keys, **scenario)
    assert outcome.judgement.verdict == "pass", outcome.judgement
