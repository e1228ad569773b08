"""Which programs start in the simulator, and what happens to one that it cannot hold."""

import shutil
from pathlib import Path

import pytest

from partita.engine.backend import Backends
from partita.engine.python_programs import only_prepares_grpc
from partita.engine.scenario_file import parse_scenario
from partita.model.errors import InputError
from partita.model.program import Program
from partita.model.setup import Solution
from partita.problems import find
from partita.testing.cluster import Cluster
from tests.support import ROOT, partita, partita_json

SCENARIO = "algorithm: bully\nnodes: 2\nown_protocol: true\nsettle: 3s\nprogram: {}\n"


def program(command, **keys):
    return Solution("", "partita.yaml", {}, program=Program(tuple(command.split()), **keys))


@pytest.fixture
def lab():
    """An election that starts a subprocess once it has served for a moment."""
    shutil.copytree(ROOT / "tests/programs/minimal", "lab")
    with Path("lab/server.py").open("a", encoding="utf-8") as server:
        server.write('    __import__("subprocess").run([sys.executable, "-c", ""])\n')
    Path("lab/s.yaml").write_text(SCENARIO, encoding="utf-8")
    return "lab"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python server.py", Backends("sim", "process")),
        ("/usr/bin/python3.12 -m node", Backends("sim", "process")),
        ("./{role}.py", Backends("sim", "process")),
        ("./node --lang cpython", Backends("process")),
        ("java -jar node.jar", Backends("process")),
    ],
)
def test_only_a_python_program_starts_in_the_simulator(command, expected):
    assert Backends.choose(None, program(command)) == expected
    assert Backends.choose("sim", program(command)) == Backends("sim")


@pytest.mark.parametrize(
    ("build", "fits"),
    [
        ("", True),
        ("python -m grpc_tools.protoc -I. \\\n  --python_out=. *.proto  # stubs", True),
        ("pip install -q 'grpcio>=1.60' grpcio-tools && protoc --python_out=. a.proto", True),
        ("python3 -m pip install -r ./grpc.txt", True),
        ("pip install -r more.txt", False),
        ("pip install -r missing.txt", False),
        ("pip install grpcio-health-checking", False),
        ("protoc --python_out=. a.proto; sed -i s/a/b/ a_pb2.py", False),
        ("make", False),
    ],
)
def test_the_simulator_can_skip_a_build_that_only_prepares_grpc(build, fits):
    files = {"grpc.txt": b"# All we need\ngrpcio==1.62.0\nprotobuf\n", "more.txt": b"grpcio\nzmq"}
    assert only_prepares_grpc(build, files) == fits


def test_only_the_simulator_sees_a_programs_writes():
    crash = {"after": {"node": 1, "writes": "state.json"}, "crash": 1}
    scenario = parse_scenario({"algorithm": "bully", "program": {}, "faults": [crash]}, find)
    assert Backends.choose(None, program("python a.py"), scenario).first == "sim"
    with pytest.raises(InputError, match="only the simulator sees"):
        Backends.choose("process", program("python a.py"), scenario)


def test_a_run_goes_on_with_real_processes(lab):
    done = partita("run", "lab/s.yaml")
    assert "The simulator cannot run this program (server.py:" in done.stderr
    assert "bully on process" in done.stdout


def test_a_check_that_is_held_to_the_simulator_is_inconclusive(lab):
    options = "--own-protocol", "--backend", "sim", "--jobs", 1
    reason = partita_json("check", "bully", lab, *options, status=3)["reason"]
    assert reason.startswith("the simulator cannot run this program: server.py:")


@pytest.mark.soak
def test_a_check_and_a_sweep_go_on_with_real_processes(lab):
    checked = partita_json("check", "bully", lab, "--own-protocol", "--stage", "calm", "--runs", 1)
    assert (checked["verdict"], checked["backend"]) == ("pass", "process")
    assert partita_json("sweep", "lab/s.yaml", "--seeds", 1)["backend"] == "process"


@pytest.mark.soak
def test_a_test_goes_on_with_real_processes(lab):
    with Cluster() as cluster:
        cluster.start("bully", lab, nodes=2, own_protocol=True)
        cluster.wait(1)
        cluster.crash(2)
        cluster.check()
        assert cluster.backend == "process"
        assert cluster.reports(1)[-1].id == 1
