"""Checks a scenario against the ordinary program that will run it."""

from collections.abc import Collection
from dataclasses import replace

from partita.engine.descriptors import files_of
from partita.engine.scenario_file import check_planned
from partita.engine.settings import at, placed
from partita.engine.spec import Algorithm
from partita.model.errors import resolve
from partita.model.faults import Planned
from partita.model.program import Program, ProgramKeys
from partita.model.scenario import Scenario
from partita.model.setup import Solution


def fitted(scenario: Scenario, solution: Solution, algorithm: Algorithm) -> Scenario:
    """Returns the scenario as this solution runs it. Raises InputError if it cannot.

    This runs the program's adapter, to see which calls it has.
    """
    program = solution.program
    algorithm.require_support(program=bool(program), own_protocol=scenario.own_protocol)
    scenario = replace(scenario, program=(scenario.program or ProgramKeys()) if program else None)
    if program and program.adapter:
        from partita.engine import adapter  # It imports gRPC.

        scenario = adapter.fit(scenario, program.adapter, algorithm.contract)
        algorithm.require_calls(scenario.missing_calls)
    names = message_types(program, algorithm, own_protocol=scenario.own_protocol)
    with placed(lambda path: ""):
        faults = [
            _with_known_trigger(check_planned(planned, algorithm, scenario, index), names, index)
            for index, planned in enumerate(scenario.faults)
        ]
    return replace(scenario, faults=tuple(faults))


def message_types(
    program: Program | None, algorithm: Algorithm, *, own_protocol: bool
) -> Collection[str] | None:
    """Returns the names that peer messages can have in the trace, or None if any may."""
    contract = algorithm.contract
    if not program:
        return contract.peer_messages
    rpcs = list(contract.client_rpcs)
    if own_protocol:
        services = [each for f in files_of(program.protos) for each in f.services_by_name.values()]
        own = [each for each in services if each.full_name != algorithm.api.client_service]
        if not own:  # Its `.proto` files are not in its folder.
            return None
        rpcs = [*(method.name for service in own for method in service.methods), *rpcs]
    labs = () if own_protocol else contract.peer_messages
    return [*labs, *(name for rpc in dict.fromkeys(rpcs) for name in (rpc, f"{rpc} reply"))]


def _with_known_trigger(planned: Planned, names: Collection[str] | None, index: int) -> Planned:
    after = planned.after
    if not after or after.step not in ("sends", "receives") or names is None:
        return planned
    with at("faults", index, "after", after.step):
        return replace(planned, after=replace(after, name=resolve(after.name, names, "message")))
