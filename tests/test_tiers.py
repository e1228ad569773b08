"""How `make quick` chooses its tests, and how `make soak` goes on where it stopped."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.tiers import QUICK_TESTS_PER_FILE

SUITE = """
from pathlib import Path

import pytest

def note(name):
    with Path("ran").open("a") as file:
        file.write(f"{name} ")
    assert not Path(f"{name}.fails").exists()
"""
SOAK = """
@pytest.mark.parametrize("name", ["raft", "one-phase-commit", "lcr", "anything", "raft-partitions"])
def test_it(name):
    note(name)
"""


def write_suite(tests):
    Path("tests").mkdir(exist_ok=True)
    Path("tests/test_suite.py").write_text(SUITE + tests, encoding="utf-8")
    Path("pytest.ini").write_text("[pytest]\nmarkers =\n  quick\n  docker\n", encoding="utf-8")


def run(*options, status=0):
    """Returns what the tests noted, in their order."""
    Path("ran").write_text("", encoding="utf-8")
    command = [sys.executable, "-P", "-m", "pytest", "-p", "tests.tiers", *options]
    env = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return Path("ran").read_text(encoding="utf-8").split()


def test_quick_takes_a_few_tests_of_a_file_and_every_algorithm_of_a_marked_one():
    plain = "@pytest.mark.parametrize('case', 'ab')\ndef test_{0}(case): note(f'{0}{{case}}')\n"
    in_docker = "@pytest.mark.docker\ndef test_container(): note('container')\n"
    write_suite(in_docker + "".join(map(plain.format, range(9))) + "@pytest.mark.quick" + SOAK)
    firsts = [f"{number}a" for number in range(QUICK_TESTS_PER_FILE)]
    assert run("--quick") == [*firsts, "raft", "one-phase-commit", "lcr", "anything"]


def test_quick_lets_only_a_marked_test_start_a_process():
    starts = "def test_{0}(): __import__('subprocess').run(['true']); note('{0}')\n"
    write_suite(starts.format("plain") + "@pytest.mark.quick\n" + starts.format("marked"))
    assert run("--quick") == ["marked"]


def test_an_unknown_algorithm_is_refused():
    write_suite(SOAK)
    assert run("--algorithm", "rat", status=pytest.ExitCode.USAGE_ERROR) == []


def test_a_soak_goes_on_where_it_stopped_until_the_code_changes():
    write_suite(SOAK)
    assert run("--resume", "--algorithm", "two-phase-commit") == ["one-phase-commit"]
    Path("raft.fails").touch()
    assert run("--resume", "-x", status=1) == ["anything", "lcr", "raft"]
    Path("raft.fails").unlink()
    assert run("--resume", "-p", "xdist.plugin", "-n", "1") == ["raft", "raft-partitions"]
    assert run("--resume") == []

    write_suite(f"{SOAK}# changed\n")
    assert len(run("--resume")) == 5
