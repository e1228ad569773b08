"""Describes an existing system as a solution: an ordinary program that Compose starts."""

from pathlib import Path

from partita.engine.program_schema import ProgramSection
from partita.engine.program_source import read_adapter
from partita.model.errors import InputError
from partita.model.scenario import Scenario
from partita.model.setup import Solution

_PROGRAM_KEYS = {"adapter", "reports"}


def read_system(scenario: Scenario) -> Solution:
    """Returns a program that has only the scenario's adapter and its patterns for reports."""
    assert scenario.system
    for file in map(Path, scenario.system.files):
        if not file.is_file():
            raise InputError(f"there is no file {file}.")
    keys = dict(scenario.program.values) if scenario.program else {}
    if others := sorted(keys.keys() - _PROGRAM_KEYS):
        raise InputError(f"program.{others[0]}: the Compose file says how this system runs.")
    adapter = read_adapter(Path(keys["adapter"])) if "adapter" in keys else None
    main = Path(scenario.system.files[0])
    program = ProgramSection.model_validate(keys).program(adapter)
    return Solution(str(main.parent), main.name, {main.name: b""}, program=program)
