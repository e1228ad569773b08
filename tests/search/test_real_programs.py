"""Checks of ordinary programs on real processes and in containers."""

from pathlib import Path

import pytest

from tests.programs.cases import RIGHT, RIGHT_IN_GO, WRONG, WRONG_IN_GO
from tests.support import COMPOSE, partita, partita_json

RACES = {"no-second-timer", "asks-only-the-highest", "go-votes-for-a-stale-log"}
"""One check may miss these, since they need two nodes to act in a certain order."""


def arguments(name, backend):
    case = (RIGHT | WRONG | RIGHT_IN_GO | WRONG_IN_GO)[name]
    return "check", *case.check_arguments(Path(name)), "--backend", backend


def test_a_failure_on_processes_is_told_before_it_is_shrunk():
    until_found = "--stage=calm", "--runs=100"
    done = partita(*arguments("local-read", "process"), *until_found, "--out=out", status=1)
    assert "Found linearizability: " in done.stderr
    assert "✗ linearizability" in done.stdout
    assert Path("out/counterexample.json").exists()


@pytest.mark.soak
@pytest.mark.parametrize("backend", ["process", COMPOSE])
@pytest.mark.parametrize("name", RIGHT)
def test_a_right_program_passes(name, backend):
    assert partita_json(*arguments(name, backend))["verdict"] == "pass"


@pytest.mark.soak
@pytest.mark.parametrize(
    ("name", "backend"),
    [(name, "process") for name in WRONG]
    + [pytest.param(name, "compose", marks=pytest.mark.docker) for name in WRONG_IN_GO],
)
def test_a_wrong_program_fails(name, backend):
    more = ["--runs=150"] if name in RACES else []
    (violation, *_) = partita_json(*arguments(name, backend), *more, status=1)["violations"]
    assert violation["property"] != "load-error"
