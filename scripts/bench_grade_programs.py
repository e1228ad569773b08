"""Grades a class of ordinary programs in the sandbox, and measures the time a student."""

import argparse
import csv
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from partita.grading.assignment import read_assignment
from partita.grading.isolation import sandbox
from partita.grading.marks import CONTAINERS
from scripts.bench_grade import partita
from tests.programs import cases

LEAVES_THE_SIMULATOR = 'import subprocess\nsubprocess.run(["true"])\n'


def write_class(folder: Path, programs: list[cases.Case], students: int, first_lines: str) -> None:
    """Each submission differs from the others, so that none shares an exam."""
    for number in range(students):
        program = programs[number % len(programs)]
        home = program.write(folder / f"student-{number:03}")
        (home / program.main).write_text(first_lines + program.source(), encoding="utf-8")
        (home / "notes.txt").write_text(str(number), encoding="utf-8")


def count_simulated(out: Path) -> int:
    """Only an exam in the simulator has a step that confirms it on real nodes."""
    records = (json.loads(path.read_bytes()) for path in out.glob("records/*.json"))
    marks = (mark for record in records for mark in record["parts"][0].get("marks", ()))
    return sum(mark["name"] == CONTAINERS for mark in marks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", choices=cases.RIGHT, default="raft")
    parser.add_argument("--students", type=int, default=2, help="right ones")
    parser.add_argument("--wrong", type=int, default=2, help="how many wrong ones follow")
    parser.add_argument("--real-time", action="store_true", help="as if they were not in Python")
    parser.add_argument("--jobs", help="as for `partita grade`")
    options = parser.parse_args()
    right = cases.RIGHT[options.program]
    wrong = [each for each in cases.WRONG.values() if each.folder == right.folder]
    classes = {"right": ([right], options.students), "wrong": (wrong, options.wrong)}
    part = f"algorithm: {right.algorithm}, own_protocol: {right.own_protocol}, points: 10"
    first_lines = LEAVES_THE_SIMULATOR if options.real_time else ""
    jobs = ("--jobs", options.jobs) if options.jobs else ()
    with TemporaryDirectory(prefix="partita-") as scratch:
        folder = Path(scratch)
        lab = folder / "lab.yaml"
        lab.write_text(f"title: Lab\nparts: [{{{part}}}]", encoding="utf-8")
        sandbox(read_assignment(lab), print)  # Images are made only once.
        for kind, (programs, students) in classes.items():
            if not (programs and students):
                continue
            write_class(folder / kind, programs, students, first_lines)
            out = folder / f"{kind}-out"
            took_s = partita(folder, "grade", lab.name, kind, "--out", out.name, *jobs)
            with (out / "grades.csv").open(encoding="utf-8-sig") as file:
                scores = ", ".join(row["score"] or row["status"] for row in csv.DictReader(file))
            simulated = f"{count_simulated(out)} of {students} simulated"
            print(f"{kind}: {took_s / students:.0f}s a student; {simulated}; scores {scores}")


if __name__ == "__main__":
    main()
