"""Solutions as people lay them out."""

from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.setup import Api
from partita.node.contract import Contract
from partita.problems import find
from partita.runner.experiment import run_trial
from tests.support import trial

LCR = find("lcr").reference.read_text(encoding="utf-8")
DATACLASS = """
from __future__ import annotations
import dataclasses, pickle
@dataclasses.dataclass
class Entry:
    n: int
class Keeps(Exception):
    pass
"""
LAYOUTS = {
    "BOM and CRLF": {"Solution.py": "\ufeff" + LCR.replace("\n", "\r\n")},
    "a helper that holds the base": {
        "solution.py": "from ring import Lcr\nclass Mine(Lcr): pass",
        "ring.py": LCR,
    },
    "a package with relative imports": {
        "solution.py": "from . import parts\nimport parts.ring as r\nclass Mine(r.Lcr): pass",
        "parts/__init__.py": "from .ring import Lcr",
        "parts/ring.py": "from ..limits import N\n" + LCR,
        "limits.py": "N = 1",
    },
    "a helper named like a library": {
        "solution.py": "from queue import MINE\n" + LCR,
        "queue.py": "MINE = 1",
    },
    "dataclasses and pickle": {
        "solution.py": DATACLASS + LCR + "    def start(self): pickle.loads(pickle.dumps(Entry(1)))"
    },
    "subclasses of classes that Partita replaces": {
        "solution.py": """
import datetime, io
class Stamp(datetime.datetime): pass
class Log(io.FileIO): pass
assert not isinstance(datetime.datetime.now(), Stamp) and isinstance(Stamp.now(), datetime.datetime)
with io.FileIO("log", "w") as file:
    assert isinstance(file, io.FileIO) and not isinstance(file, Log)
"""
        + LCR
    },
    "a main block": {"solution.py": LCR + "if __name__ == '__main__':\n    raise SystemExit"},
    "broken files that it does not import": {
        "solution.py": LCR,
        "old.py": "def (",
        ".venv/x.py": "",
    },
}


def write(files):
    for name, text in files.items():
        Path("λ lab", name).parent.mkdir(parents=True, exist_ok=True)
        Path("λ lab", name).write_bytes(text.encode())
    return Path("λ lab")


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_it_loads_and_passes(files):
    judgement = run_trial(trial(algorithm="lcr"), read_solution(write(files)), "sim").judgement
    assert judgement.verdict == "pass", judgement


def test_a_mistake_in_a_helper_names_the_helper():
    source = read_solution(write({"solution.py": "import util\n" + LCR, "util.py": "\n\nx = ("}))
    (violation,) = run_trial(trial(algorithm="lcr"), source, "sim").judgement.violations
    assert violation.message.startswith("util.py:3: SyntaxError")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main.py": LCR}, "has no solution.py"),
        ({"solution.py": "#" * 3_000_000}, "more than 2 MiB"),
    ],
)
def test_what_is_no_solution_is_refused(files, message):
    with pytest.raises(InputError, match=message):
        read_solution(write(files))


@pytest.mark.parametrize(
    ("package", "rpcs", "message"),
    [
        ("clash", ["Send"], "a node already has `send`"),
        ("twins", ["OnA", "OnB"], "type of its own"),
    ],
)
def test_a_contract_that_no_node_could_serve_is_refused(package, rpcs, message):
    file = FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    file.message_type.add(name="M")
    file.service.add(name="Client")
    peers = file.service.add(name="Peers")
    for rpc in rpcs:
        peers.method.add(name=rpc, input_type="M", output_type="M")
    with pytest.raises(ValueError, match=message):
        Contract(Api((file.SerializeToString(),), f"{package}.Client", f"{package}.Peers", ()))
