"""Draws random procedures, and random variables to call them on."""

from partita.kit import Stream
from partita.problems.rpc_stubs.semantics import Parameter
from partita.problems.rpc_stubs.values import Value, datum_of
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Invocation, Procedure, Step

_TYPES = ("int", "int[]", "string", "double")
_MODES = ("in", "inout", "out", "ref")
_NAMES = ("a", "b", "c", "in_d", "outer", "ref2")
_INTS = (0, -1, 255, 256, 2**31 - 1, -(2**31))
_DOUBLES = (0.5, 0.0, 0.1, -2.0, 1e300, 5e-324)
_TEXTS = ("", "abcd", "é", "a, b", "日本", "a\0", " 🙂")
_LONG = 300


def draw_value(choices: Stream, kind: str) -> Value:
    """Draws an edge value half of the time, and otherwise one of too many for a client to guess."""
    edge = choices.chance(0.5)
    if kind == "int":
        return choices.pick(_INTS) if edge else 1 + choices.below(9_999)
    if kind == "double":
        return choices.pick(_DOUBLES) if edge else (1 + choices.below(9_999)) / 10
    if choices.chance(0.02):
        return "x" * _LONG if kind == "string" else tuple(range(_LONG))
    if kind == "string":
        return choices.pick(_TEXTS) if edge else f"s{choices.below(10 ** choices.between(1, 4))}"
    count = choices.pick([1, 0, 2, 3])
    return tuple(choices.pick(_INTS) if edge else choices.below(100) for _ in range(count))


def draw_procedure(choices: Stream, name: str) -> Procedure:
    """Draws a procedure whose parameters mostly share a type, so one variable fits several."""
    usual = choices.pick(_TYPES)
    parameters = [
        Parameter(choices.pick(_MODES), choices.pick([usual, usual, choices.pick(_TYPES)]), each)
        for each in _NAMES[: choices.pick([1, 2, 2, 2, 3, 3, 4, 6, 0])]
    ]
    ready = [each for each in parameters if each.mode != "out"]

    def step(target: Parameter, *, assign: bool) -> Step:
        sources = [each.name for each in ready if each.type == target.type]
        if sources and choices.chance(0.4):
            return Step(target=target.name, assign=assign, source=choices.pick(sources))
        constant = datum_of(draw_value(choices, target.type))
        return Step(target=target.name, assign=assign, constant=constant)

    body = []
    for parameter in parameters:
        if parameter.mode == "out":
            body.append(step(parameter, assign=True))
            ready.append(parameter)
    for _ in range(choices.between(1, 5) if parameters else 0):
        body.append(step(choices.pick(parameters), assign=choices.chance(0.2)))
    return Procedure(signature=f"{name}({', '.join(map(str, parameters))})", body=body)


def draw_invocation(choices: Stream, name: str, parameters: list[Parameter]) -> Invocation:
    """Draws variables in any order. One may be passed several times, and one not at all."""
    types: list[str] = ["int"] if choices.chance(0.3) else []
    arguments = []
    for parameter in parameters:
        alike = [at for at, kind in enumerate(types) if kind == parameter.type]
        if alike and choices.chance(0.4):
            arguments.append(choices.pick(alike))
        else:
            arguments.append(len(types))
            types.append(parameter.type)
    order = choices.shuffled(range(len(types)))
    return Invocation(
        procedure=name,
        memory=[datum_of(draw_value(choices, types[at])) for at in order],
        arguments=map(order.index, arguments),
    )
