"""Every command gives a solution the same verdict, whatever its author's habits."""

from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from partita.engine.source import read_solution
from partita.grading.isolation import sandbox
from partita.grading.pack import pack
from partita.model.trace import Log
from partita.runner.cluster import ClusterRunner
from tests.grading.classroom import assignment, grades, write
from tests.habits import ALL_AT_ONCE, EVERYDAY, HABITS, STREAMS, Habit
from tests.simulator import simulate
from tests.support import BACKENDS, of_kind, partita, trial

RUN = trial(algorithm="lcr", nodes=3)


def saved(habit, folder="lab"):
    return read_solution(write(folder, habit.files))


def assert_verdict(outcome, habit):
    judgement = outcome.judgement
    assert judgement.verdict == ("fail" if habit.fails else "pass"), judgement
    for violation in judgement.violations:
        assert violation.message.startswith("solution.py:") and habit.fails in violation.message


@pytest.fixture(scope="module")
def processes():
    with ClusterRunner("process", [1, 2, 3], lambda text: None) as runner:
        yield runner


@pytest.mark.parametrize("name", HABITS)
def test_in_the_simulator(name):
    habit = HABITS[name]
    solution = saved(habit)
    assert set(solution.files) == {"solution.py", *habit.needs}
    for _ in range(2):  # One process makes many runs.
        assert_verdict(simulate(RUN, solution), habit)


@pytest.mark.parametrize("name", [name for name, habit in HABITS.items() if not habit.fails])
def test_in_processes(name, processes):
    assert_verdict(processes.run_in_lockstep(RUN, saved(HABITS[name])), HABITS[name])


@pytest.mark.parametrize("name", STREAMS)
def test_each_nodes_line_reaches_the_trace_once(name):
    logs = of_kind(simulate(RUN, saved(STREAMS[name])), Log)
    assert sorted((log.node, log.text[-1]) for log in logs) == [(1, "✓"), (2, "✓"), (3, "✓")]


def test_a_failure_says_which_of_two_possible_classes_ran():
    folder = write("lab", Habit(end="class Quick(Lcr):\n def stand(self): pass").files)
    said = partita("check", "lcr", folder, "--runs", 3, "--jobs", 1, status=1).stdout
    assert "this node is a Quick" in said


def test_the_user_gets_a_copy_of_a_log_and_keeps_a_file_that_a_node_could_not_see():
    lines = """
    here = pathlib.Path(__file__).parent
    with open(here / "debug.log", "a") as log:
        print(self.id, file=log)
    if not (here / ".env").exists():
        (here / ".env").write_text("new")
    """
    simulate(RUN, saved(Habit("import pathlib", lines)))
    assert sorted(Path("lab/debug.log").read_text().split()) == ["1", "2", "3"]
    assert Path("lab/.env").read_text() == "KEY=1"


def test_what_a_node_wrote_does_not_reach_the_next_check():
    lines = """
    state = pathlib.Path(__file__).with_name("state.txt")
    state.write_text("1")
    assert state.read_text() and "state.txt" in os.listdir(None)
    """
    before = saved(Habit("import os, pathlib", lines))
    assert simulate(RUN, before).judgement.verdict == "pass"
    assert read_solution(Path("lab")) == before


def test_the_copy_of_a_rotated_log_keeps_every_line():
    lines = """
    for _ in range(2):
        with open("/lab/all.log", "a") as log:
            print(self.id, file=log)
        os.replace("all.log", "all.log.1")
    """
    simulate(RUN, saved(Habit("import os", lines)))
    assert sorted(Path("lab/all.log").read_text().split()) == list("112233")


def test_a_file_that_this_python_cannot_parse_keeps_its_helpers_and_data():
    habit = HABITS["helpers on sys.path"]
    newer = Habit(
        habit.top, habit.handler, "open('n.txt')\nnew syntax", habit.needs | {"n.txt": ""}
    )
    assert set(saved(newer).files) == {"solution.py", *newer.needs}


def packed(habit, folder="lab"):
    complaints = []
    data, _ = pack(assignment(), write(folder, habit.files), complaints.append, print)
    assert bool(complaints) != habit.packs and all(habit.fails in each for each in complaints)
    assert set(ZipFile(BytesIO(data)).namelist()) == {"solution.py", *habit.needs}
    return data


def test_pack_refuses_a_library_that_only_a_handler_imports():
    packed(HABITS["a library in a handler"])


LATE_IMPORT = HABITS["a library in a handler"]


@pytest.mark.soak
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("habit", [ALL_AT_ONCE, LATE_IMPORT])
def test_check(habit, backend):
    options = "--backend", backend, "--runs", 6, "--jobs", 1
    said = partita(
        "check", "lcr", write("lab", habit.files), *options, status=int(bool(habit.fails))
    )
    assert habit.fails in " ".join(said.stdout.split())


@pytest.mark.soak
@pytest.mark.docker
def test_in_the_sandbox():
    isolation, solution = sandbox(assignment(), print), saved(ALL_AT_ONCE)
    with (
        isolation.simulator("lcr", solution) as simulator,
        isolation.cluster(solution, 3, print) as runner,
    ):
        assert_verdict(simulator.simulate(RUN), ALL_AT_ONCE)
        assert_verdict(runner.run_in_lockstep(RUN, solution), ALL_AT_ONCE)


@pytest.mark.soak
@pytest.mark.parametrize("habit", [EVERYDAY, LATE_IMPORT])
def test_the_preview(habit):
    assignment()
    partita("check", "lab.yaml", write("lab", habit.files), status=int(bool(habit.fails)))


@pytest.mark.soak
@pytest.mark.parametrize("options", [["--trust"], pytest.param([], marks=pytest.mark.docker)])
def test_packed_and_graded(options):
    expected = {}
    for number, habit in enumerate([EVERYDAY, *(h for h in HABITS.values() if h.fails)]):
        write("class", {f"s{number}/submission.zip": packed(habit, f"{number}/lab")})
        expected[f"s{number}"] = "0" if habit.fails else "10"
    partita("grade", "lab.yaml", "class", "--out", "out", "--jobs", 1, *options)
    assert {name: row["score"] for name, row in grades().items()} == expected
