"""Checks the names that a program's keys use: placeholders, reports and their fields."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from google.protobuf.json_format import ParseDict, ParseError

from partita.engine.assumptions import views
from partita.engine.launch import ENTRY_PLACEHOLDERS, NODE_PLACEHOLDERS, PLACEHOLDER, VARIABLES
from partita.engine.settings import KeyProblem, at
from partita.engine.spec import Algorithm
from partita.model.errors import InputError, resolve, suggest
from partita.model.program import Program, ReportPattern

_OF_THE_LAB = ("params.", "ids.", "addresses.")
_OWN_PYTHON = re.compile(r"(?<!\S)(\./)?\.?venv/(bin|Scripts)/\w+")
_IN_PATHS = ("id", "index", "role")
_OTHER_NAMES = {name.lower(): key for name, key in VARIABLES.items()}


def check_program(program: Program, algorithm: Algorithm | None) -> tuple[ReportPattern, ...]:
    """Returns the report patterns, with names spelt as in the problem. Raises KeyProblem."""
    known = [*NODE_PLACEHOLDERS, *(_lab_placeholders(algorithm) if algorithm else ())]
    texts: list[tuple[tuple[str, ...], str]] = [(("command",), word) for word in program.command]
    texts += [(("env", name), text) for name, text in program.env.items()]
    texts += [(("files", path), text) for path, text in program.files.items()]
    for key, text in texts:
        with at(*key):
            for name in _names(text):
                if algorithm or not name.startswith(_OF_THE_LAB):
                    _require_known(name, known)
    if not program.build and (own := _OWN_PYTHON.search(" ".join(program.command))):
        message = f"{own[0]} is left out of the program. Write `python`, which has grpcio."
        raise KeyProblem(message, "command")
    for path in program.files:
        with at("files", path):
            if others := set(_names(path)) - set(_IN_PATHS):
                allowed = ", ".join(f"{{{name}}}" for name in _IN_PATHS)
                raise InputError(f"a file's name may have {allowed}, but not {{{min(others)}}}.")
    with at("peers", "format"):
        for name in _names(program.peers.format):
            _require_known(name, ENTRY_PLACEHOLDERS)
    if used := set(_names(program.build)).intersection(known):
        message = f"the build runs once for all nodes, so it cannot use {{{min(used)}}}."
        raise KeyProblem(message, "build")
    if not algorithm:
        return program.reports
    return tuple(_checked_report(each, algorithm) for each in program.reports)


def _names(text: str) -> Iterator[str]:
    return (found["name"] for found in PLACEHOLDER.finditer(text) if found["name"])


def _require_known(name: str, known: Collection[str]) -> None:
    if name in known:
        return
    word = name.lower().replace("-", "_")
    meant = re.sub(r"^param[_.]", "params.", _OTHER_NAMES.get(word, word))
    if f"params.{meant}" in known:
        meant = f"params.{meant}"
    if meant.startswith(_OF_THE_LAB):
        alike = [each for each in known if each.startswith(meant.partition(".")[0] + ".")]
        if not alike:
            what = "parameters" if meant.startswith("params.") else "roles"
            raise InputError(f"unknown placeholder {{{name[:100]}}}. This lab has no {what}.")
        known = alike
    advice = suggest(f"{{{meant}}}", (f"{{{each}}}" for each in known))
    raise InputError(
        f"unknown placeholder {{{name[:100]}}}. {advice} For the text itself, double the braces."
    )


def _lab_placeholders(algorithm: Algorithm) -> list[str]:
    nodes = tuple(range(1, algorithm.search_nodes[1] + 1))
    shape = next(iter(algorithm.model.shapes), None)
    workload = algorithm.problem.workload()
    scenario = algorithm.scenario(nodes, algorithm.default_params, workload, topology=shape)
    params = {**algorithm.default_params, **algorithm.params.derived(scenario)}
    known = views(algorithm.model, nodes, shape).values()
    roles = sorted({role for view in known for role in view.roles.values()})
    return [
        *(f"params.{name}" for name in params),
        *(f"params.{name}.ms" for name, value in params.items() if isinstance(value, float)),
        *(f"{kind}.{role}" for role in roles for kind in ("ids", "addresses")),
    ]


def _checked_report(pattern: ReportPattern, algorithm: Algorithm) -> ReportPattern:
    with at("reports", pattern.report):
        if not (reports := algorithm.contract.reports):
            raise InputError(f"{algorithm.name} has no reports, so this key has no use.")
        name = resolve(pattern.report, reports, "report")
        fields = reports[name].DESCRIPTOR.fields_by_name
        named = [*re.compile(pattern.pattern).groupindex, *pattern.fields]
        for field in named:
            if field not in fields:
                raise InputError(f"{name} has no field {field[:100]}. {suggest(field, fields)}")
        if fields and not named:
            first = next(iter(fields))
            raise InputError(
                f"this gives no field of {name}. Name a group after one, as in (?P<{first}>\\w+)."
            )
        for field, value in pattern.fields.items():
            with at("fields", field):
                for placeholder in _names(value):
                    _require_known(placeholder, ["id"])
                text = value.replace("{id}", "1")
                is_bool = fields[field].type == fields[field].TYPE_BOOL
                truth = {"true": True, "false": False}.get(text.lower(), text)
                try:
                    ParseDict({field: truth if is_bool else text}, reports[name]())
                except ParseError:
                    raise InputError(f"{value[:60]!r} is no value of {name}.{field}.") from None
    return replace(pattern, report=name)
