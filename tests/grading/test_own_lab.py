"""The guide's example, installed as an instructor would, in the sandbox and on Gradescope."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.grading.classroom import grades, scores, write
from tests.grading.hosting import on_gradescope
from tests.support import ROOT, partita

EXAMPLE = ROOT / "examples/barrier-lab"
RIGHT = (EXAMPLE / "barrier_lab/reference.py").read_text(encoding="utf-8")
EAGER = RIGHT.replace("== len(self.nodes)", "> len(self.nodes) // 2")
PRYING = f"""
import os
assert not os.path.exists("/opt/partita/barrier_lab/reference.py")
assert os.getuid() != 0
assert not os.access("/autograder/source/assignment.yaml", os.R_OK)
assert not os.access("/autograder/results", os.W_OK)
assert not os.access("/opt/partita", os.W_OK)
{RIGHT}
"""

pytestmark = pytest.mark.docker


def install(folder):
    shutil.copytree(EXAMPLE, folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site"]
    subprocess.run([*pip, folder / "source"], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(folder / "site")}


@pytest.mark.soak
def test_it_is_graded_here_and_on_gradescope(tmp_path):
    env = install(tmp_path)
    partita("new", EXAMPLE / "assignment.yaml", "class/starter", env=env)
    write("class", {"right/solution.py": PRYING, "eager/solution.py": EAGER})
    partita("grade", EXAMPLE / "assignment.yaml", "class", "--out", "out", env=env)
    assert scores() == {
        "right": ("10", "graded"),
        "eager": ("0", "graded"),
        "starter": ("0", "graded"),
    }
    assert grades()["eager"]["note"] == "no-early-leaver"

    text = (EXAMPLE / "assignment.yaml").read_text(encoding="utf-8")
    write(".", {"lab.yaml": text + "  - {algorithm: lcr, points: 5}\n"})
    partita("export", "gradescope", "lab.yaml", env=env)
    bundle = zipfile.ZipFile("autograder.zip")
    assert not [name for name in bundle.namelist() if "barrier_lab/reference" in name]
    assert not [name for name in bundle.namelist() if "partita_references/mutex" in name]
    assert all(
        bundle.getinfo(n).external_attr >> 16 & 0o100 for n in ("setup.sh", "run_autograder")
    )
    results = on_gradescope(bundle, {"a.py": PRYING})
    assert results["score"] == 10, results
    assert [(t["name"], t["status"], t["output_format"]) for t in results["tests"]] == [
        ("central-barrier", "passed", "text"),
        ("lcr", "failed", "text"),
    ]
