"""Grades a class of distinct Ricart–Agrawala submissions, beside a plain `check` of each."""

import argparse
import csv
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import psutil

from partita.grading.assignment import read_assignment
from partita.grading.isolation import sandbox
from tests.known_solutions import mutants, right_solutions

ALGORITHM = "ricart-agrawala"
RIGHT = right_solutions(ALGORITHM)
WRONG = mutants(ALGORITHM)


def write_class(folder: Path, students: int) -> dict[str, bool]:
    """Every other one is right. Says which."""
    in_turn = (known for pair in zip(cycle(RIGHT), cycle(WRONG)) for known in pair)
    right = {}
    for number, known in enumerate(islice(in_turn, students)):
        solution, home = known.read(), folder / f"student-{number:04}"
        home.mkdir(parents=True)
        for name, data in solution.files.items():
            own = data + b"# %d\n" % number
            (home / ("solution.py" if name == solution.main else name)).write_bytes(own)
        right[home.name] = known in RIGHT
    return right


def partita(folder: Path, *arguments: str) -> float:
    began_s = perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "partita", *arguments], cwd=folder, capture_output=True
    )
    if done.returncode > 1:
        sys.exit(done.stdout.decode() + done.stderr.decode())
    return perf_counter() - began_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--sample", type=int, default=44, help="how many the baseline checks")
    options, jobs = parser.parse_args(), psutil.cpu_count() or 1
    with TemporaryDirectory(prefix="partita-") as scratch, ThreadPoolExecutor(jobs) as threads:
        folder = Path(scratch)
        right = write_class(folder / "class", options.students)
        (folder / "lab.yaml").write_text(
            f"title: Lab\nparts: [{{algorithm: {ALGORITHM}, points: 10}}]"
        )
        sandbox(read_assignment(folder / "lab.yaml"), print)  # Images are made only once.
        sample = [f"class/{name}" for name in right][: options.sample]
        began_s = perf_counter()
        list(
            threads.map(
                lambda path: partita(folder, "check", ALGORITHM, path, "--jobs", "1"), sample
            )
        )
        check_s = (perf_counter() - began_s) / len(sample)
        grade = ("grade", "lab.yaml", "class", "--out", "out", "--jobs", str(jobs))
        grade_s, again_s = partita(folder, *grade), partita(folder, *grade)
        with (folder / "out/grades.csv").open(encoding="utf-8-sig") as file:
            outcomes = Counter(
                (right[row["student"]], row["score"]) for row in csv.DictReader(file)
            )
    each_s = grade_s / len(right)
    print(f"check, no sandbox: {check_s:.2f}s a student, {jobs} at a time")
    print(
        f"grade: {each_s:.2f}s a student ({each_s / check_s:.2f}×), {grade_s / 60:.1f} min in all"
    )
    print(f"again, with nothing changed: {again_s:.1f}s")
    for (is_right, score), count in sorted(outcomes.items()):
        print(f"{count} {'right' if is_right else 'wrong'} solutions scored {score or 'nothing'}")


if __name__ == "__main__":
    main()
