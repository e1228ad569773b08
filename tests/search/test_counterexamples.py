"""Shrinking, explaining and replaying, as a student meets them."""

import json
import os
from pathlib import Path

import pytest

from partita.model.trace import Deliver, End, Report, Send
from partita.problems import find
from partita.report.trace_file import read_trace
from partita.search.replay import departure_from
from tests.known_solutions import mutant
from tests.support import REAL_BACKENDS, no_tie_break, partita, partita_json


def found(algorithm, path, *options):
    return partita_json("check", algorithm, path, *options, status=1)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("both_wait", [False, True])
def test_a_tie_break_mistake_shrinks_to_two_nodes(seed, both_wait):
    path = mutant("ricart-agrawala/no_tie_break").save() if both_wait else no_tie_break()
    smallest = found("ricart-agrawala", path, "--seed", seed)["counterexample"]
    assert (smallest["nodes"], smallest["messages"]) == (2, 2 if both_wait else 4)


def test_shrinking_drops_the_faults_that_do_not_matter():
    result = found("bully", mutant("bully/no_election_at_boot").save(), "--stage", "restarts")
    assert result["counterexample"]["nodes"] == 2
    assert len(result["faults"]) <= 2


def test_a_counterexample_ends_at_its_violation_and_a_mended_replay_goes_on():
    partita("check", "ricart-agrawala", no_tie_break(), "--out", "out", status=1)
    stored = json.loads(Path("out/counterexample.json").read_bytes())
    *_, last, end = stored["events"]
    assert (last["event"], last["rpc"], end["settled"]) == ("return", "Acquire", False)
    assert "stop_s" not in stored["dice"]
    again = partita_json("replay", "out", status=1)
    assert again["reproduced"] and again["departure"] is None
    mended = partita_json("replay", "out", "--impl", find("ricart-agrawala").reference)
    assert mended["properties"]["liveness"] == "kept"


def test_a_failure_reads_as_its_transcript():
    """After a change on purpose: PARTITA_REWRITE=1 pytest -k transcript"""
    path = no_tie_break('        print("asked by", sender)\n')
    env = {**os.environ, "COLUMNS": "110"}
    said = partita("check", "ricart-agrawala", path, "--out", "out", status=1, env=env).stdout
    transcript = Path(__file__).with_name("tie_break.txt")
    if os.environ.get("PARTITA_REWRITE"):
        transcript.write_text(said, encoding="utf-8")
    assert said == transcript.read_text(encoding="utf-8")
    for part in ("nodes 1 and 2 held the lock", "“asked by 2”", "mine=(1, 1)", "holds the lock  ✗"):
        assert part in said


def test_a_liveness_failure_says_who_waits_where_and_what_it_last_heard():
    path = mutant("ricart-agrawala/no_tie_break").save()
    lines = path.read_text(encoding="utf-8").splitlines()
    line = lines.index("            await self.allowed.wait()") + 1
    message = found("ricart-agrawala", path)["violations"][0]["message"]
    assert f"Node 1 waits at {path.name}:{line} and last heard Request from node 2" in message


ADDRESSES = """\
        class Box: pass
        boxes = {Box(): n for n in range(9)}
        self.order = [boxes[box] for box in set(boxes)], list({"a", "b", "c"})
        print(self.order, object(), self.random.random())
"""


def test_the_trace_is_the_same_in_any_process_with_any_hash_seed_and_jobs():
    path, traces = no_tie_break(ADDRESSES), set()
    for jobs in (1, 3):
        env = {**os.environ, "PYTHONHASHSEED": str(jobs)}
        result = partita_json("check", "ricart-agrawala", path, "--jobs", jobs, status=1, env=env)
        again = partita_json("replay", result["counterexample"]["path"], status=1)
        assert (again["reproduced"], again["departure"]) == (True, None)
        traces |= {Path(each["trace"]).read_bytes() for each in (result, again)}
    assert len(traces) == 1


def test_replay_needs_only_its_file_and_says_where_a_changed_solution_departs():
    path = no_tie_break()
    saved = found("ricart-agrawala", path)["counterexample"]["path"]
    path.unlink()
    assert partita_json("replay", saved, status=1)["reproduced"]
    fixed = partita_json("replay", saved, "--impl", find("ricart-agrawala").reference)
    assert fixed["verdict"] == "pass"
    assert fixed["departure"].endswith("where before node 1 sends Reply to node 2")


@pytest.mark.parametrize(
    ("settled", "times", "departs"),
    [
        (True, (1, 6), False),
        (True, (6,), False),
        (True, (1, 4), True),
        (False, (1, 6), True),
    ],
)
def test_steps_after_a_settled_end_are_no_departure(settled, times, departs):
    stored = [Report(1, 1, "Leader", b""), End(5, settled)]
    replayed = [Report(time, 1, "Leader", b"") for time in times]
    assert bool(departure_from(stored, replayed)) == departs


def test_breakpoint_stops_under_replay_and_nowhere_else():
    path = no_tie_break("        breakpoint()\n")
    result = found("ricart-agrawala", path)
    typed = "p self.id * 100 + sender\nlist\ncontinue\np self.id * 100 + sender\n"
    done = partita("replay", result["counterexample"]["path"], "--json", status=1, input=typed)
    assert all(part in done.stderr for part in ("(node 1 at ", "102", "201", "def on_request"))
    assert Path(json.loads(done.stdout)["trace"]).read_bytes() == Path(result["trace"]).read_bytes()


def deliveries(result):
    events = read_trace(Path(result["trace"]))
    sends = {event.message: event for event in events if isinstance(event, Send)}
    arrived = [sends[event.message] for event in events if isinstance(event, Deliver)]
    return [(send.node, send.to, send.type, send.data) for send in arrived]


@pytest.mark.parametrize("backend", REAL_BACKENDS)
@pytest.mark.parametrize(
    "name",
    [
        "lamport-mutex/any_message_acks",
        pytest.param("central-mutex/drops_holders_request", marks=pytest.mark.soak),
    ],
)
def test_a_rare_order_is_forced_on_real_nodes(backend, name):
    result = found(mutant(name).algorithm, mutant(name).save())
    real = partita_json("replay", result["counterexample"]["path"], "--backend", backend, status=1)
    assert (real["reproduced"], real["departure"]) == (True, None)
    assert deliveries(real)[:3] == deliveries(result)[:3]


@pytest.mark.soak
def test_a_real_replay_says_when_a_timer_prevents_it():
    result = found(
        "ricart-agrawala", mutant("ricart-agrawala/gives_up").save(), "--stage", "stalled"
    )
    real = partita_json("replay", result["counterexample"]["path"], "--backend", "process")
    assert not real["reproduced"]
    assert "it may need a wait of" in real["departure"]


@pytest.mark.docker
def test_a_counterexample_of_the_first_format_still_opens():
    result = partita_json(
        "replay", Path(__file__).with_name("format_1") / "counterexample.json", status=1
    )
    assert (result["reproduced"], result["departure"]) == (True, None)
    stored = read_trace(Path(__file__).with_name("format_1") / "trace.jsonl")
    assert [type(event) for event in stored] == [type(e) for e in read_trace(Path(result["trace"]))]


@pytest.mark.soak
def test_the_gravest_property_is_shown_and_the_others_are_named():
    for seed in range(3):
        result = found(
            "ricart-agrawala", mutant("ricart-agrawala/no_clock_update").save(), "--seed", seed
        )
        assert [each["property"] for each in result["violations"]] == [
            "mutual-exclusion",
            "ordering",
        ]


@pytest.mark.soak
def test_a_message_that_circles_for_ever_is_drawn_once():
    said = partita("check", "lcr", mutant("lcr/elected_circles").save(), status=1).stdout
    assert "more Elected" in said
    assert said.count("reports Leader") <= 4
