"""Builds the zip that Gradescope turns into an autograder. `hosted` is what runs there."""

import platform
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from partita.cluster import images
from partita.cluster.libraries import HARNESS_LIBRARIES, fetch_wheels, requirements
from partita.grading.assignment import Assignment
from partita.grading.assignment_text import as_yaml
from partita.grading.examiner import Examiner
from partita.grading.exports import zipped
from partita.grading.hosted import not_graded, results_json
from partita.grading.isolation import TRUSTED, Say
from partita.grading.labs import lab_files, lab_pins
from partita.grading.student_wheel import package_files
from partita.grading.submission_grader import trial_of_reference, vet
from partita.model.errors import InputError
from partita.model.shipped import shipped

_SCRIPTS = ("setup.sh", "run_autograder")


def autograder(assignment: Assignment, say: Say) -> bytes:
    """Returns the zip, with its libraries, so it needs no package index. It has no reference."""
    assignment.require_private_parts()
    assignment.try_adapters()
    for part in assignment.parts:
        if part.given_program.image or part.given_program.port or part.asks_for_dockerfile:
            raise InputError(f"part {part.name} needs Docker, which Gradescope does not have.")
    with closing(Examiner(assignment, TRUSTED)) as examiners:
        for part, reference in filter(None, map(trial_of_reference, assignment.parts)):
            say(f"Trying the reference on {part.name}")
            vet(part, examiners.examine(part, reference, strict=True))
    names = [part.algorithm for part in assignment.parts]
    code = images.own_files("**/*.py", "problems/*/handouts/*.md")
    code |= images.NO_REFERENCES | lab_files(names)
    code |= package_files("partita_protos", shipped("protos"))  # A program's protos import them.
    files = {f"lib/any/{name}": data for name, data in code.items()}
    for machine in sorted({"x86_64", _this_machine()}):
        say(f"Fetching Python packages for {machine}")
        with TemporaryDirectory(prefix="partita-") as scratch:
            pins = [*requirements(*HARNESS_LIBRARIES), *lab_pins(names)]
            fetch_wheels(pins, assignment.python, machine, Path(scratch))
            for path in sorted(filter(Path.is_file, Path(scratch).rglob("*"))):
                files[f"lib/{machine}/{path.relative_to(scratch).as_posix()}"] = path.read_bytes()
    templates = Path(__file__).parent / "templates"
    scripts = {name: (templates / name).read_text(encoding="utf-8").encode() for name in _SCRIPTS}
    files["not-graded.json"] = results_json(not_graded(assignment))
    files["python-version"] = assignment.python.encode()
    files["assignment.yaml"] = as_yaml(assignment, private=True).encode()
    return zipped(scripts | files, _SCRIPTS)


def _this_machine() -> str:
    """Returns this machine's architecture, which the zip also gets, so it can be tried here."""
    return "aarch64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64"
