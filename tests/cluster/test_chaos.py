"""`partita chaos` against a real cluster."""

import signal

import pytest

from tests.support import eventually, partita, partita_json

pytestmark = pytest.mark.usefixtures("cluster_name")


def condition():
    status = partita_json("status")
    return [node["state"] for node in status["nodes"]], status["faults"]


def test_chaos_repeats_itself_and_undoes_only_what_it_did(start):
    partita("up", "bully", "--nodes", 3, "--backend", "process")
    partita("crash", 1)
    before = condition()
    options = "--seed", 3, "--duration", "80ms", "--every", "10ms", "--faults", "crash,pause,cut"
    first, again = (partita_json("chaos", *options) for _ in range(2))
    assert first == again
    assert len(first["faults"]) == 8
    assert {each["kind"] for each in first["faults"]} >= {"crash", "pause", "cut"}
    assert condition() == before

    harness = start("chaos", "--faults", "pause", "--every", "1h", "--duration", "1h")
    assert "Seed 0" in harness.stdout.readline()
    assert "pause" in harness.stdout.readline()
    assert "paused" in condition()[0]
    harness.signal_group(signal.SIGINT)
    assert "resume" in harness.stdout.read()
    assert (harness.wait(), condition()) == (0, before)


def test_bad_options_are_refused():
    assert "at least 10ms" in partita("chaos", "--every", "0s", status=2).stderr
    assert "no cluster is up" in partita("chaos", status=2).stderr


def test_after_kill_9_its_faults_go_and_those_set_by_hand_stay(start):
    partita("up", "bully", "--nodes", 4, "--backend", "process")
    partita("clock", 1, "--offset", "2s")
    kinds = "crash,pause,clock,cut"
    harness = start("chaos", "--faults", kinds, "--every", "10ms", "--duration", "1h")
    for _ in range(12):
        harness.stdout.readline()
    partita("loss", "1%")
    harness.signal_group(signal.SIGKILL)
    eventually(lambda: harness.processes("chaos_reaper"), [])
    assert condition() == (["running"] * 4, ["loss 0.01", "clock 1 offset +2s drift 0"])
