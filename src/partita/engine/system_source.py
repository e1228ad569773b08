"""Describes an existing system as a solution: an ordinary program that Compose starts."""

from pathlib import Path

from partita.engine.program_source import read_adapter
from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.program import Program
from partita.model.scenario import Scenario
from partita.model.setup import Solution


def read_system(scenario: Scenario, algorithm: Algorithm) -> Solution:
    """Returns a program that has nothing but the scenario's adapter."""
    assert scenario.system
    if algorithm.problem.reports and not algorithm.problem.programs.reports_optional:
        raise InputError(
            f"{algorithm.name} is judged by its nodes' reports, and of an existing system only "
            "the client calls are seen. Choose a store, like raft, or a lock, like ricart-agrawala."
        )
    for file in map(Path, scenario.system.files):
        if not file.is_file():
            raise InputError(f"there is no file {file}.")
    keys = dict(scenario.program.values) if scenario.program else {}
    if others := sorted(keys.keys() - {"adapter"}):
        raise InputError(f"program.{others[0]}: the Compose file says how this system runs.")
    if "adapter" in keys and not scenario.system.client_ports:
        raise InputError(
            "an adapter needs the client port: `port` under `compose`, or --client-port."
        )
    adapter = read_adapter(Path(keys["adapter"])) if "adapter" in keys else None
    main = Path(scenario.system.files[0])
    return Solution(str(main.parent), main.name, {main.name: b""}, program=Program(adapter=adapter))
