"""The patches that make wrong and right solutions out of the references."""

import subprocess
import sys

import pytest

from partita.engine.source import read_solution
from partita.problems import find
from partita.search.stages import stages_of
from tests.known_solutions import KnownSolution, mutant, mutants, right_solutions
from tests.patches import StalePatch, apply_diff, replace_texts
from tests.support import ROOT, solution

TWICE = solution("a = 1\nb = 2\n\nb = 2\n", helper="c = 3\n")


def test_every_patch_applies_and_every_mutant_says_what_it_breaks():
    for known in mutants() + right_solutions():
        for name, source in known.read().files.items():
            compile(source, name, "exec")
    for known in mutants():
        assert known.breaks, known
        assert known.stage in (None, *(stage.name for stage in stages_of(find(known.algorithm))))


def test_a_diff_from_git_applies_whatever_its_line_numbers():
    diff = """\
diff --git a/services/lab/solution.py b/services/lab/solution.py
index 1234567..89abcde 100644
--- a/services/lab/solution.py
+++ b/services/lab/solution.py
@@ -70,2 +70,3 @@ class Lab:

-b = 2
+b = 3
+b += 1
--- helper.py
@@
-c = 3
+c = 4
"""
    changed = {"solution.py": b"a = 1\nb = 2\n\nb = 3\nb += 1\n", "helper.py": b"c = 4\n"}
    assert apply_diff(TWICE, diff).files == changed


@pytest.mark.parametrize(
    ("diff", "words"),
    [
        ("--- solution.py\n@@\n-b = 2\n", "these lines 2 times"),
        ("--- solution.py\n@@\n a = 0\n-b = 2\n", "these lines 0 times"),
        ("--- solution.py\n@@\n-a = \n", "these lines 0 times"),
        ("--- solution.py\n@@\n-a = 1\n@@\n a = 1\n-b = 2\n", "two hunks change line 1"),
        ("--- other.py\n@@\n-a = 1\n", "there is no other.py"),
        ("--- solution.py\n@@\n a = 1\n", "changes nothing"),
        ("--- solution.py\n@@\na = 1\n", "belongs to no hunk"),
    ],
)
def test_a_diff_that_does_not_fit_is_refused(diff, words):
    with pytest.raises(StalePatch, match=words):
        apply_diff(TWICE, diff)


@pytest.mark.parametrize("text", ["b = 2", "d = 4"])
def test_so_is_a_replacement(text):
    with pytest.raises(StalePatch):
        replace_texts(TWICE, {text: ""})


def test_a_stale_patch_is_named(tmp_path):
    (path := tmp_path / "lcr/stale.patch").parent.mkdir()
    path.write_text("A mistake.\n\n--- lcr.py\n@@\n-gone\n", encoding="utf-8")
    with pytest.raises(StalePatch, match=r"stale\.patch no longer applies"):
        KnownSolution(path).read()


def test_the_command_writes_one_out_with_its_helpers(tmp_path):
    command = [sys.executable, "-m", "tests.known_solutions", "cbt/never_quits", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    assert read_solution(tmp_path / "cbt.py").files == mutant("cbt/never_quits").read().files
