"""Writes the folder in which a student works on an assignment."""

from pathlib import Path, PurePosixPath

from partita.engine.source import read_reference
from partita.grading.assignment import PUBLIC_COPY, Assignment
from partita.grading.assignment_text import as_yaml, yaml_text
from partita.grading.isolation import TRUSTED
from partita.grading.part import SCENARIOS, Part
from partita.grading.program_names import named_files
from partita.grading.submission_grader import unfair
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.program import PROGRAM_FILE
from partita.problems import find
from partita.runner.experiment import insist_on_faults
from partita.runner.trial import Trial
from partita.search.tally import Tally
from partita.starters.lab import copy_of_lab, lab_files, write_files


def write_assignment(
    assignment: Assignment, source: Path, folder: Path, language: str, virtual_time: bool = False
) -> list[Path]:
    """Writes every part's starter, and the assignment without what is private."""
    assignment.try_adapters()
    for part in assignment.parts:
        _try_scenarios(part)
    texts: dict[str, str] = {}
    homes = [PurePosixPath(part.file).parent for part in assignment.parts]
    for part, home in zip(assignment.parts, homes, strict=True):
        file, shared = PurePosixPath(part.file), homes.count(home) > 1
        wants_plain = part.plain_grpc or part.wants_program or file.suffix.lower() != ".py"
        own = "python-grpc" if wants_plain and language == "python" else language
        if own == "python":
            handout = f"handout-{part.name}.md" if shared else "handout.md"
            files = lab_files(find(part.algorithm), own, file.name, handout)
        else:
            files = _program_files(part, own, virtual_time)
            home = home / part.name if any(_below(each, home) for each in homes) or shared else home
        texts |= {str(home / name): text for name, text in files.items()}
        texts |= copy_of_lab(find(part.algorithm))
    if (folder / PUBLIC_COPY).resolve() != source.resolve():
        texts[PUBLIC_COPY] = as_yaml(assignment, private=False)
    elif any(part != part.public for part in assignment.parts):
        raise InputError(f"{source} has private parts, so it must not lie in the students' folder.")
    return write_files(folder, texts)


def _program_files(part: Part, language: str, virtual_time: bool) -> dict[str, str]:
    """Returns the course's own files, and as much of the starter as fits the part."""
    if virtual_time and part.wants_program:
        raise InputError(f"{part.name} needs an ordinary program. Leave --virtual-time out.")
    files = {}
    if not part.adapter:  # A starter serves Partita's client API.
        files = lab_files(
            find(part.algorithm),
            language,
            own_protocol=part.own_protocol,
            virtual_time=virtual_time,
        )
    if part.has_command:
        needed = named_files(part.given_program)
        if not needed or any(name in part.provided or name not in files for name in needed):
            files = {n: text for n, text in files.items() if n.endswith((".proto", "handout.md"))}
            files |= copy_of_lab(find(part.algorithm))
        files[PROGRAM_FILE] = yaml_text(part.program)
    return files | {name: data.decode() for name, data in part.provided.items()}


def _try_scenarios(part: Part) -> None:
    """Refuses scenarios that the reference fails, before the students are given them."""
    algorithm, scenarios = find(part.algorithm), part.all_scenarios
    if part.reference or not (scenarios and algorithm.reference.exists()):
        return
    with TRUSTED.simulator(part.algorithm, read_reference(algorithm)) as simulator:
        for scenario in scenarios:
            outcome = insist_on_faults(simulator.simulate(Trial(scenario, Schedule(scenario.seed))))
            if Tally.of(outcome).stopped_at:
                judgement = outcome.judgement
                flaws = (f"{each.property}: {each.message}" for each in judgement.violations)
                raise unfair(part, SCENARIOS, next(flaws, judgement.reason))


def _below(inner: PurePosixPath, outer: PurePosixPath) -> bool:
    return inner != outer and inner.is_relative_to(outer)
