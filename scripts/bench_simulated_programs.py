"""Times default checks of ordinary programs in the simulator, and counts the wrong ones that fail.

`bench_programs.py` is the baseline: the same check on real processes.
"""

import os
import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from partita.search.check import check
from partita.search.programs.plan import ProgramConstraints
from partita.search.result import SearchResult
from partita.search.simulated.stages import program_stages
from tests.programs.simulated_cases import RIGHT, WRONG, load


def cpu_s() -> float:
    """Of this process and its workers."""
    return sum(os.times()[:4])


def result_of(search: SearchResult) -> str:
    total = search.total
    text = f"{total.verdict}, {total.runs:,} runs, {total.steps:,} steps"
    if stopped := total.stopped_at:
        stage, tally = list(search.stages.items())[-1]
        what = next((v.property for v in stopped.judgement.violations), stopped.judgement.reason)
        text += f"; {what} in run {tally.runs} of {stage}"
    return text


def likeliest_first(stages: list[str], earlier: list[str]) -> list[str]:
    """Those that failed most often in the earlier lines, then `calm`, then the harshest."""
    failures = Counter(line.rpartition(" of ")[2] for line in earlier)
    return sorted([stages[0], *reversed(stages[1:])], key=lambda stage: -failures[stage])


def measure(name: str, case: Any, seed: int, options: Namespace, earlier: list[str]) -> str:
    """Makes one check, and returns its line of the output."""
    with TemporaryDirectory() as folder:
        algorithm, solution = load(case, Path(folder))
        stages = [options.stage]
        if options.likeliest_first:
            usual = program_stages(algorithm, ProgramConstraints(case.own_protocol))
            stages = likeliest_first([stage.name for stage in usual], earlier)
        began_s, began_cpu_s = perf_counter(), cpu_s()
        for stage in stages:
            search = check(
                algorithm,
                solution,
                seed=seed,
                runs=options.runs,
                jobs=options.jobs,
                only_stage=stage,
                own_protocol=case.own_protocol,
            )
            if search.total.stopped_at:
                break
    took = f"{perf_counter() - began_s:5.1f}s {cpu_s() - began_cpu_s:5.1f} CPU s"
    return f"{name:<28} seed {seed} {took}  {result_of(search)}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["right", "wrong"])
    parser.add_argument("--only", default="", help="a pattern for the programs' names")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--stage")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--log", type=Path, help="adds to this file, and skips what it has")
    parser.add_argument(
        "--likeliest-first",
        action="store_true",
        help="reorders the stages, whose runs stay the same, so that the verdict comes sooner",
    )
    options = parser.parse_args()
    cases, expected = (RIGHT, "pass") if options.kind == "right" else (WRONG, "fail")
    log = options.log
    lines = log.read_text("utf-8").splitlines() if log and log.exists() else []
    checks = list(product(range(options.seeds), filter(re.compile(options.only).search, cases)))
    as_expected = 0
    for seed, name in checks:
        earlier = [line for line in lines if line.startswith(f"{name} ")]
        line = next((line for line in earlier if f" seed {seed} " in line), None)
        if line is None:
            line = measure(name, cases[name], seed, options, earlier)
            lines.append(line)
            if log:
                with log.open("a", encoding="utf-8") as file:
                    print(line, file=file)
        print(line, flush=True)
        as_expected += f" CPU s  {expected}," in line
    print(f"{as_expected} of {len(checks)} checks {expected}")


if __name__ == "__main__":
    main()
