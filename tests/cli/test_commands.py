"""The commands that need no standing cluster: their exit statuses, JSON and files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from partita.model.shipped import shipped_scenarios
from partita.model.trace import Send
from partita.report.trace_file import read_trace
from tests.known_solutions import mutant
from tests.support import BACKENDS, partita, partita_json

WRONG = mutant("ricart-agrawala/does_nothing")


def test_help_imports_no_grpc_docker_or_algorithm():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "partita", "--help"],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "partita.cli.runs" in imported
    assert not imported & {"grpc", "docker", "google.protobuf", "partita.problems", "partita.v1"}


def test_list():
    listed = {each["name"]: each["problem"] for each in partita_json("list")}
    assert (
        listed.items() >= {"lcr": "election", "bully": "election", "central-mutex": "mutex"}.items()
    )
    assert "2(N−1) per entry" in partita("list").stdout


def test_new_never_writes_over_a_students_work():
    partita("new", "LCR")
    assert Path("lcr/protos/partita/v1/election/lcr.proto").is_file()
    Path("lcr/solution.py").write_text("mine")
    assert "already there" in partita("new", "lcr", status=2).stderr
    assert Path("lcr/solution.py").read_text() == "mine"


def test_a_passing_check_saves_nothing():
    result = partita_json("check", "lcr", "--runs", 30, "--stage", "CALM")
    assert (result["verdict"], result["violations"], result["runs"]) == ("pass", [], 30)
    assert result["messages"] > 0
    assert not Path("runs").exists()


@pytest.mark.quick
def test_a_failed_check_saves_a_run_that_replays():
    result = partita_json("check", "ricart-agrawala", WRONG.save(), status=1)
    assert result["violations"][0]["property"] == "liveness"
    assert result["counterexample"].keys() == {"path", "nodes", "messages"}
    replayed = partita_json("replay", result["counterexample"]["path"], status=1)
    assert Path(replayed["trace"]).read_bytes() == Path(result["trace"]).read_bytes()


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_example_scenario_runs_and_saves_everything(backend):
    example = shipped_scenarios()["bully-failover"]
    result = partita_json("run", example, "--backend", backend, "--seed", 3, "--out", "out")
    assert (result["verdict"], result["seed"], result["runs"]) == ("pass", 3, 1)
    fired = sorted(each["fault"] for each in result["faults"])
    assert fired == ["crash 4", "crash 5", "heal", "partition 1,2 | 3,4", "restart 5"]
    sends = [event for event in read_trace(Path(result["trace"])) if isinstance(event, Send)]
    assert len(sends) == result["messages"]
    assert "seed: 3" in Path("out/scenario.yaml").read_text()
    assert json.loads(Path("out/result.json").read_text())["verdict"] == "pass"
    assert Path("out/logs/node-1.log").read_text().endswith("node 5 leads\n")

    header, *samples = map(json.loads, Path("out/metrics.jsonl").read_text().splitlines())
    assert header["scraped"] == (backend != "sim")
    last = {(s["name"], *sorted(s["labels"].values())): s["value"] for s in samples}
    elections = sum(send.node == 1 and send.type == "Election" for send in sends)
    assert last["partita_messages_sent_total", "1", "Election"] == elections
    assert last["partita_messages_received_total", "1", "Heartbeat"] > 10
    assert last["partita_call_duration_seconds_count", "1", "Elect"] == 1


def test_the_saved_scenario_makes_the_same_run():
    first = partita_json("run", "central-mutex-busy", "--seed", 9)
    again = partita_json("run", Path(first["folder"], "scenario.yaml"))
    assert Path(first["trace"]).read_bytes() == Path(again["trace"]).read_bytes()


def test_run_exits_by_what_the_scenario_expects():
    assert partita_json("run", "bully-partition")["verdict"] == "fail"
    Path("s.yaml").write_text("algorithm: bully\nexpect: {violates: agreement}")
    assert "expects to violate agreement" in partita("run", "s.yaml", status=1).stdout
    partita("run", "ricart-agrawala-partition", "--impl", WRONG.save(), status=1)
    Path("s.yaml").write_text("algorithm: lcr\nfaults: [{after: {node: 1, writes: x}, crash: 1}]")
    assert partita_json("run", "s.yaml", status=3)["verdict"] == "inconclusive"


def test_out_loses_nothing():
    partita("run", "lcr-worst-case", "--out", "out")
    partita("run", "bully-crash", "--out", "out")
    assert "lcr" in Path("out/earlier/1/scenario.yaml").read_text()
    Path("scenario.yaml").write_text("algorithm: lcr # mine")
    assert "in the way" in partita("run", "scenario.yaml", "--out", ".", status=2).stderr
    assert "mine" in Path("scenario.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "ricart"], "Did you mean"),
        (["check", "lcr", "nowhere"], "nowhere does not exist"),
        (["check", "lcr", "--stage", "crashes"], "unknown stage"),
        (["check", "lcr", "--stage", ""], "unknown stage"),
        (["check", "lcr", "--exhaustive", "--backend", "process"], "runs in the simulator"),
        (["run", "x" * 500], "no file or ready scenario"),
        (["run", "missing.yaml"], "cannot read missing.yaml"),
        (["run", "bully-crsh"], "Did you mean bully-crash?"),
        (["replay", __file__], "is not a counterexample"),
        (["up", "bully", "--backend", "sim"], "cannot stay up"),
        (["up", "bully", "--nodes", "500"], "at most 100"),
        (["up", "bully", "--name", "../x"], "--name takes"),
        (["status"], "no cluster is up"),
    ],
)
def test_bad_usage_is_one_sentence_and_status_2(cluster_name, arguments, message):
    done = partita(*arguments, "--json", status=2)
    assert message in json.loads(done.stdout)["error"]
    assert done.stderr.count("\n") == 1


def test_without_docker_one_sentence_says_what_to_do(cluster_name, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    for arguments in (["up", "bully"], ["check", "lcr", "--backend", "compose"]):
        said = partita(*arguments, status=3).text
        assert (
            said
            == "partita: Docker is not running: install or start it, or use --backend process.\n"
        )
    works = {name: each["works"] for name, each in partita_json("doctor")["backends"].items()}
    assert works == {"sim": True, "process": True, "compose": False}
    assert partita("down").stdout == "No cluster was up.\n"


def test_a_nodes_text_cannot_steer_the_terminal():
    source = "from partita import Node\nclass A(Node):\n  def elect(self, r):\n"
    Path("a.py").write_text(
        source + "    print('\\x1b[2J[bold]x')\n    raise ValueError('\\x1b[H')"
    )
    said = partita("check", "lcr", "a.py", status=1).stdout
    assert "\x1b" not in said
    assert "\\x1b[2J[bold]x" in said
