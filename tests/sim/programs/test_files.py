"""A simulated program's files across crashes and runs."""

import os

import pytest

from partita.model.trace import Write
from partita.node import files
from tests.sim.programs.running import load, preempted, program, simulate, trial_of, worker

SAVING = """
import shutil
from pathlib import Path
state, draft = Path(DATA, "state"), Path(DATA, "draft")
if state.exists():
    print(repr(state.read_text()))
else:
    state.write_text("old")
    time.sleep(0.1)
    {}
"""


def found_after_each_crash(saving, file):
    """What the restarted node reads, for a crash after each operation on that file in turn."""
    solution = program(SAVING.format(saving))
    writes = [each for each in simulate(solution).of_kind(Write) if each.node == 1]
    counted = [each for each in writes if each.keys == (file,)]
    found = []
    for count in [n for n, each in enumerate(counted, 1) if each.time > 0.1]:
        crash = {"after": {"node": 1, "writes": file, "count": count}, "crash": 1}
        found += simulate(solution, faults=[crash, {"at": 0.5, "restart": 1}]).log()
    return found


@pytest.mark.parametrize(
    ("saving", "file", "found"),
    [
        ("state.write_text('new')", "state", ["", "new"]),
        ("draft.write_text('new'); os.replace(draft, state)", "draft", ["old", "old"]),
        ("draft.write_text('new'); os.replace(draft, state)", "state", ["new"]),
        ("draft.write_text('new'); shutil.copyfile(draft, state)", "state", ["", "new"]),
        ("f = open(state, 'a'); print(1, file=f, end='', flush=True); f.write('2'); f.close()",
         "state", ["old", "old1", "old12"]),
        ("f = open(state, 'r+'); f.truncate(); f.write('new'); f.close()",
         "state", ["old", "", "new"]),
        ("d = os.open(state, os.O_WRONLY); os.ftruncate(d, 1); os.write(d, b'n'); os.close(d)",
         "state", ["old", "o", "n"]),
    ],
)  # fmt: skip
def test_a_crash_may_follow_each_operation(saving, file, found):
    assert found_after_each_crash(saving, file) == list(map(repr, found))


def test_a_crash_loses_the_buffer_and_runs_no_cleanup():
    solution = program("""
        import atexit
        if os.path.exists("journal"):
            print(open("journal").read(), os.listdir(DATA))
        else:
            atexit.register(os.mkdir, DATA + "/at-exit")
            try:
                with open("journal", "w") as file:
                    print("flushed", end="", file=file, flush=True)
                    file.write(" and buffered")
                    time.sleep(100)
            finally:
                os.mkdir(DATA + "/finally")
    """)
    run = simulate(solution, faults=[{"at": 0.2, "crash": 1}, {"at": 0.5, "restart": 1}])
    assert run.log() == ["flushed []"]


def test_another_thread_may_find_a_file_empty_while_it_is_rewritten():
    solution = program("""
        import threading
        from pathlib import Path
        state = Path(DATA, "state")
        state.write_text("old")
        threading.Thread(target=state.write_text, args=["new"]).start()
        print(repr(state.read_text()))
    """)
    found = {line for seed in range(30) for line in simulate(solution, preempted(seed)).log()}
    assert found == {"'old'", "''", "'new'"}


def test_each_node_of_each_run_begins_with_the_programs_own_files():
    solution = program(
        """
        print(open("notes/a.txt").read(), open("conf").read(), os.path.exists("notes/new"))
        open("notes/new", "w").close()
        print("changed", file=open("notes/a.txt", "w"))
        print(os.listdir("notes"), os.listdir(DATA), os.listdir("/tmp"))
        for name in (DATA + "/a", "/tmp/a"):
            open(name, "w").close()
        """,
        {"notes/a.txt": "original"},
        "command: python main.py\nfiles: {conf: 'node {id}'}",
    )
    for run in (simulate(solution), simulate(solution)):
        for node in (1, 2):
            assert run.log(node) == [f"original node {node} False", "['a.txt', 'new'] [] []"]


def test_only_changes_that_may_matter_after_a_crash_are_recorded():
    solution = program("""
        import logging
        logging.basicConfig(filename="node.log")
        logging.error("a line")
        print("a line", file=open("dump.txt", "a"))
        if not os.path.exists("journal"):
            print("a record", file=open("journal", "a"))
    """)
    assert {each.keys for each in simulate(solution).of_kind(Write)} == {("journal",)}


def test_a_finalizer_reaches_no_real_file(tmp_path):
    solution = program(f"""
        class Farewell:
            def __del__(self, open=open):
                open({str(tmp_path / "farewell")!r}, "w").close()
        cycle = Farewell()
        cycle.self = cycle
    """)
    assert not simulate(solution).ending
    list(worker().stream(_run_and_count, solution, trial_of(), 1))
    assert not list(tmp_path.iterdir())


LEAKY = """
import logging, tempfile
logging.basicConfig(filename=DATA + "/log")
kept = open("main.py"), open("new", "w"), os.open(DATA + "/bare", os.O_CREAT), tempfile.mkstemp()
wrapped = os.fdopen(os.open("main.py", os.O_RDONLY)), tempfile.NamedTemporaryFile()
folder = tempfile.TemporaryDirectory()
"""


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts descriptors")  # noqa: PTH112
@pytest.mark.parametrize("runs", [5, pytest.param(10_000, marks=pytest.mark.soak)])
def test_runs_leave_no_descriptor_file_or_object_behind(runs):
    crashing = trial_of(faults=[{"at": 0.2, "crash": 1}, {"at": 0.5, "restart": 1}])
    (before,) = worker().stream(_run_and_count, program(LEAKY), crashing, 2)
    (after,) = worker().stream(_run_and_count, program(LEAKY), crashing, runs)
    assert after[:2] == (before[0], ["unchanged"])
    assert after[2] < before[2] + 500


def _run_and_count(runner, solution, trial, runs):
    import gc

    load(runner, solution)
    for _ in range(runs):
        assert runner.simulate(trial).judgement.verdict != "inconclusive"
    gc.collect()
    scratch = os.environ[files.SCRATCH_VARIABLE]
    left = os.listdir(scratch) if os.path.exists(scratch) else []  # noqa: PTH110, PTH208
    yield len(os.listdir("/dev/fd")), left, len(gc.get_objects())  # noqa: PTH208
