"""The effect that a call of a procedure must have, whether it is local or remote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partita.problems.rpc_stubs.values import TYPES, Value, value_of
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Interface, Step

_PARAMETER = re.compile(r"(in|out|inout|ref) (int|double|string|int\[\]) (\w+)")
_ZEROS: dict[str, Value] = {"int": 0, "double": 0.0, "string": "", "int[]": ()}


class Parameter(NamedTuple):
    mode: str
    type: str
    name: str

    @property
    def comes_back(self) -> bool:
        return self.mode in ("out", "inout")

    def __str__(self) -> str:
        return " ".join(self)


class Definition(NamedTuple):
    signature: str
    parameters: list[Parameter]
    body: Sequence[Step]

    def takes(self, memory: Sequence[Value], arguments: Sequence[int]) -> bool:
        """Returns True if the arguments are variables of the parameters' types."""
        given = [TYPES[type(memory[at])] if at < len(memory) else None for at in arguments]
        return given == [parameter.type for parameter in self.parameters]


def definitions(interface: Interface) -> dict[str, Definition]:
    """Returns the procedures by name, without those that have a step that makes no sense."""
    found = {}
    for procedure in interface.procedures:
        parameters = [Parameter(*words) for words in _PARAMETER.findall(procedure.signature)]
        types = {parameter.name: parameter.type for parameter in parameters}
        if len(types) == len(parameters) and all(
            _is_well_typed(step, types) for step in procedure.body
        ):
            name = procedure.signature.partition("(")[0]
            found[name] = Definition(procedure.signature, parameters, procedure.body)
    return found


def _is_well_typed(step: Step, types: dict[str, str]) -> bool:
    operand = types.get(step.source) if step.source else TYPES.get(type(value_of(step.constant)))
    return step.target in types and types[step.target] == operand


@dataclass(slots=True)
class Effect:
    """What the execution of one call does."""

    memory: list[Value]
    """The caller's variables afterwards."""
    results: list[Value] = field(default_factory=list)
    """What the Reply carries."""
    read: dict[int, Value] = field(default_factory=dict)
    """By index, the variables whose first value the body needs through a pointer."""
    written: dict[int, Value] = field(default_factory=dict)
    """By index, the last value that it writes through a pointer."""
    accesses: int = 0
    """The number of reads and writes through pointers."""


def effect(
    definition: Definition, memory: Sequence[Value], arguments: Sequence[int], *, local: bool
) -> Effect:
    """Executes the procedure, as a local call or through stubs."""
    # The caller's variables come first, and the procedure's own copies after them.
    cells: list[Any] = list(memory)
    size, outcome = len(memory), Effect([])
    place: dict[str, int] = {}
    for (mode, kind, name), at in zip(definition.parameters, arguments, strict=True):
        if mode == "ref" or (local and mode != "in"):
            place[name] = at
        else:
            place[name] = len(cells)
            cells.append(_ZEROS[kind] if mode == "out" else cells[at])

    def read(name: str) -> Any:
        if (at := place[name]) < size:
            outcome.accesses += 1
            if at not in outcome.written:
                outcome.read[at] = cells[at]
        return cells[at]

    for step in definition.body:
        value = read(step.source) if step.source else value_of(step.constant)
        if not step.assign:
            value = read(step.target) + value
        if isinstance(value, int):
            value = (value + 2**31) % 2**32 - 2**31
        at = place[step.target]
        cells[at] = value
        if at < size:
            outcome.accesses += 1
            outcome.written[at] = cells[at]
    outcome.memory = cells[:size]
    for parameter, at in zip(definition.parameters, arguments, strict=True):
        if parameter.comes_back:
            outcome.results.append(cells[place[parameter.name]])
            outcome.memory[at] = outcome.results[-1]
    return outcome
