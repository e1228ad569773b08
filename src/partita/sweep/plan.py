"""Lists every run that a sweep asks for, and checks them before the first is made."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import entry_points, version
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from partita.engine.backend import real_backend, require_fit, usual_backend
from partita.engine.program_fit import fitted
from partita.engine.scenario_file import parse_scenario, scenario_data, scenario_text
from partita.engine.spec_parts import Formula
from partita.engine.variants import variant_for
from partita.engine.yaml_file import KeyPath
from partita.model.choices import Schedule
from partita.model.digest import digest, package_digest
from partita.model.errors import InputError
from partita.model.limits import MAX_REAL_NODES, MAX_SWEEP_POINTS, MAX_SWEEP_RUNS
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.problems import GROUP, built_in, find, find_from
from partita.report.message_types import formula_of
from partita.report.text import shorten
from partita.runner.trial import Trial
from partita.sweep.axes import IMPL, Axis, with_value

REFERENCE = "reference"
USUAL_SEEDS = 5


@dataclass(frozen=True)
class Base:
    """The scenario as its author wrote it."""

    name: str
    data: Any
    place: Callable[[KeyPath], str] = lambda path: ""
    folder: Path = Path()
    """Where its paths start."""


@dataclass(frozen=True, eq=False)
class Point:
    """One combination of the varied values. It is run once for each seed."""

    values: Mapping[str, str]
    """As written, by varied key."""
    scenario: Scenario
    impl: str
    solution: Solution

    def __str__(self) -> str:
        return _in_words(self.values)

    @property
    def program(self) -> tuple[str, str, str]:
        """A key that is equal for points that run the same code."""
        source = self.solution.main, self.scenario.program  # A variant has a main file of its own.
        return self.scenario.algorithm, self.impl, repr(source)

    @property
    def formula(self) -> Formula | None:
        return formula_of(find(self.scenario.algorithm), self.scenario)

    @cached_property
    def text(self) -> str:
        return scenario_text(self.scenario)

    @cached_property
    def file(self) -> str:
        """Where in the sweep's folder `text` is saved."""
        return f"scenarios/{self.scenario.algorithm}-{digest([self.text])[:10]}.yaml"


@dataclass(frozen=True, slots=True)
class Run:
    point: Point
    seed: int
    key: str
    """A hash of all that its result depends on."""

    @property
    def trial(self) -> Trial:
        return Trial(replace(self.point.scenario, seed=self.seed), Schedule(self.seed))


@dataclass(frozen=True)
class Plan:
    name: str
    axes: Sequence[Axis]
    points: Sequence[Point]
    seeds: Sequence[int]
    backend: str
    fallback: str | None = None
    """Where all runs are made if an ordinary program leaves the simulator."""

    @cached_property
    def runs(self) -> list[Run]:
        programs: dict[tuple[str, str, str], str] = {}
        runs = []
        for point in self.points:
            if point.program not in programs:
                programs[point.program] = _fingerprint(point.scenario.algorithm, point.solution)
            asked = repr(scenario_data(replace(point.scenario, seed=0)))
            common = digest([programs[point.program], self.backend, asked])
            runs += [Run(point, seed, digest([common, str(seed)])[:32]) for seed in self.seeds]
        return runs


def _fingerprint(algorithm: str, solution: Solution) -> str:
    """Hashes all the code that has a say in a run's result."""
    packages = ["partita"]
    if algorithm not in built_in():
        packages.append(entry_points(group=GROUP)[algorithm].module.partition(".")[0])
    tools = platform.python_version(), version("grpcio"), version("protobuf")
    files = (each for name in sorted(solution.files) for each in (name, solution.files[name]))
    own = repr((solution.main, solution.executables, solution.python, solution.program))
    return digest([*tools, *map(package_digest, packages), own, *files])


def make_plan(
    base: Base,
    axes: Sequence[Axis],
    seeds: int | None,
    impls: Sequence[str],
    read: Callable[[str, Scenario], Solution],
    backend: str | None,
) -> Plan:
    """Checks and lists a sweep's runs.

    `read` gives the solution that one of `impls` names. No `backend` means one that fits.
    """
    listed = next((axis for axis in axes if axis.key == "seed"), None)
    axes = [axis for axis in axes if axis is not listed]
    if listed and seeds:
        raise InputError("--seeds and --vary seed both choose the seeds: give one of them.")
    if any(axis.key == IMPL for axis in axes):
        raise InputError("--vary impl: to compare solutions, give --impl once for each.")
    impls = list(dict.fromkeys(impls))
    count = len(listed.values) if listed else seeds or USUAL_SEEDS
    _require_size(prod(len(axis.values) for axis in axes) * max(len(impls), 1), count)

    solutions: dict[tuple[object, ...], Solution] = {}
    points = []
    pairs = ([(axis.key, text) for text in axis.values] for axis in axes)
    choices = [dict(each) for each in product(*pairs)]
    for values in choices:
        scenario = _scenario(base, axes, values)
        for impl in impls or [scenario.program.folder if scenario.program else REFERENCE]:
            variant = variant_for(scenario)
            key = scenario.algorithm, impl, variant, repr(scenario.program), scenario.own_protocol
            if key not in solutions:
                solutions[key] = read(impl, scenario)
            shown = values | ({IMPL: impl} if len(impls) > 1 else {})
            try:
                as_run = fitted(scenario, solutions[key], find(scenario.algorithm))
            except InputError as error:
                raise _at(shown, error) from None
            points.append(Point(shown, as_run, impl, solutions[key]))

    first = points[0].scenario
    chosen: Sequence[int] = range(first.seed, first.seed + count)
    if listed:
        seeded = (choices[0] | {"seed": text} for text in listed.values)
        chosen = list(dict.fromkeys(_scenario(base, [*axes, listed], v).seed for v in seeded))
    if len(impls) > 1:
        axes.append(Axis(IMPL, dict.fromkeys(impls)))
    if not axes:
        axes = [Axis("algorithm", {first.algorithm: first.algorithm})]
        points = [replace(points[0], values={"algorithm": first.algorithm})]
    first_backend, fallback = _fitting(backend, points), None
    if first_backend == "sim" and not backend:
        programs = (point.solution for point in points if point.solution.program)
        fallback = next(map(real_backend, programs), None)
    return Plan(base.name, axes, points, chosen, first_backend, fallback)


def _require_size(points: int, seeds: int) -> None:
    for asked, most, what in (
        (points, MAX_SWEEP_POINTS, "points"),
        (points * seeds, MAX_SWEEP_RUNS, "runs"),
    ):
        if asked > most:
            raise InputError(f"this sweep has {asked:,} {what}, but the limit is {most:,}.")


def _scenario(base: Base, axes: Sequence[Axis], values: Mapping[str, str]) -> Scenario:
    def place(path: KeyPath) -> str:
        """Returns where an error is in the file, unless it is in a varied value."""
        keys = [str(key).lower() for key in path]
        paths = [axis.key.lower().split(".") for axis in axes]
        varied = any(keys[: len(each)] == each[: len(keys)] for each in paths)
        return "" if varied else base.place(path)

    data, lookup = base.data, partial(find_from, base.folder)
    if not isinstance(data, dict):
        return parse_scenario(data, lookup, base.place, base.folder)
    try:
        for axis in sorted(axes, key=lambda axis: len(axis.path)):
            data = with_value(data, axis.path, axis.values[values[axis.key]])
        return parse_scenario(data, lookup, place, base.folder)
    except InputError as error:
        raise _at(values, error) from None


def _fitting(backend: str | None, points: Sequence[Point]) -> str:
    if backend is None:
        usual = {usual_backend(point.solution, point.scenario) for point in points}
        backend = next(each for each in ("compose", "process", "sim") if each in usual)
    for point in points:
        try:
            require_fit(backend, point.solution, point.scenario)
            if backend != "sim" and len(point.scenario.nodes) > MAX_REAL_NODES:
                raise InputError(f"--backend {backend} runs at most {MAX_REAL_NODES} nodes.")
        except InputError as error:
            raise _at(point.values, error) from None
    return backend


def _at(values: Mapping[str, str], error: InputError) -> InputError:
    return InputError(f"at {_in_words(values)}: {error}") if values else error


def _in_words(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={shorten(text, 60)}" for key, text in values.items())
