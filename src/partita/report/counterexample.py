"""Stores a failing run in one file that needs no other: scenario, choices, solution and events."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from partita.cluster.interpreters import OWN_PYTHON
from partita.engine.program_checks import check_program
from partita.engine.program_schema import ProgramSection
from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.model.choices import Schedule
from partita.model.codec import decode, decode_event, encode, encode_event
from partita.model.errors import InputError, resolve
from partita.model.limits import MAX_START_TIMEOUT_S
from partita.model.program import Program, ProgramKeys
from partita.model.setup import Solution
from partita.model.trace import Event
from partita.problems import find
from partita.report import signing
from partita.report.files import reading, require_format
from partita.report.run_parts import COUNTEREXAMPLE
from partita.runner.trial import Outcome, Trial

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Counterexample:
    trial: Trial
    solution: Solution
    backend: str
    property: str
    events: list[Event]
    shown_by: int
    """How many of the events it takes to show the violation."""
    own: bool
    """Its code bears this user's signature: they once named it to a command themselves."""
    own_adapter: bool = False
    """This user has run its program's adapter before, as when they graded with it."""


def write_counterexample(
    path: Path, outcome: Outcome, solution: Solution, backend: str, *, own: bool = True
) -> None:
    text = counterexample_text(outcome, solution, backend)
    path.write_text(signed(text) if own else text, encoding="utf-8")


def counterexample_text(outcome: Outcome, solution: Solution, backend: str) -> str:
    """Returns the file's text without a signature, so that a replay does not trust its code."""
    trial, violation = outcome.replay, outcome.judgement.violations[0]
    data = {
        "format": FORMAT,
        "property": violation.property,
        "message": violation.message,
        "shown_by": len(outcome.events)
        if violation.at_end
        else max(violation.events, default=0) + 1,
        "backend": backend,
        "scenario": scenario_data(replace(trial.scenario, program=_bare_keys(solution))),
        "dice": encode(trial.schedule),
        "solution": encode(replace(solution, python=solution.python or OWN_PYTHON)),
        "events": [encode_event(event) for event in outcome.events],
    }
    if adapter := _adapter_of(solution):
        data["adapter_signature"] = signing.sign(adapter)
    return _text(data)


def _bare_keys(solution: Solution) -> ProgramKeys | None:
    """Returns empty keys for a program. They mark it as one, and its solution has the rest."""
    return ProgramKeys() if solution.program else None


def _adapter_of(solution: Solution) -> Solution | None:
    """A program's adapter alone, in a form that can be signed."""
    if not solution.program or not solution.program.adapter:
        return None
    return Solution("", "", {}, program=Program(adapter=solution.program.adapter))


def signed(text: str) -> str:
    """Marks a counterexample's code as this user's own, which a replay runs with their rights."""
    data = json.loads(text)
    signature = signing.sign(decode(Solution, data["solution"]))
    return _text(data | {"signature": signature}) if signature else text


def _text(data: dict[str, Any]) -> str:
    entries = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    return f"{{\n{entries}\n}}\n"


def read_counterexample(path: Path) -> Counterexample:
    path = path / COUNTEREXAMPLE if path.is_dir() else path
    with reading(path, "is not a counterexample. A failed `partita check` writes one.", re.error):
        data = json.loads(path.read_bytes())
        require_format(path, data, FORMAT)
        solution = _checked(decode(Solution, data["solution"]), path)
        # Keys that name files or commands count only inside the solution, which is signed.
        asked = {k: v for k, v in data["scenario"].items() if k not in ("program", "adapter")}
        if solution.program:
            asked["program"] = {}
        scenario = parse_scenario(asked, find, lambda keys: str(path))
        if scenario.system:  # It would start a Compose file, which no signature covers.
            raise InputError(f"{path} names a Compose file, and such a run cannot be replayed.")
        scenario = replace(scenario, program=_bare_keys(solution))
        events = [decode_event(event) for event in data["events"]]
        trial = Trial(scenario, decode(Schedule, data["dice"]))
        backend = resolve(data["backend"], ["sim", "process", "compose"], "backend")
        shown_by = int(data["shown_by"])
        own = signing.verify(solution, str(data.get("signature")))
        property = str(data["property"])
        adapter, signature = _adapter_of(solution), str(data.get("adapter_signature"))
        own_adapter = bool(adapter and signing.verify(adapter, signature))
        return Counterexample(
            trial, solution, backend, property, events, shown_by, own, own_adapter
        )


def _checked(solution: Solution, path: Path) -> Solution:
    """Refuses file names that lead out of the solution's folder."""
    texts = (solution.folder, solution.python, *solution.executables)
    if solution.main not in solution.files or not all(isinstance(each, str) for each in texts):
        raise ValueError(solution.main)
    names = list(solution.files)
    if program := solution.program:
        _require_texts(program)
        names += [*program.files, *(program.adapter.files if program.adapter else ())]
    for name in names:
        place = PurePath(name)
        if place.anchor or ".." in place.parts or not place.parts or "\0" in name:
            raise InputError(f"{path} names a file outside its solution: {name[:100]!r}.")
    return solution


def _require_texts(program: Program) -> None:
    """Raises TypeError, or another error of reading, for keys that no partita.yaml could give."""
    texts = [*program.command, program.build, program.image, program.metrics_path]
    texts += [*program.env.values(), *program.files.values()]
    texts += [program.peers.format, program.peers.separator]
    for each in program.reports:
        texts += [each.report, re.compile(each.pattern).pattern, *each.fields.values()]
    if "\0" in "".join(texts) or (program.shell and len(program.command) != 1):
        raise ValueError(program.command)
    if program.adapter and program.adapter.main not in program.adapter.files:
        raise ValueError(program.adapter.main)
    if "adapter" in program.given or not 0 < program.start_timeout_s <= MAX_START_TIMEOUT_S:
        raise ValueError(program.given)
    ProgramSection.model_validate(program.given)
    check_program(program, None)
