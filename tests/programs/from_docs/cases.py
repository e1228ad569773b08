"""Ordinary grpcio programs in students' styles, model-written from the docs alone.

Their author had the manual, the handouts and the `.proto` files, and saw neither Partita's source
nor its tests. Each folder is a right program. A wrong one is a few replacements in a right one,
with a schedule inside the lab's model that breaks it. The replacements were made later, with
Partita's source at hand.

    python -m tests.programs.from_docs.cases FOLDER

writes every case into FOLDER, and prints the arguments with which `partita check` judges it.
"""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
PROTOS = HERE.parents[2] / "protos" / "partita" / "v1"


@dataclass(frozen=True)
class Right:
    algorithm: str
    # Partita's own files, which the student has copied into `proto_folder`.
    protos: tuple[str, ...] = ()
    proto_folder: str = "."
    own_protocol: bool = True
    # The student hands in the modules that protoc made.
    generated: bool = False


@dataclass(frozen=True)
class Wrong:
    right: str
    # Each is a file, a text that it has once, and what takes that text's place.
    edits: list[tuple[str, str, str]]
    # The properties that the mistake can break.
    breaks: set[str]
    schedule: str

    @property
    def algorithm(self):
        return RIGHT[self.right].algorithm

    @property
    def own_protocol(self):
        return RIGHT[self.right].own_protocol


RIGHT = {
    "ricart_lock": Right(
        "ricart-agrawala", ("mutex/mutex.proto", "mutex/ricart_agrawala.proto"), own_protocol=False
    ),
    "central_lock": Right("central-mutex", generated=True),
    "token_lock": Right("ricart-agrawala", ("mutex/mutex.proto",)),
    "bully_election": Right("bully", generated=True),
    "ring_election": Right(
        "lcr", ("election/election.proto", "election/lcr.proto"), own_protocol=False
    ),
    "raft_store": Right("raft", ("store/store.proto",), proto_folder="proto"),
    "quorum_store": Right("abd", ("store/store.proto", "store/abd.proto"), generated=True),
    "two_phase": Right("two-phase-commit", ("commit/commit.proto",)),
    "sequencer": Right("sequencer", ("multicast/multicast.proto",)),
}

WRONG = {
    "ricart_holder_replies": Wrong(
        "ricart_lock",
        [("node.py", "self.state is State.HELD or (", "(")],
        {"mutual-exclusion"},
        "A request reaches the node that holds the lock.",
    ),
    "central_gives_up_waiting": Wrong(
        "central_lock",
        [("lock_server.py", "turn.wait()", "turn.wait(5)")],
        {"mutual-exclusion", "liveness"},
        "One client holds the lock for over five seconds while another waits.",
    ),
    "token_stays_when_idle": Wrong(
        "token_lock",
        [("suzuki.py", "if token is not None and not inside:", "if False:")],
        {"liveness"},
        "A request reaches the token's node after its last Release.",
    ),
    "bully_never_pings_again": Wrong(
        "bully_election",
        [("bully.py", "        threading.Timer(TIMEOUT, self.check_leader).start()\n", "")],
        {"agreement", "termination"},
        "The leader crashes.",
    ),
    "bully_waits_for_ever": Wrong(
        "bully_election",
        [("bully.py", "threading.Timer(3 * TIMEOUT, self.no_coordinator, [my_round]).start()", "")],
        {"agreement", "termination"},
        "The leader crashes, and so does the next node just after it has answered an Election.",
    ),
    "raft_forgets_its_vote": Wrong(
        "raft_store",
        [("raft.py", 'saved["voted_for"]', "None")],
        {"linearizability"},
        "A node votes, restarts, and votes for another candidate of the same term.",
    ),
    "raft_follower_saves_nothing": Wrong(
        "raft_store",
        [("raft.py", "if request.entries:", "if False:")],
        {"linearizability"},
        "All nodes restart after a write, and a former follower is elected.",
    ),
    "raft_reads_locally": Wrong(
        "raft_store",
        [
            (
                "main.py",
                'return self.handle("get", request)',
                'return store_pb2.Result(value=self.raft.machine.data.get(request.key, ""))',
            )
        ],
        {"linearizability"},
        "A client reads at a follower that has not yet heard of the last commit.",
    ),
    "quorum_no_write_back": Wrong(
        "quorum_store",
        [
            (
                "replica.py",
                'self.ask_quorum("Write", quorum_pb2.Record(key=request.key, **asdict(newest)))',
                "",
            )
        ],
        {"linearizability"},
        "A write has reached one replica. One read meets that replica, and a later one does not.",
    ),
}


def write(name, folder):
    """Makes `folder` hold the right or wrong program of that name, as a student hands it in."""
    source, edits = (WRONG[name].right, WRONG[name].edits) if name in WRONG else (name, [])
    right = RIGHT[source]
    shutil.copytree(HERE / source, folder, dirs_exist_ok=True)
    for proto in right.protos:
        text = (PROTOS / proto).read_text(encoding="utf-8")
        flat = re.sub(r'import "partita/v1/\w+/', 'import "', text)
        (folder / right.proto_folder / Path(proto).name).write_text(flat, encoding="utf-8")
    for file, old, new in edits:
        text = (folder / file).read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{name}: {file} has {old!r} {text.count(old)} times"
        (folder / file).write_text(text.replace(old, new), encoding="utf-8")
    if right.generated:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=."]
        protos = [proto.name for proto in folder.glob("*.proto")]
        subprocess.run([*protoc, "--grpc_python_out=.", *protos], cwd=folder, check=True)
    return folder


if __name__ == "__main__":
    for name, case in (RIGHT | WRONG).items():
        flags = ["--own-protocol"] if case.own_protocol else []
        print(case.algorithm, write(name, Path(sys.argv[1]) / name), *flags)
