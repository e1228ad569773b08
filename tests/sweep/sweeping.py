import csv
from pathlib import Path

from partita.cli.inputs import solution_at
from partita.problems import find
from partita.sweep.axes import parse_axes
from partita.sweep.execute import gather
from partita.sweep.findings import Findings
from partita.sweep.folder import open_folder
from partita.sweep.plan import Base, make_plan

BASE = {"algorithm": "ricart-agrawala", "nodes": "3", "workload": {"entries": "2"}}


def plan(*vary, seeds=None, impl=None, backend=None, **base):
    return make_plan(
        Base("test", BASE | base),
        parse_axes(vary),
        seeds,
        [str(impl)] if impl else [],
        lambda _, scenario: solution_at(impl, find(scenario.algorithm)),
        backend,
    )


def measured(planned, out="out", jobs=1):
    """The findings, and how many runs were made. It draws nothing, which saves most of the time."""
    with open_folder(Path(out), []) as folder:
        results, made = gather(planned, folder, jobs, print, print)
    return Findings(planned, results, Path(out)), made


def rows(data):
    return list(csv.DictReader(data.decode().splitlines()))


def journal(out="out"):
    return Path(out, ".partita-sweep", "results.jsonl")
