"""What one run appended to a file beside a solution does not reach the next run."""

from pathlib import Path

import pytest

from partita.engine.source import read_solution


@pytest.mark.parametrize(
    "code",
    [
        'open("data/journal1.txt", "a").close()\nopen("data/journal1.txt").read()',
        'path = f"data/journal{1}.txt"\nopen(path, mode="ab").close()\nopen(path).read()',
        'self.path = Path("data") / "journal1.txt"\nself.path.open("a")\nself.path.read_text()',
    ],
)
def test_a_file_that_is_appended_to_and_read_stays_behind(code):
    Path("data").mkdir()
    for name in ("data/journal1.txt", "data/limits.txt"):
        Path(name).write_text("1")
    Path("solution.py").write_text(f'{code}\nopen("data/limits.txt").read()\n')
    assert sorted(read_solution(Path("solution.py")).files) == ["data/limits.txt", "solution.py"]


@pytest.mark.parametrize(
    "code",
    [
        'path = "limits.txt"\nopen(path).read()\npath = "journal.txt"\nopen(path, "a")',
        'open(f"{table}.txt").read()\nopen(f"{node}.txt", "a")\ntable = "limits"',
    ],
)
def test_a_data_file_that_is_named_in_the_same_way_still_travels(code):
    Path("limits.txt").write_text("1")
    Path("solution.py").write_text(code)
    assert "limits.txt" in read_solution(Path("solution.py")).files
