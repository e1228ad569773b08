"""Saves a run in a folder, with all that it was asked and all that it did."""

import json
import secrets
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from partita.engine.history import History
from partita.engine.scenario_file import scenario_text
from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.setup import Solution
from partita.report import counterexample, run_parts, summary
from partita.report.files import os_errors_as
from partita.report.metrics_file import write_metrics
from partita.report.page.html import page_bytes
from partita.report.record import Record
from partita.report.text import log_lines
from partita.report.timing import timing_data
from partita.report.trace_file import write_trace
from partita.runner.experiment import ran_in_real_time
from partita.runner.trial import Outcome


def check_out(out: Path | None) -> None:
    """Refuses, before the run, a folder in which it would write over something else."""
    if out is None:
        return
    with os_errors_as(f"--out: cannot make the folder {out}"):
        out.mkdir(parents=True, exist_ok=True)
    clashes = [name for name in run_parts.ALL if (out / name).exists()]
    if clashes and not {run_parts.RESULT, run_parts.TRACE}.issubset(clashes):
        raise InputError(f"--out: {out / clashes[0]} is in the way. Choose an empty folder.")


def new_folder(name: str) -> Path:
    try:
        (folder := Path("runs", f"{name}-{secrets.token_hex(3)}")).mkdir(parents=True)
    except OSError:
        return Path(mkdtemp(prefix=f"partita-{name}-"))
    return folder


def _claim(out: Path | None, algorithm: str) -> Path:
    """Returns the folder for a run. One that is already in `out` moves to `out/earlier/N`."""
    if out is None:
        return new_folder(algorithm)
    if parts := [out / name for name in run_parts.ALL if (out / name).exists()]:
        shelf = next(p for n in count(1) if not (p := out / "earlier" / str(n)).exists())
        shelf.mkdir(parents=True)
        for part in parts:
            part.rename(shelf / part.name)
    return out


def save(
    out: Path | None,
    algorithm: Algorithm,
    outcome: Outcome,
    solution: Solution,
    backend: str,
    *,
    own: bool = True,
) -> dict[str, Any]:
    """Returns the result, as `--json` prints it. `own` says that the user named the solution."""
    folder, scenario = _claim(out, algorithm.name), outcome.trial.scenario
    (folder / run_parts.SCENARIO).write_text(scenario_text(scenario), encoding="utf-8")
    write_trace(folder / run_parts.TRACE, algorithm, scenario, outcome.events)
    write_metrics(
        folder / run_parts.METRICS,
        outcome,
        scraped=backend != "sim" and not outcome.trial.schedule.lockstep,
    )
    _write_logs(folder / run_parts.LOGS, outcome)
    real_time = ran_in_real_time(outcome.trial, backend)
    result = {
        "format": run_parts.FORMAT,
        "algorithm": algorithm.name,
        "backend": backend,
        "seed": scenario.seed,
        **summary.verdict_data(outcome.judgement),
        **timing_data(algorithm, History(scenario, outcome.events), real_time=real_time),
        "faults": summary.faults(outcome),
        "outside_model": algorithm.model.departures(scenario, outcome.events),
        "time_scale": outcome.scale,
        "folder": str(folder),
        "trace": str(folder / run_parts.TRACE),
        "report": str(folder / run_parts.REPORT),
    }
    if outcome.judgement.verdict == "fail" and not scenario.system:  # Only its scenario repeats it.
        path = folder / run_parts.COUNTEREXAMPLE
        counterexample.write_counterexample(path, outcome, solution, backend, own=own)
        result["counterexample"] = {
            "path": str(path),
            "nodes": len(scenario.nodes),
            "messages": outcome.judgement.messages,
        }
    (folder / run_parts.RESULT).write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
    page = page_bytes(Record(scenario, outcome.events, result, folder))
    (folder / run_parts.REPORT).write_bytes(page)
    return result


def _write_logs(folder: Path, outcome: Outcome) -> None:
    lines = log_lines(outcome.events)
    folder.mkdir()
    for node in outcome.trial.scenario.nodes:
        text = "".join(f"{line}\n" for line in lines[node])
        (folder / f"node-{node}.log").write_text(text, encoding="utf-8")
    for node, text in outcome.printed:
        (folder / f"node-{node}.out").write_text(text, encoding="utf-8")
    for service, text in outcome.printed_by_services:
        (folder / f"service-{service}.out").write_text(text, encoding="utf-8")
