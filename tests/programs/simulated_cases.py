"""Every Python program that the search in the simulator is measured on. All are model-written.

The wrong ones that are defined here need a switch of threads or a crash at an exact place, which a
check in real time finds only by luck.
"""

from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from partita.engine.source import read_solution
from partita.problems import find
from tests.languages.starters import filled_in
from tests.programs import cases
from tests.programs.cases import BLOCKING, RICART, Case
from tests.programs.from_docs import cases as from_docs

COMMIT = Case("commit", "two-phase-commit", ("commit/commit.proto",))
DHT = Case("dht", "chord", ("dht/dht.proto",))
MULTICAST = Case("multicast", "lamport-multicast", ("multicast/multicast.proto",))


def _mistaken(case, mistake):
    return case.but(('os.environ.get("MISTAKE")', repr(mistake)))


@dataclass(frozen=True)
class FromDocs:
    name: str
    algorithm: str
    own_protocol: bool
    file: str = ""
    edits: tuple[tuple[str, str], ...] = ()

    def but(self, file, *edits):
        return replace(self, file=file, edits=edits)

    def write(self, folder):
        from_docs.write(self.name, folder)
        for old, new in self.edits:
            text = (folder / self.file).read_text(encoding="utf-8")
            assert text.count(old) == 1, old
            (folder / self.file).write_text(text.replace(old, new), encoding="utf-8")
        return folder


def _from_docs(listed):
    return {
        name: FromDocs(name, each.algorithm, each.own_protocol) for name, each in listed.items()
    }


@dataclass(frozen=True)
class Starter:
    algorithm: str
    own_protocol = False

    def write(self, folder):
        with chdir(folder):
            return folder / filled_in("python-grpc", self.algorithm)


_DEFERS = "self.inside or (self.mine and self.mine < (request.timestamp, node))"
_IS_NEWER = "offered.tag() > self.data[request.key].tag()"
QUORUM, RAFT_STORE = map(_from_docs(from_docs.RIGHT).get, ("quorum_store", "raft_store"))

OF_THREADS_AND_FILES = {
    "gap-between-two-locks": RICART.but(
        (
            f"if {_DEFERS}:",
            f"defers = {_DEFERS}\n        with self.changed:\n            if defers:",
        )
    ),
    "missing-lock": RICART.but(
        (
            "        with self.changed:\n            self.clock = max(",
            "        if True:\n            self.clock = max(",
        )
    ),
    "call-under-a-lock": BLOCKING.but(
        (
            "        calls = [stub.Ask.future(ticket, wait_for_ready=True) for stub in PEERS]\n"
            "        for call in calls:\n"
            "            call.result()\n",
            "            [stub.Ask(ticket, wait_for_ready=True) for stub in PEERS]\n",
        )
    ),
    "file-rewritten-in-place": COMMIT.but(
        ("new.write_text(", "FILE.write_text("), ("        new.replace(FILE)\n", "")
    ),
    "store-gap-between-two-locks": QUORUM.but(
        "replica.py",
        (
            f"if {_IS_NEWER}:",
            f"newer = {_IS_NEWER}\n        with self.lock:\n            if newer:",
        ),
    ),
    "store-missing-lock": QUORUM.but(
        "replica.py",
        (f"with self.lock:\n            if {_IS_NEWER}", f"if True:\n            if {_IS_NEWER}"),
    ),
    "store-wakes-one-waiter": QUORUM.but("replica.py", ("notify_all()", "notify()")),
    # It takes an empty file for a first start, so only what it forgot can give it away.
    "store-rewritten-in-place": RAFT_STORE.but(
        "storage.py",
        (
            "os.path.exists(self.path):",
            "os.path.exists(self.path) or not os.path.getsize(self.path):",
        ),
        ('open(self.path + ".tmp", "w"', 'open(self.path, "w"'),
        ('        os.replace(self.path + ".tmp", self.path)\n', ""),
    ),
}

RIGHT = {
    **cases.RIGHT,
    "commit": COMMIT,
    "dht": DHT,
    "multicast": MULTICAST,
    "starter": Starter("lamport-mutex"),
    "bully-reference": Case("../../services/election/bully_grpc", "bully", (), False),
    "commit-reference": Case(
        "../../services/commit/two_phase_commit_grpc", "two-phase-commit", (), False
    ),
    "abd-reference": Case("../../services/store/abd_grpc", "abd", (), False),
    **_from_docs(from_docs.RIGHT),
}
WRONG = {
    **cases.WRONG,
    **OF_THREADS_AND_FILES,
    "commit-forgets": _mistaken(COMMIT, "forgets"),
    "commit-hasty": _mistaken(COMMIT, "hasty"),
    "dht-one-copy": _mistaken(DHT, "one-copy"),
    "dht-late-owner": _mistaken(DHT, "late-owner"),
    "multicast-impatient": _mistaken(MULTICAST, "impatient"),
    **_from_docs(from_docs.WRONG),
}


def load(case, folder: Path):
    """Writes the program into that folder, and returns its algorithm and solution."""
    algorithm = find(case.algorithm)
    folder.mkdir(parents=True, exist_ok=True)
    solution = read_solution(
        case.write(folder), None, algorithm, trusted=True, own_protocol=case.own_protocol
    )
    return algorithm, solution
