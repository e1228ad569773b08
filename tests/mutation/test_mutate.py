"""`partita mutate`, as an instructor runs it."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from partita.engine.source import grpc_reference
from partita.model.verdict import NOTHING_JUDGED
from partita.mutation import summary
from partita.mutation.checking import Result
from partita.mutation.mutants import mutants_of
from partita.problems import find
from tests.support import partita, partita_json, solution

LCR = find("lcr").reference.read_text(encoding="utf-8")


def test_a_hole_in_a_labs_properties_shows_as_a_survivor():
    partita("new", "--lab", "scores")
    command = ["mutate", "./scores", "--operator", "disk-dropped", "--runs", 30, "--jobs", 1]
    (mutant,) = partita_json(*command)["mutants"]
    assert (mutant["status"], mutant["property"]) == ("caught", "no-lost-score")

    lab = Path("scores/lab.py")
    lab.write_text(lab.read_text("utf-8").replace("=(no_lost_score, ", "=("), "utf-8")
    printed = partita(*command, "--out", "survivors", status=1).stdout
    assert printed.startswith("A survivor is ")
    assert f"reference.py:{mutant['line']}  disk-dropped  survived" in printed
    assert '-            self.disk["highest"] = message.points' in printed
    (saved,) = Path("survivors").glob("*/reference.py")
    assert f"Saved as {saved}" in printed
    assert "self.disk[" not in saved.read_text("utf-8")
    partita("check", "./scores", saved, "--runs", 30, "--jobs", 1)


def test_crashes_and_endless_loops_are_counted_apart_and_the_next_mutant_is_checked():
    head = "LOADS = {0: ''}[False]\n\n\nclass Lcr"
    spin = "    def stand(self) -> None:\n        while False:\n            pass\n"
    source = LCR.replace("class Lcr", head).replace("    def stand(self) -> None:\n", spin)
    Path("solution.py").write_text(source, "utf-8")
    options = ["--operator", "boolean", "--runs", 30, "--jobs", 1]
    result = partita_json("mutate", "lcr", "solution.py", *options, status=1)
    mutants, total = result["mutants"], result["total"]
    crashed = [each["property"] for each in mutants if each["status"] == "crashed"]
    assert crashed == ["load-error", "endless-loop"]
    assert total["caught"] and total["rate"] == total["caught"] / (len(mutants) - 2)


def test_an_ordinary_program_has_mutants_too():
    program = grpc_reference(find("ricart-agrawala"))
    options = ["--operator", "comparison", "--operator", "guard-removed", "--runs", 40, "--jobs", 1]
    result = partita_json("mutate", "ricart-agrawala", program, *options)
    assert {(each["file"], each["status"]) for each in result["mutants"]} == {
        ("server.py", "caught")
    }


def test_an_inconclusive_mutant_is_not_caught():
    first, second, *_ = mutants_of(solution(LCR))
    results = {first: Result("caught", 1), second: Result("inconclusive", 9, reason=NOTHING_JUDGED)}
    data = summary.data(results, {})
    assert (data["verdict"], data["total"]["rate"]) == ("inconclusive", 0.5)
    assert summary.data({first: Result("crashed", 1)}, {})["verdict"] == "inconclusive"


def test_a_solution_that_fails_is_refused():
    Path("wrong.py").write_text(LCR.replace("message.id > self.id", "False"), "utf-8")
    done = partita("mutate", "lcr", "wrong.py", "--jobs", 1, status=2)
    assert "the solution itself fails" in done.stderr and not done.stdout


def test_a_folder_with_other_files_is_refused_before_any_run():
    Path("notes.txt").touch()
    assert "is not empty" in partita("mutate", "lcr", "--out", ".", status=2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_leaves_nothing_behind():
    options = ["--runs", "100", "--jobs", "1", "--out", "survivors"]
    command = [sys.executable, "-m", "partita", "mutate", "ricart-agrawala", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "checked" in line)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert workers and not any(each.is_running() for each in workers)
    assert not list(Path().iterdir())
