"""Reads the solutions and scenarios that a command names. Commands import it when they run."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from partita.cli.options import parsed
from partita.cli.output import note
from partita.cluster.interpreters import OWN_PYTHON
from partita.engine.overrides import Overrides
from partita.engine.program_fit import fitted
from partita.engine.program_source import read_keys
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_reference, read_solution
from partita.engine.spec import Algorithm
from partita.engine.system_source import read_system
from partita.engine.variants import reference_for
from partita.engine.yaml_file import YamlFile
from partita.model.errors import InputError, suggest
from partita.model.program import ProgramKeys
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.shipped import shipped_scenarios
from partita.model.units import parse_duration
from partita.problems import find, find_from


def solution_at(
    path: Path | None,
    algorithm: Algorithm,
    keys: ProgramKeys | None = None,
    *,
    own_protocol: bool = False,
    trusted: bool = True,
) -> Solution:
    """Reads a solution. One in an assignment's folder is held to that assignment's Python.

    With `keys` it is an ordinary program, and by default the one in their folder.
    """
    algorithm.require_support(program=bool(keys), own_protocol=own_protocol)
    if keys and not path:
        path = Path(keys.folder)
    try:
        if not path:
            return read_reference(algorithm)
        solution = read_solution(path, keys, algorithm, trusted=trusted, own_protocol=own_protocol)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}.") from None
    return _on_assignments_python(solution, algorithm.name)


def solution_for(scenario: Scenario, path: Path | None) -> tuple[Scenario, Solution]:
    """Reads the solution for a scenario, and returns the scenario as that solution runs it."""
    algorithm = find(scenario.algorithm)
    if scenario.system and path:
        raise InputError("--impl: this scenario's nodes come from its Compose file.")
    solution = read_system(scenario, algorithm) if scenario.system else solution_in(scenario, path)
    return fitted(scenario, solution, algorithm), solution


def solution_in(scenario: Scenario, path: Path | None) -> Solution:
    """Reads the solution at `path`, or else the scenario's own program or the reference."""
    algorithm = find(scenario.algorithm)
    if path or scenario.program:
        return solution_at(path, algorithm, scenario.program, own_protocol=scenario.own_protocol)
    algorithm.require_support(program=False, own_protocol=scenario.own_protocol)
    return reference_for(algorithm, scenario)


def _on_assignments_python(solution: Solution, algorithm: str) -> Solution:
    from partita.grading.assignment import python_around  # A reference needs none of grading.
    from partita.grading.pythons import runnable, stand_in_notice

    stated = replace(solution, python=python_around(Path(solution.folder), algorithm))
    solution = runnable(stated, note)
    if solution.python != stated.python:
        note(stand_in_notice(stated.python, note))
    elif solution.python not in ("", OWN_PYTHON):
        note(f"Using Python {solution.python}, as the assignment's folder asks")
    return solution


def scenario_at(name: str, overrides: Overrides | None = None) -> Scenario:
    """Reads a scenario from a file, or else one of those that come with Partita."""
    path, ready = Path(name), shipped_scenarios()
    if not os.path.exists(name) and path.name == name and not path.suffix:  # noqa: PTH110
        if name not in ready:
            raise InputError(
                f"there is no file or ready scenario {name[:100]}. {suggest(name, ready)}"
            )
        path = ready[name]
    return read_scenario(path, partial(find_from, path.parent), overrides)


def settle_seconds(text: str | None) -> float | None:
    if text is None:
        return None
    if (seconds := parsed(parse_duration, text, "--settle")) <= 0:
        raise InputError("--settle: this must be longer than 0s.")
    return seconds


def overrides(own_protocol: bool, settle: str | None, program: Path | None) -> Overrides:
    """Returns the scenario keys that `--own-protocol`, `--settle` and `--program` set."""
    values: dict[str, Any] = {"own_protocol": True} if own_protocol else {}
    if settle_seconds(settle):
        values["settle"] = settle
    if not program:
        return Overrides(values)
    keys = read_keys(program)
    values["program"] = {**keys.values, "folder": keys.folder}
    return Overrides(values, YamlFile(program, optional=True).place)
