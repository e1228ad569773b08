"""Grades a class of ordinary programs in the sandbox, and measures the time a student."""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from partita.grading.assignment import read_assignment
from partita.grading.venue import sandbox
from scripts.bench_grade import partita
from tests.programs import cases


def write_class(folder: Path, programs: list[cases.Case], students: int) -> None:
    """Each submission differs from the others, so that none shares an exam."""
    for number in range(students):
        home = programs[number % len(programs)].write(folder / f"student-{number:03}")
        (home / "notes.txt").write_text(str(number), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", choices=cases.RIGHT, default="raft")
    parser.add_argument("--students", type=int, default=2, help="right ones, and as many wrong")
    parser.add_argument("--jobs", help="as for `partita grade`")
    options = parser.parse_args()
    right = cases.RIGHT[options.program]
    wrong = [each for each in cases.WRONG.values() if each.folder == right.folder]
    part = f"algorithm: {right.algorithm}, own_protocol: {right.own_protocol}, points: 10"
    with TemporaryDirectory(prefix="partita-") as scratch:
        folder = Path(scratch)
        (folder / "lab.yaml").write_text(f"title: Lab\nparts: [{{{part}}}]", encoding="utf-8")
        sandbox(read_assignment(folder / "lab.yaml"), print)  # Images are made only once.
        for kind, programs in (("right", [right]), ("wrong", wrong)):
            write_class(folder / kind, programs, options.students)
            jobs = ("--jobs", options.jobs) if options.jobs else ()
            took_s = partita(folder, "grade", "lab.yaml", kind, "--out", f"{kind}-out", *jobs)
            with (folder / f"{kind}-out/grades.csv").open(encoding="utf-8-sig") as file:
                scores = [row["score"] or row["status"] for row in csv.DictReader(file)]
            print(f"{kind}: {took_s / len(scores):.0f}s a student; scores {', '.join(scores)}")


if __name__ == "__main__":
    main()
