"""A real Dask scheduler with two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from partita.model.errors import MachineError
from partita.runner import dask_worker
from partita.runner.dask_pool import DaskScheduler
from tests.grading.classroom import LCR, WRONG, grades, scores, when_elected, write
from tests.support import ROOT, eventually, no_tie_break, partita, partita_json

RA = "ricart-agrawala"
SWEEP = ("sweep", "mutex-cost", "--vary", "nodes=2,3,4", "--seeds", 2)


class Dask:
    """Its processes work in a folder that the commands know nothing of."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.start("scheduler", "--port", 0, "--scheduler-file", file)
        eventually(lambda: file.exists() and file.read_text().strip().endswith("}"), True)
        self.address = json.loads(file.read_text())["address"]
        self.option = "--scheduler", self.address
        self.workers = [self.worker(), self.worker()]
        with closing(DaskScheduler(self.address, print)) as scheduler:
            eventually(scheduler.threads, 2)

    def worker(self):
        return self.start("worker", self.address, "--nthreads", 1, "--no-nanny")

    def start(self, *words):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *map(str, words), *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self.stack.enter_context(psutil.Popen(command, cwd=self.folder, **quiet))
        self.stack.callback(kill, process)
        return process

    def helpers(self):
        return [child for worker in self.workers for child in worker.children()]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("dask"), stack)


@pytest.mark.parametrize("options", [("--runs", 300), ("--exhaustive", "--nodes", 2)])
def test_a_check_has_the_same_result(dask, options):
    assert partita_json("check", RA, *options, *dask.option) == partita_json("check", RA, *options)
    eventually(dask.helpers, [])


def test_a_failure_is_the_same(dask):
    check = "check", RA, no_tie_break(), "--out"
    here, there = (
        partita_json(*check, "a", status=1),
        partita_json(*check, "b", *dask.option, status=1),
    )
    assert (there["violations"], there["runs"]) == (here["violations"], here["runs"])
    assert Path("b/counterexample.json").read_bytes() == Path("a/counterexample.json").read_bytes()


def test_a_sweep_loses_and_repeats_nothing_when_a_worker_is_killed(dask):
    """The solution's first load on the first worker kills that worker, as `kill -9` would."""
    pid = dask.workers[0].pid
    source = no_tie_break().read_text(encoding="utf-8")
    Path("fatal.py").write_text(
        f"import os\nif os.getppid() == {pid}:\n    os.kill({pid}, 9)\n{source}"
    )
    sweep = *SWEEP, "--impl", "fatal.py", "--out"
    there = partita_json(*sweep, "there", *dask.option, status=1)
    (dead,) = (worker for worker in dask.workers if worker.poll() is not None)
    dask.workers[dask.workers.index(dead)] = dask.worker()
    assert (there["runs"], there["made"]) == (6, 6)
    assert len(Path("there/.partita-sweep/results.jsonl").read_text().splitlines()) == 6
    partita(*sweep, "here", status=1)
    assert Path("there/results.csv").read_bytes() == Path("here/results.csv").read_bytes()


def test_a_sweep_on_real_processes(dask):
    sweep = "sweep", "lcr-worst-case", "--seeds", 1, "--backend", "process", "--out", "out"
    assert partita_json(*sweep, *dask.option)["verdict"] == "pass"
    eventually(dask.helpers, [])


@pytest.mark.docker
def test_grading_keeps_student_code_in_the_workers_sandbox(dask):
    peeks = when_elected(f"import os; assert not os.path.exists({str(Path.cwd())!r})")
    sent = {"wrong": WRONG, "peeks": peeks}
    write(".", {"lab.yaml": LCR, **{f"class/{n}/solution.py": text for n, text in sent.items()}})
    without_docker = {**os.environ, "DOCKER_HOST": f"unix://{Path.cwd()}/none"}
    partita("grade", "lab.yaml", "class", "--out", "out", *dask.option, env=without_docker)
    assert scores() == {n: ("0" if n == "wrong" else "10", "graded") for n in sent}


@pytest.mark.soak
@pytest.mark.docker
def test_a_program_s_adapter_and_provided_files_travel_to_the_workers(dask):
    example = ROOT / "examples/existing-assignment"
    files = {name: (example / name).read_bytes() for name in ("adapter.py", "kv.proto")}
    text = (example / "lab3.yaml").read_text(encoding="utf-8").replace("reference: solution", "")
    wrong = (example / "submissions/bergbo_1002_50003_replica.py").read_bytes()
    write(".", {"lab.yaml": text, "class/bo/replica.py": wrong, **files})
    partita("grade", "lab.yaml", "class", "--out", "out", *dask.option)
    assert grades()["bo"]["note"] == "linearizability"


def test_a_worker_with_other_code_refuses():
    with pytest.raises(MachineError, match=r"for partita, the worker on .* this command has old"):
        dask_worker.run_job(dask_worker.code_versions() | {"partita": "old"}, "pool", b"")


@pytest.mark.parametrize("address", ["", "ftp://127.0.0.1:1", "127.0.0.1:x"])
def test_what_is_no_address(address):
    assert "--scheduler" in partita("check", RA, "--scheduler", address, status=2).stderr


def test_no_scheduler_answers(monkeypatch):
    monkeypatch.setattr("partita.runner.dask_pool._CONNECT_S", 0.2)
    with socket.socket() as deaf, pytest.raises(MachineError, match="no Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        DaskScheduler(f"127.0.0.1:{deaf.getsockname()[1]}", print)
