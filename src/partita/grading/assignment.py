"""Assignment files: read and checked, and written back without their private parts."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field

from partita.cluster.interpreters import PYTHONS
from partita.engine.scenario_file import parse_scenario, scenario_data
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
from partita.grading.points import format_points, parse_points
from partita.model.errors import InputError, resolve
from partita.model.limits import MAX_GRADED_NODES, MAX_PART_ITEMS, MAX_PARTS
from partita.model.scenario import Scenario
from partita.model.shipped import shipped_scenarios
from partita.model.units import format_duration
from partita.problems import find
from partita.search.stages import stages_of

SCENARIOS = "scenarios"
"""The step after the stages, which can have points as they can."""
SEEDS = "seeds"
DEFAULT_PYTHON = "3.11"
"""It must never depend on the machine, and changing it would change grades."""
PUBLIC_COPY = "assignment.yaml"
"""The students' copy, which `new` writes into their folder."""
_MOST_FOLDERS = 4
"""How far below that folder a part's file can lie."""
_WORD = r"\w[\w. -]{0,59}(?<![. ])"


@dataclass(frozen=True)
class Part:
    name: str
    algorithm: str
    file: str
    points: float
    stages: Mapping[str, float]
    """Points by step, in the order in which the steps are taken."""
    params: Mapping[str, Any]
    scenarios: tuple[Scenario, ...]
    plain_grpc: bool
    private_seeds: tuple[int, ...]
    private_scenarios: tuple[Scenario, ...]
    withheld: tuple[str, ...]
    """In the students' copy, which of `seeds` and `scenarios` grading adds."""
    python: str
    """The assignment's."""

    @property
    def seeds(self) -> tuple[int, ...]:
        """The first is that of a default `check`."""
        return tuple(dict.fromkeys((0, *self.private_seeds)))

    @property
    def rest(self) -> float:
        """The points that no step has."""
        return round(self.points - sum(self.stages.values()), 6)

    @property
    def partial(self) -> Mapping[str, float]:
        """What a solution with a flaw can earn. It is never everything."""
        worth = [(name, points) for name, points in self.stages.items() if points]
        return dict(worth if self.rest else worth[:-1])

    @property
    def public(self) -> "Part":
        private = {SEEDS: self.seeds[1:], SCENARIOS: self.private_scenarios}
        withheld = tuple(kind for kind in private if private[kind] or kind in self.withheld)
        return replace(self, private_seeds=(), private_scenarios=(), withheld=withheld)


@dataclass(frozen=True)
class Assignment:
    title: str
    parts: tuple[Part, ...]
    images: tuple[str, ...]
    """What a submitted Dockerfile may start from, besides Partita's own."""
    time_limit_s: float | None

    @property
    def points(self) -> float:
        return round(sum(part.points for part in self.parts), 6)

    @property
    def python(self) -> str:
        """The version that solutions run on."""
        return self.parts[0].python

    def require_private_parts(self) -> None:
        """Refuses the students' copy, which would give points for scenarios that never ran."""
        for part in self.parts:
            if SCENARIOS in part.withheld:
                raise InputError(
                    f"this is the students' copy, in which part {part.name} lacks its private "
                    "scenarios. Use the file that it was made from."
                )


def _listed(value: object) -> object:
    return [] if value is None else value if isinstance(value, list) else [value]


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
    return Assignment(title, tuple(parts), data.images, data.time_limit)


def python_around(folder: Path, algorithm: str) -> str:
    """Returns the Python of the assignment in whose folder a solution lies, or else nothing."""
    for above in [folder, *folder.parents][: _MOST_FOLDERS + 1]:
        with suppress(InputError):  # There is none, or it is another tool's file.
            assignment = read_assignment(above / PUBLIC_COPY)
            if any(part.algorithm == algorithm for part in assignment.parts):
                return assignment.python
    return ""


def _part(section: _PartSection, one_of_several: bool, folder: Path, python: str) -> Part:
    with at("algorithm"):
        algorithm = find(section.algorithm)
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
            _scenario(item, algorithm, params, folder, (*path, index))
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
    item: Any, algorithm: Algorithm, params: Mapping[str, Any], folder: Path, path: KeyPath
) -> Scenario:
    """From a file beside the assignment, a ready scenario's name, or keys written in place."""
    with at(*path):
        file = None
        if isinstance(item, str):
            beside = folder / item.replace("\\", "/")
            file = YamlFile(beside if beside.exists() else shipped_scenarios().get(item, beside))
            item = file.data
        if not isinstance(item, dict):
            raise InputError("a scenario is a file's name, or keys and values.")
        data = {"algorithm": algorithm.name} | {key.lower(): item[key] for key in item}
        if isinstance(own := data.get("params") or {}, dict):
            data["params"] = {**params, **{key.lower(): own[key] for key in own}}
        scenario = parse_scenario(data, find, file.place if file else lambda keys: "")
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
    return scenario


def as_yaml(assignment: Assignment, *, private: bool) -> str:
    """One file that needs no other."""

    def given(**values: Any) -> dict[str, Any]:
        return {key: value for key, value in values.items() if value}

    parts = []
    for part in assignment.parts if private else (each.public for each in assignment.parts):
        data = given(
            name=part.name,
            algorithm=part.algorithm,
            file=part.file,
            points=part.points,
            stages=dict(part.stages),
            params=dict(part.params),
            scenarios=[scenario_data(each) for each in part.scenarios],
            plain_grpc=part.plain_grpc,
        )
        hidden = given(
            seeds=list(part.private_seeds),
            scenarios=[scenario_data(each) for each in part.private_scenarios],
            withheld=list(part.withheld),
        )
        parts.append(data | given(private=hidden))
    limit_s = assignment.time_limit_s
    data = given(
        title=assignment.title,
        python=assignment.python,
        images=list(assignment.images),
        time_limit=limit_s and format_duration(limit_s),
        parts=parts,
    )
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, default_flow_style=None)
