"""Reads a finished run for a report, from a run's folder or from a counterexample alone."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from partita.engine.figures import Figure
from partita.engine.history import History
from partita.engine.judge import judge, judge_history
from partita.engine.scenario_file import read_scenario
from partita.engine.spec import Algorithm
from partita.model.codec import decode
from partita.model.errors import InputError
from partita.model.scenario import Scenario
from partita.model.trace import Event, Return
from partita.model.verdict import Judgement, Violation
from partita.problems import find
from partita.report import run_parts, summary
from partita.report.counterexample import Counterexample, read_counterexample
from partita.report.files import reading, require_format
from partita.report.message_types import message_types
from partita.report.text import printable
from partita.report.trace_file import read_trace
from partita.runner.trial import Outcome, within_model

_DAMAGED = "is damaged: it is not as a run wrote it."


@dataclass(frozen=True)
class Record:
    scenario: Scenario
    events: Sequence[Event]
    result: Mapping[str, Any] = field(default_factory=dict)
    """As in result.json. Empty for a cluster that is still running."""
    folder: Path | None = None
    """Where its metrics and its containers' output lie."""

    @property
    def algorithm(self) -> Algorithm:
        return find(self.scenario.algorithm)

    @cached_property
    def history(self) -> History:
        return History(self.scenario, self.events)

    @cached_property
    def types(self) -> list[str]:
        """The types of peer message, in the order that gives each its colour."""
        return [printable(name) for name in message_types(self.algorithm, self.history)]

    @cached_property
    def figures(self) -> list[Figure]:
        return self.algorithm.illustrate(self.history)

    @property
    def violations(self) -> list[dict[str, Any]]:
        return list(self.result.get("violations", ()))

    @property
    def violation_at(self) -> int | None:
        """Where the first violation shows: at its last event, or at the end if it takes all."""
        if not self.violations:
            return None
        first = self.violations[0]
        judges = self.algorithm.judged_by(self.scenario)
        whole = any(p.at_end for p in judges if p.name == first["property"])
        return max(() if whole else first["events"], default=len(self.events) - 1)

    def between(self, from_s: float | None, to_s: float | None) -> range:
        """The positions of the events in that time."""
        time = attrgetter("time")
        start = 0 if from_s is None else bisect_left(self.events, from_s, key=time)
        stop = len(self.events) if to_s is None else bisect_right(self.events, to_s, key=time)
        return range(start, stop)


def latest_folder() -> Path:
    results = Path("runs").glob(f"*/{run_parts.RESULT}")
    if newest := max(results, key=lambda path: path.stat().st_mtime_ns, default=None):
        return newest.parent
    raise InputError("there is no run under runs/. Name a run's folder, or make one: partita run.")


def read_record(path: Path) -> Record:
    """Reads a run from its folder, from one of its files, or from any counterexample."""
    if not path.exists():
        raise InputError(f"there is no {path}.")
    folder = path.parent if path.name in run_parts.ALL else path
    if (folder / run_parts.RESULT).is_file():
        return _read_folder(folder)
    if folder.is_dir() and not (folder / run_parts.COUNTEREXAMPLE).is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {run_parts.RESULT}.")
    stored = read_counterexample(folder)
    result = {"backend": stored.backend, **summary.verdict_data(_judgement_of(stored))}
    return Record(stored.trial.scenario, stored.events, result)


def _judgement_of(stored: Counterexample) -> Judgement:
    """Judges a stored run, without what broke after it had left its planned model."""
    scenario = stored.trial.scenario
    algorithm = find(scenario.algorithm)
    outcome = Outcome(stored.trial, stored.events, None, judge(algorithm, scenario, stored.events))
    if not algorithm.model.departures(scenario):
        inside = within_model(algorithm, outcome)
        if inside.breaks(stored.property):
            return inside.judgement
    return outcome.judgement


def _read_folder(folder: Path) -> Record:
    scenario, path = read_scenario(folder / run_parts.SCENARIO, find), folder / run_parts.RESULT
    with reading(path, _DAMAGED):
        require_format(path, result := json.loads(path.read_bytes()), run_parts.FORMAT)
        decode(list[Violation], result["violations"])
    path = folder / run_parts.TRACE
    with reading(path, _DAMAGED):
        record = Record(scenario, read_trace(path), result, folder)
        counts = len(record.history.peer_sends), len(record.history.all(Return))
        marks = [at for each in record.violations for at in each["events"]]
        stated = result["messages"], result["operations"]
        if counts != stated or max([0, *marks]) >= len(record.events):
            raise InputError(f"{path} is cut short, or belongs to another run.")
        if "properties" in result:
            decode(dict[str, str], {**result["properties"], **result["not_judged"]})
            return record
        # An earlier release did not store them, but they follow from the trace.
        statuses = summary.properties_data(judge_history(record.algorithm, record.history))
        return replace(record, result={**result, **statuses})
