"""A bully election with conventions of its own, which is kept outside the project."""

import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, partita_json

BULLY = ROOT.parent / "shared/cases/programs/bully"
KEYS = r"""
command: python node.py
env:
  ID: "{id}"
  TIMEOUT: "{params.timeout}"
  HEARTBEAT: "{params.heartbeat}"
peers: {self: true}
reports:
  Leader: 'leader is (?P<id>\d+)'
"""

pytestmark = [
    pytest.mark.soak,
    pytest.mark.skipif(not BULLY.is_dir(), reason="the outside programs are not here"),
    pytest.mark.parametrize("backend", ["sim", "process"]),
]


def check(folder, backend, **options):
    Path("keys.yaml").write_text(KEYS, encoding="utf-8")
    words = "--own-protocol", "--program", "keys.yaml", "--backend", backend
    return partita_json("check", "bully", folder, *words, **options)


def test_it_passes_with_no_change_to_its_files(backend):
    assert check(BULLY, backend)["verdict"] == "pass"


def test_it_fails_without_its_second_timer(backend):
    node = shutil.copytree(BULLY, Path("lab"), copy_function=shutil.copyfile) / "node.py"
    before, after = node.read_text(encoding="utf-8").split("if self.electing:  # BUG variant")
    node.write_text(f"{before}if False:  #{after}", encoding="utf-8")
    (violation, *_) = check("lab", backend, status=1)["violations"]
    assert violation["property"] in {"agreement", "termination"}
