"""Times default checks of ordinary programs in the simulator, and counts the wrong ones that fail.

`bench_programs.py` is the baseline: the same check on real processes.
"""

import argparse
import os
import re
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from partita.search.check import Search, check
from tests.programs.simulated_cases import RIGHT, WRONG, load


def cpu_s() -> float:
    """Of this process and its workers."""
    return sum(os.times()[:4])


def result_of(search: Search) -> str:
    total = search.total
    text = f"{total.verdict}, {total.runs:,} runs, {total.steps:,} steps"
    if stopped := total.stopped_at:
        stage, tally = list(search.stages.items())[-1]
        what = next((v.property for v in stopped.judgement.violations), stopped.judgement.reason)
        text += f"; {what} in run {tally.runs} of {stage}"
    return text


def measure(name: str, case: Any, seed: int, options: argparse.Namespace) -> str:
    """Makes one check, and returns its line of the output."""
    with TemporaryDirectory() as folder:
        algorithm, solution = load(case, Path(folder))
        began_s, began_cpu_s = perf_counter(), cpu_s()
        search = check(
            algorithm,
            solution,
            seed=seed,
            runs=options.runs,
            jobs=options.jobs,
            only_stage=options.stage,
            own_protocol=case.own_protocol,
        )
    took = f"{perf_counter() - began_s:5.1f}s {cpu_s() - began_cpu_s:5.1f} CPU s"
    return f"{name:<28} seed {seed} {took}  {result_of(search)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["right", "wrong"])
    parser.add_argument("--only", default="", help="a pattern for the programs' names")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--stage")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--log", type=Path, help="adds to this file, and skips what it has")
    options = parser.parse_args()
    cases, expected = (RIGHT, "pass") if options.kind == "right" else (WRONG, "fail")
    logged = options.log.read_text("utf-8") if options.log and options.log.exists() else ""
    lines = []
    for seed, name in product(range(options.seeds), filter(re.compile(options.only).search, cases)):
        if earlier := re.search(rf"^{re.escape(name)} +seed {seed} .*", logged, re.MULTILINE):
            line = earlier[0]
        else:
            line = measure(name, cases[name], seed, options)
            if options.log:
                with options.log.open("a", encoding="utf-8") as log:
                    print(line, file=log)
        print(line, flush=True)
        lines.append(line)
    as_expected = sum(f" CPU s  {expected}," in line for line in lines)
    print(f"{as_expected} of {len(lines)} checks {expected}")


if __name__ == "__main__":
    main()
