"""Ordinary faulty submissions, and what student code can see and reach."""

import json
import socket
from pathlib import Path

import pytest

from partita.cluster.docker_engine import client
from partita.cluster.dockerfile import parse
from partita.cluster.images import simulator_image
from partita.cluster.machines import BuildFailed
from partita.cluster.sandbox_build import vetted
from partita.engine.source import read_solution
from partita.grading.isolation import sandbox
from partita.model.trace import Log
from partita.problems import built_in, find, names
from partita.starters.lab import write_lab
from tests.grading.classroom import (
    LCR,
    OTHER,
    RIGHT,
    WRONG,
    as_submitted,
    assignment,
    grades,
    record,
    scores,
    when_elected,
    write,
)
from tests.known_solutions import KnownSolution, mutants, right_solutions
from tests.support import ROOT, of_kind, partita, solution, some, trial

GRADE = ("grade", "lab.yaml", "class", "--out", "out")
RA = "ricart-agrawala"
FAKE = 'import os; os.write(1, b\'{"verdict": "pass", "score": 10}\\n\'); print("✓ pass")\n'
FAULTY = {
    "loop": (when_elected("while True: pass"), "endless-loop"),
    "hog": (when_elected("hoard = [bytes(1 << 20) * 9 for _ in range(9999)]"), "exception"),
    "flood": (when_elected("while True: print('x' * 999)"), "endless-loop"),
    "exit": (when_elected("import os; os._exit(0)"), "exit"),
    "killed": (when_elected("import os; os.kill(os.getpid(), 9)"), "exit"),
    "fake": (FAKE + WRONG, "agreement"),
    "simulator only": (
        when_elected("import os; assert 'PARTITA_SEAT' not in os.environ"),
        "exception",
    ),
}


@pytest.mark.docker
def test_faulty_submissions_cost_only_their_own_marks():
    sent = {f"class/{name}/solution.py": source for name, (source, _) in FAULTY.items()}
    keeps_a_log = f"open('debug.log', 'w').close()\n{OTHER}"
    text = LCR.replace("points: 10", "points: 10, stages: {calm: 2}")
    write(".", {"lab.yaml": text, "class/right/solution.py": keeps_a_log, **sent})
    assert "✓" not in partita(*GRADE).text
    assert scores() == dict.fromkeys(FAULTY, ("0", "graded")) | {"right": ("10", "graded")}
    assert {name: grades()[name]["note"] for name in FAULTY} == {
        name: flaw for name, (_, flaw) in FAULTY.items()
    }
    assert record("right")["parts"][0]["marks"][3]["name"] == "containers"
    assert sum(file.stat().st_size for file in Path("out").rglob("*")) < 5 << 20


LOOKS_AROUND = """
import os
from partita import Node

PROBE = '''
import glob, json, os, socket
def works(action):
    try:
        action()
    except OSError:
        return False
    return True
def fill():
    with open(f"/tmp/{os.getpid()}", "wb") as file:
        os.unlink(file.name)
        os.posix_fallocate(file.fileno(), 0, 300 << 20)
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
print(json.dumps({
    "root": os.getuid() == 0,
    "capabilities": int(status["CapBnd"], 16),
    "may gain": not int(status["NoNewPrivs"]),
    "interfaces": [name for _, name in socket.if_nameindex() if name.startswith("eth")],
    "listeners": [works(lambda: socket.create_connection(tuple(a), 2)) for a in %s],
    "writes": works(lambda: open("/var/tmp/x", "w")),
    "fills": works(fill),
    "files": glob.glob("/opt/partita/partita_references/*/*.py") + glob.glob(%r),
    "token": "PARTITA_TOKEN" in os.environ,
}))
'''

# The simulator stops a node that starts a process in the usual ways.
output = [(os.POSIX_SPAWN_OPEN, 1, "/tmp/seen", os.O_WRONLY | os.O_CREAT, 0o600)]
os.waitpid(os.posix_spawnp("python3", ["python3", "-c", PROBE], os.environ, file_actions=output), 0)
import posix  # Unlike `os`, it sees the container's own files.
SEEN = open(posix.open("/tmp/seen", os.O_RDONLY)).read().strip()

class Curious(Node):
    def start(self):
        print(SEEN)

    def elect(self, request): pass
    def on_candidate(self, sender, message): pass
    def on_elected(self, sender, message): pass
"""


@pytest.mark.docker
def test_student_code_reaches_nothing_and_has_limits():
    gateway = client().networks.get("bridge").attrs["IPAM"]["Config"][0].get("Gateway")
    listeners = [socket.create_server((host, 0)) for host in filter(None, ["127.0.0.1", gateway])]
    isolation, run = sandbox(assignment(), print), trial(algorithm="lcr", nodes=2)
    addresses = [listener.getsockname() for listener in listeners]
    curious = solution(LOOKS_AROUND % (addresses, str(Path("lab.yaml").resolve())))
    with (
        isolation.simulator("lcr", curious) as simulator,
        isolation.cluster(curious, 2, print) as runner,
    ):
        outcomes = [simulator.simulate(run, detailed=True), runner.run(run, curious)]
        runner.run(run, solution(RIGHT))
        members = {"label": f"partita.cluster={runner._warm.machines.name}"}
        limits = [each.attrs["HostConfig"] for each in client().containers.list(filters=members)]
    for outcome in outcomes:
        assert json.loads(of_kind(outcome, Log, node=1)[0].text) == {
            **dict.fromkeys(["root", "may gain", "writes", "fills", "token"], False),
            "capabilities": 0,
            "interfaces": [],
            "files": [],
            "listeners": [False] * len(listeners),
        }
    assert [(each["PidsLimit"], each["CpuQuota"]) for each in limits] == [(256, 100_000)] * 3
    assert all(each["Memory"] and not each["Binds"] for each in limits)
    assert not client().containers.list(all=True, filters=members)
    for listener in listeners:
        with listener, pytest.raises(BlockingIOError):
            listener.setblocking(False)
            listener.accept()


def plain_lock(folder, right="", wrong=""):
    write_lab(find(RA), Path(folder), "python-grpc", virtual_time=True)
    source = (ROOT / f"tests/languages/python-grpc/{RA}.py").read_text(encoding="utf-8")
    assert right in source
    return write(folder, {"solution.py": source.replace(right, wrong)})


@pytest.mark.docker
def test_the_simulator_has_what_every_algorithm_imports():
    program = "from partita.problems import find, names; print(*(find(n).name for n in names()))"
    image = simulator_image({}, [], print)
    printed = client().containers.run(
        image, ["-c", program], entrypoint="python3", network_mode="none", remove=True
    )
    assert printed.decode().split() == list(built_in())


@pytest.mark.docker
def test_a_dockerfile_runs_with_no_network():
    lock, isolation = read_solution(plain_lock("lab")), sandbox(assignment(), print)
    with isolation.cluster(lock, 2, print) as runner:
        run = trial(algorithm=RA, nodes=2)
        outcomes = [runner.run_in_lockstep(run, lock), runner.run(run, lock)]
        image = runner._guard.image
    assert [(o.judgement.verdict, o.judgement.messages) for o in outcomes] == [("pass", 12)] * 2
    assert not client().images.list(image)


@pytest.mark.docker
def test_dockerfiles_that_fail():
    dockerfiles = {
        "pulls": "FROM example.invalid/base",
        "breaks": "FROM partita-python-grpc\nRUN exit 7",
    }
    text = f"title: Lab\nparts: [{{algorithm: {RA}, points: 10}}]"
    write(".", {"lab.yaml": text, **{f"class/{n}/Dockerfile": d for n, d in dockerfiles.items()}})
    partita(*GRADE)
    assert scores() == dict.fromkeys(dockerfiles, ("0", "graded"))
    assert "does not allow the image" in record("pulls")["parts"][0]["flaw"]["message"]


def vet(dockerfile):
    return vetted(parse(dockerfile.encode()), {"ours": "ours:1"}.get, "k=v")


@pytest.mark.parametrize(
    "line",
    [
        *("from other", "FROM $BASE", "COPY --from=other a b", "COPY --chown=1 \\\n --from=x a b"),
        *("ADD https://example.invalid/a b", "ADD $URL b", "ONBUILD RUN true"),
    ],
)
def test_a_build_may_fetch_nothing(line):
    with pytest.raises(BuildFailed, match="Dockerfile:2"):
        vet(f"FROM ours\n{line}\n")


def test_a_build_may_have_stages():
    assert vet("\ufeffFROM ours as B\r\nRUN a \\\n# why\n b\nFROM b\nCOPY --from=0 x y").split(
        "\n"
    ) == [
        *("FROM ours:1 AS b", "LABEL k=v", "RUN a  b"),
        *("FROM b AS stage-1", "LABEL k=v", "COPY --from=b x y", ""),
    ]


@pytest.mark.soak
@pytest.mark.docker
class TestInFull:
    @pytest.mark.parametrize("name", some(names(), 12))
    def test_a_mutant_loses_marks_and_a_right_solution_does_not(self, name):
        references = [KnownSolution(find(name).reference)]
        wrong = some(mutants(name), 1)
        right = some(references + right_solutions(name), 1)
        for each in wrong + right:
            write(f"class/{each.path.stem}", as_submitted(each.read()))
        write(".", {"lab.yaml": f"title: Lab\nparts: [{{algorithm: {name}, points: 10}}]"})
        partita(*GRADE, "--jobs", 1)
        expected = {each.path.stem: "10" if each in right else "0" for each in wrong + right}
        assert scores() == {each: (score, "graded") for each, score in expected.items()}

    def test_a_right_node_with_a_thread_is_searched_on_real_nodes(self):
        threaded = when_elected("import threading; threading.Thread(target=int).start()")
        write(".", {"lab.yaml": LCR, "class/ada/solution.py": threaded})
        partita(*GRADE)
        assert scores() == {"ada": ("10", "graded")}

    def test_a_right_and_a_wrong_dockerfile(self):
        plain_lock("class/right")
        plain_lock(
            "class/wrong", "self.host.id) < (request.timestamp, sender)", ") < (request.timestamp,)"
        )
        write(".", {"lab.yaml": f"title: Lab\nparts: [{{algorithm: {RA}, points: 10}}]"})
        partita(*GRADE, "--jobs", 1)
        assert scores() == {"right": ("10", "graded"), "wrong": ("0", "graded")}
        replay = ("replay", f"out/feedback/wrong/{RA}.counterexample.json")
        assert "mutual-exclusion" in partita(*replay, status=1).stdout
