"""Carries a sweep out, from its plan to the files in its folder."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from partita.runner.pool import PoolFactory, local_pool
from partita.sweep.charts import charts
from partita.sweep.findings import Findings
from partita.sweep.folder import Folder, open_folder
from partita.sweep.journal import Journal
from partita.sweep.parallel import carry_out
from partita.sweep.plan import Plan, Run
from partita.sweep.result import Result
from partita.sweep.rows import results_csv
from partita.sweep.summary import CSV, PAGE

Say = Callable[[str], None]


class LeftTheSimulator(Exception):
    """The sweep must be made on its plan's fallback. The text says why."""


@dataclass(frozen=True)
class Sweep:
    findings: Findings
    made: int
    """How many of its runs were not there already."""
    plots: list[str]


def run_sweep(
    plan: Plan, out: Path, jobs: int, make_pool: PoolFactory, say: Say, tick: Say
) -> Sweep:
    scenarios = {point.file: point.text.encode() for point in plan.points}
    with open_folder(out, [CSV, PAGE, *scenarios]) as folder:
        results, made = gather(plan, folder, jobs, say, tick, make_pool)
        tick("Drawing")
        from partita.sweep.page import page
        from partita.sweep.plots import draw

        findings = Findings(plan, results, out)
        plots = []
        pictures: dict[str, bytes] = {}
        for chart in charts(findings):
            plots.append(plot := draw(chart))
            name = "plots/" + "-".join(re.findall(r"\w+", chart.subject.lower()))
            while f"{name}.svg" in pictures:
                name += "-2"
            pictures |= {f"{name}.svg": plot.svg, f"{name}.png": plot.png}
        folder.publish(
            {**scenarios, CSV: results_csv(findings), **pictures, PAGE: page(findings, plots)}
        )
    return Sweep(findings, made, list(pictures))


def gather(
    plan: Plan, folder: Folder, jobs: int, say: Say, tick: Say, make_pool: PoolFactory = local_pool
) -> tuple[dict[str, Result], int]:
    """Makes the runs that the folder lacks. Returns results by key, and how many it made."""
    with folder.journal.open("a+b") as file:
        journal = Journal(file)
        missing = {run.key: run for run in plan.runs if not journal.has(run.key)}
        made = 0

        def keep(run: Run, result: Result) -> None:
            nonlocal made
            if result.left_simulator and plan.fallback:
                raise LeftTheSimulator(result.left_simulator)
            journal.add(run.key, result)
            made += 1
            tick(f"Made {made:,} of {len(missing):,} runs")

        carry_out(missing.values(), plan.backend, jobs, make_pool, keep, say)
        return journal.results, made
