"""Small classes to grade. LCR has the shortest search."""

import csv
import json
from pathlib import Path

from partita.grading.assignment import read_assignment
from partita.grading.exports import zipped
from partita.problems import find
from tests.known_solutions import right_solution
from tests.support import starter_of

RIGHT = find("lcr").reference.read_text(encoding="utf-8")
OTHER = right_solution("lcr/phases").path.read_text(encoding="utf-8")
WRONG = RIGHT.replace("message.id > self.id", "message.id % 7 > self.id % 7")
STARTER = starter_of(find("lcr"))
LOCK = find("ricart-agrawala").reference.read_text(encoding="utf-8")
LCR = "title: Lab 1\nparts:\n  - {algorithm: lcr, points: 10}\n"


def encoded(files):
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}


def zip_of(files):
    return zipped(encoded(files))


def write(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, data in encoded(files).items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path(folder)


def assignment(text=LCR):
    return read_assignment(write(".", {"lab.yaml": text}) / "lab.yaml")


def as_submitted(solution):
    """Returns a solution's files, with the main one named as a student would name it."""
    files = dict(solution.files)
    return {"solution.py": files.pop(solution.main), **files}


def when_elected(line):
    """A right solution with one more line, which runs when a client calls."""
    return RIGHT.replace("        self.stand()\n\n", f"        {line}\n        self.stand()\n\n", 1)


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grades(out="out"):
    return {row["student"]: row for row in table(Path(out, "grades.csv"))}


def scores(out="out"):
    return {name: (row["score"], row["status"]) for name, row in grades(out).items()}


def record(folder, out="out"):
    return json.loads(Path(out, "records", f"{folder}.json").read_bytes())
