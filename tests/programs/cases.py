"""Right programs for `check`, and wrong ones as small edits of them. All are model-written."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).parent
PROTOS = HERE.parent.parent / "protos/partita/v1"


@dataclass(frozen=True)
class Case:
    folder: str
    algorithm: str
    protos: tuple[str, ...]
    """Partita's own, of which the folder gets flat copies."""
    own_protocol: bool = True
    edits: tuple[tuple[str, str], ...] = ()
    """Each replaces a text that occurs once in `main`."""
    main: str = "server.py"

    def but(self, *edits: tuple[str, str]) -> "Case":
        return replace(self, edits=edits)

    def source(self) -> str:
        text = (HERE / self.folder / self.main).read_text(encoding="utf-8")
        for old, new in self.edits:
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        return text

    def write(self, folder: Path) -> Path:
        shutil.copytree(HERE / self.folder, folder, dirs_exist_ok=True)
        for proto in self.protos:
            shutil.copy(PROTOS / proto, folder)
        (folder / self.main).write_text(self.source(), encoding="utf-8")
        return folder

    def check_arguments(self, folder: Path) -> list[str]:
        """Writes the program, and returns what follows `partita check` to judge it."""
        options = ["--own-protocol"] if self.own_protocol else []
        return [self.algorithm, str(self.write(folder)), *options]


_MUTEX = "mutex/mutex.proto"
RICART = Case("../../services/mutex/ricart_agrawala_grpc", "ricart-agrawala", (), False)
BLOCKING = Case("locks/blocking", "ricart-agrawala", (_MUTEX,))
CENTRAL = Case("locks/central", "central-mutex", (_MUTEX,))
BULLY = Case("elections/bully", "bully", ("election/election.proto",))
RAFT = Case("stores/raft", "raft", ("store/store.proto",))
AIO_RAFT = Case("stores/aio_raft", "raft", ("store/store.proto",))

RIGHT = {"ricart": RICART, "blocking": BLOCKING, "central": CENTRAL, "bully": BULLY, "raft": RAFT}
RIGHT |= {"aio-raft": AIO_RAFT}

_GET = '        return self.submit("Get", request)\n'
_LOCAL_READ = '            return store_pb2.Result(value=self.values.get(request.key, ""))\n'

WRONG = {
    "no-tie-break": RICART.but(
        ("self.mine < (request.timestamp, node)", "self.mine[0] < request.timestamp")
    ),
    "clock-not-raised": RICART.but(("max(self.clock, request.timestamp)", "self.clock")),
    "timeout-is-a-grant": RICART.but(
        ("lambda: not self.missing)", "lambda: not self.missing, 10)")
    ),
    "deadline-is-a-grant": BLOCKING.but(
        ("wait_for_ready=True", "timeout=5"), ("call.result()", "call.exception()")
    ),
    "exhausted-pool": BLOCKING.but(("max_workers=10", "max_workers=4")),
    "wakes-one-waiter": BLOCKING.but(("notify_all()", "notify()")),
    "lease-runs-out": CENTRAL.but(
        (
            "await self.held.acquire()",
            "await asyncio.wait([asyncio.create_task(self.held.acquire())], timeout=3)",
        )
    ),
    "no-second-timer": BULLY.but(("self.announced.wait(3 * TIMEOUT)", "self.announced.wait()")),
    "no-election-at-boot": BULLY.but(
        (
            "    def run(self):\n        self.elect()",
            "    def run(self):\n        self.wanted.wait()",
        )
    ),
    "asks-only-the-highest": BULLY.but(('self.ask(HIGHER, "Ch', 'self.ask(HIGHER[-1:], "Ch')),
    "local-read": RAFT.but((_GET, f"        if self.leader:\n{_LOCAL_READ}{_GET}")),
    "leader-reads-locally": RAFT.but(
        (
            _GET,
            '        if self.role == "leader" and self.log[self.applied][0] == self.disk.term:\n'
            + _LOCAL_READ
            + _GET,
        )
    ),
    "vote-not-on-disk": RAFT.but(
        ("self.write(term=term, vote=vote)", "self.write(term=term, vote=None)")
    ),
    "log-not-on-disk": RAFT.but(("        self.write(index=index, entries=entries)\n", "")),
    "journal-not-flushed": RAFT.but(("        self.file.flush()\n", "")),
    "no-sessions": RAFT.but(("if session and sequence <= last_sequence:", "if False:")),
    "votes-for-a-stale-log": RAFT.but(
        ("            if free and fresh:", "            if fresh := free:")
    ),
    "answers-before-commit": RAFT.but(
        (
            "                self.changed.wait_for(\n",
            '                if kind == "Put":\n'
            "                    return store_pb2.Result()\n"
            "                self.changed.wait_for(\n",
        )
    ),
}

# The simulator cannot run these, and their build needs Go or Docker.
GO_STORE = Case("go_store", "raft", (), main="raft.go")
RIGHT_IN_GO = {"go-raft": GO_STORE}
WRONG_IN_GO = {
    "go-votes-for-a-stale-log": GO_STORE.but(("|| behind ||", "|| behind && false ||")),
    "go-vote-not-on-disk": replace(GO_STORE, main="journal.go").but(
        ("\treturn j\n", "\tj.vote = 0\n\treturn j\n")
    ),
    "go-commits-alone": GO_STORE.but(("if n.isMajority(copies) {", "if copies > 0 {")),
}
