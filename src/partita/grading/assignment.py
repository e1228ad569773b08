"""Reads and checks assignment files."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from partita.cluster.interpreters import PYTHONS
from partita.engine import lab_folder
from partita.engine.program_schema import EvenIfEmpty, ProgramSection
from partita.engine.scenario_file import parse_scenario
from partita.engine.settings import (
    Duration,
    KeyProblem,
    Settings,
    at,
    parse_whole,
    placed,
    validated,
)
from partita.engine.spec import Algorithm
from partita.engine.yaml_file import KeyPath, YamlFile
from partita.grading.course_files import parse_adapter, parse_provided
from partita.grading.part import SCENARIOS, Part
from partita.grading.points import format_points, parse_points
from partita.model.errors import InputError, resolve
from partita.model.limits import MAX_GRADED_NODES, MAX_PART_ITEMS, MAX_PARTS
from partita.model.scenario import Scenario
from partita.model.shipped import shipped_scenarios
from partita.problems import find, find_from, is_path
from partita.search.stages import stages_of

DEFAULT_PYTHON = "3.11"
"""It must never depend on the machine, and changing it would change grades."""
PUBLIC_COPY = "assignment.yaml"
"""The students' copy, which `new` writes into their folder."""
_MOST_FOLDERS = 4
"""How far below that folder a part's file can lie."""
_OUR_IMAGE = re.compile(r"partita-(python-grpc|java|go)(:|$)")
_WORD = r"\w[\w. -]{0,59}(?<![. ])"


@dataclass(frozen=True)
class Assignment:
    title: str
    parts: tuple[Part, ...]
    images: tuple[str, ...]
    """What a submission may start from, besides Partita's own. Those that parts name are in it."""
    time_limit_s: float | None

    @property
    def points(self) -> float:
        return round(sum(part.points for part in self.parts), 6)

    @property
    def python(self) -> str:
        """The version that solutions run on."""
        return self.parts[0].python

    def try_adapters(self) -> None:
        """Runs each adapter's file. Raises InputError for one with which no program could pass."""
        for part in self.parts:
            if part.adapter:
                from partita.engine.adapter import load  # The simulator needs no gRPC.

                algorithm = find(part.algorithm)
                has = load(part.adapter, algorithm.contract).functions
                algorithm.require_calls(r for r in algorithm.contract.client_rpcs if r not in has)

    def require_private_parts(self) -> None:
        """Refuses the students' copy, which would give points for scenarios that never ran."""
        for part in self.parts:
            if SCENARIOS in part.withheld:
                raise InputError(
                    f"this is the students' copy, in which part {part.name} lacks its private "
                    "scenarios. Use the file that it was made from."
                )


def _listed(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _python(value: object) -> str:
    if value not in PYTHONS:
        raise ValueError(f"write one of the versions {', '.join(PYTHONS)}.")
    return str(value)


_Points = Annotated[float, BeforeValidator(parse_points)]
_Seed = Annotated[int, BeforeValidator(lambda value: parse_whole(value, "a seed", 0, 2**63 - 1))]
_List = BeforeValidator(_listed), Field(max_length=MAX_PART_ITEMS)


class _Private(Settings):
    seeds: Annotated[tuple[_Seed, ...], *_List] = ()
    scenarios: Annotated[tuple[Any, ...], *_List] = ()
    withheld: Annotated[tuple[Literal["seeds", "scenarios"], ...], *_List] = ()


class _PartSection(Settings):
    algorithm: str
    name: str | None = None
    file: str | None = None
    points: _Points | None = None
    stages: dict[str, _Points] | None = None
    params: Any = None
    scenarios: Annotated[tuple[Any, ...], *_List] = ()
    private: _Private | None = None
    plain_grpc: bool = False
    program: Annotated[ProgramSection | None, EvenIfEmpty] = None
    own_protocol: bool = False
    settle: Annotated[Duration, Field(gt=0)] | None = None
    adapter: Any = None
    provided: Any = None
    reference: str | None = None


class _AssignmentFile(Settings):
    title: Annotated[str, Field(min_length=1, max_length=200)]
    parts: Annotated[list[_PartSection], Field(min_length=1, max_length=MAX_PARTS)]
    python: Annotated[str, BeforeValidator(_python)] = DEFAULT_PYTHON
    images: Annotated[tuple[str, ...], *_List] = ()
    time_limit: Annotated[Duration, Field(ge=1)] | None = None


def read_assignment(path: Path) -> Assignment:
    file = YamlFile(path)
    with placed(file.place):
        data = validated(_AssignmentFile, file.data)
        parts: list[Part] = []
        for index, section in enumerate(data.parts):
            with at("parts", index):
                part = _part(section, len(data.parts) > 1, path.parent, data.python)
                for key in ("name", "file"):
                    if (value := getattr(part, key).lower()) in (
                        getattr(other, key).lower() for other in parts
                    ):
                        message = f"two parts have the {key} {value}. Give each its own."
                        raise KeyProblem(message, key)
            parts.append(part)
    title = " ".join(data.title.split())
    named = (part.given_program.image for part in parts)
    images = dict.fromkeys([*data.images, *(n for n in named if n and not _OUR_IMAGE.match(n))])
    return Assignment(title, tuple(parts), tuple(images), data.time_limit)


def python_around(folder: Path, algorithm: str) -> str:
    """Returns the Python of the assignment in whose folder a solution lies, or else nothing."""
    for above in [folder, *folder.parents][: _MOST_FOLDERS + 1]:
        with suppress(InputError):  # There is none, or it is another tool's file.
            file = YamlFile(above / PUBLIC_COPY)
            with placed(file.place):  # Only its keys are read, so no lab that it names is run.
                assignment = validated(_AssignmentFile, file.data)
            if any(PurePosixPath(part.algorithm).name == algorithm for part in assignment.parts):
                return assignment.python
    return ""


def _part(section: _PartSection, one_of_several: bool, folder: Path, python: str) -> Part:
    with at("algorithm"):
        algorithm = find_from(folder, section.algorithm)
        # Which folder has that name depends on earlier commands, and a grade must not.
        if algorithm.name in lab_folder.loaded and not is_path(section.algorithm):
            raise InputError(f"give the path of this lab's folder, as in ./{algorithm.name}.")
    name = section.name or algorithm.name
    if not re.fullmatch(_WORD, name):
        raise KeyProblem("a name has up to 60 letters, digits, spaces, dots and hyphens.", "name")
    file = section.file or (f"{name}/solution.py" if one_of_several else "solution.py")
    file = PurePosixPath(file.replace("\\", "/")).as_posix()
    if not re.fullmatch(rf"({_WORD}/){{0,3}}{_WORD}", file):
        raise KeyProblem("write a path inside the submission, like lab/solution.py.", "file")
    if not file.lower().endswith((".py", "dockerfile")):
        if PurePosixPath(file).suffix:
            raise KeyProblem("this is a .py file, a Dockerfile or a folder.", "file")
        file += "/solution.py"
    checked = validated(algorithm.params, section.params, "params")
    params = {key: value for key, value in checked if key in checked.model_fields_set}
    private = section.private or _Private()
    withheld: tuple[str, ...] = private.withheld
    if section.private is not None and not private.model_fields_set:
        withheld = (SCENARIOS,)  # Students' copies from version 0.1 say only `private: {}`.

    def scenarios(items: tuple[Any, ...], *path: str) -> tuple[Scenario, ...]:
        return tuple(
            _scenario(item, algorithm, params, folder, (*path, index), section)
            for index, item in enumerate(items)
        )

    has_scenarios = bool(section.scenarios or private.scenarios) or SCENARIOS in withheld
    stages = _stage_points(section, algorithm, params, has_scenarios)
    points = sum(stages.values()) if section.points is None else section.points
    if not points:
        raise KeyProblem("a part needs points above 0.", "points")
    part = Part(
        name,
        algorithm.name,
        file,
        round(points, 6),
        stages,
        params,
        scenarios(section.scenarios, "scenarios"),
        section.plain_grpc,
        private.seeds,
        scenarios(private.scenarios, "private", "scenarios"),
        withheld,
        python,
    )
    if part.rest < 0:
        raise KeyProblem(f"these add up to more than the part's {format_points(points)}.", "stages")
    return _with_program(part, section, algorithm, folder)


def _with_program(part: Part, section: _PartSection, algorithm: Algorithm, folder: Path) -> Part:
    """Adds what the part says of ordinary programs."""
    part = replace(part, own_protocol=section.own_protocol, settle_s=section.settle)
    adapter = section.adapter
    if section.program is not None:
        with at("program"):
            keys = dict(section.program.checked(folder, algorithm).values)
        if adapter and "adapter" in keys:
            raise KeyProblem("`program` names an adapter too. Keep one.", "adapter")
        adapter = keys.pop("adapter", adapter)
        part = replace(part, program=keys)
    with at("adapter"):
        part = replace(part, adapter=parse_adapter(adapter, folder) if adapter else None)
    with at("provided"):
        part = replace(part, provided=parse_provided(section.provided or [], folder))
    if section.reference:
        if not (reference := folder / section.reference.replace("\\", "/")).is_dir():
            raise KeyProblem(f"there is no folder {reference}.", "reference")
        part = replace(part, reference=reference.resolve())
    with at("own_protocol" if part.own_protocol else "program"):
        algorithm.require_support(program=part.wants_program, own_protocol=part.own_protocol)
    return part


def _stage_points(
    section: _PartSection, algorithm: Algorithm, params: Mapping[str, Any], has_scenarios: bool
) -> dict[str, float]:
    steps = [stage.name for stage in stages_of(algorithm, params)]
    steps += [SCENARIOS] if has_scenarios else []
    given = {}
    for key, points in (section.stages or {}).items():
        with at("stages", key):
            if key.lower() == SCENARIOS and SCENARIOS not in steps:
                raise InputError("this part has no scenarios to give points for.")
            given[resolve(key, steps, "stage")] = points
    return {name: given[name] for name in steps if name in given}


def _scenario(
    item: Any,
    algorithm: Algorithm,
    params: Mapping[str, Any],
    folder: Path,
    path: KeyPath,
    part: _PartSection,
) -> Scenario:
    """Reads a scenario: a file beside the assignment, a ready one's name, or keys in place."""
    with at(*path):
        file = None
        if isinstance(item, str):
            beside = folder / item.replace("\\", "/")
            file = YamlFile(beside if beside.exists() else shipped_scenarios().get(item, beside))
            item = file.data
        if not isinstance(item, dict):
            raise InputError("a scenario is a file's name, or keys and values.")
        data: dict[str, Any] = {"algorithm": algorithm.name}
        if part.own_protocol:
            data["own_protocol"] = True
        if part.settle:
            data["settle"] = part.settle
        data |= {key.lower().replace("-", "_"): item[key] for key in item}
        if "compose" in data:
            raise InputError("a graded scenario runs the student's solution, and no Compose file.")
        if "program" in data or "adapter" in data:
            raise InputError("all of a part's runs start one program. Give its keys in the part.")
        if part.program is not None or part.own_protocol or part.adapter:
            data["program"] = {}  # So that a fault which no program can have is refused.
        if isinstance(own := data.get("params") or {}, dict):
            data["params"] = {**params, **{key.lower(): own[key] for key in own}}
        lookup = partial(find_from, beside.parent if file else folder)
        scenario = parse_scenario(data, lookup, file.place if file else lambda keys: "")
        if scenario.algorithm != algorithm.name:
            raise InputError(f"this is a scenario of {scenario.algorithm}, not {algorithm.name}.")
        if departures := algorithm.model.departures(scenario):
            raise InputError(
                f"a right solution could fail this, since it leaves the model by "
                f"{', '.join(departures)}. The model is: {algorithm.model.under(scenario.params)}."
            )
        if scenario.violates or scenario.network.direct:
            raise InputError("a graded scenario expects `pass`, and has no direct mode.")
        if len(scenario.nodes) > MAX_GRADED_NODES:
            raise InputError(f"a graded scenario has at most {MAX_GRADED_NODES} nodes.")
    return replace(scenario, program=None)
