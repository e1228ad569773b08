"""The share of the wrong solutions in tests/mutants/ that a default check on real nodes catches.

A check is its stages one after another, each with its own runs, so one failing stage is enough.
The simulator only says which stage to try first.
"""

import argparse
from pathlib import Path
from time import perf_counter

from partita.engine.source import read_solution
from partita.engine.spec import Algorithm
from partita.model.setup import Solution
from partita.problems import find
from partita.search.check import check
from partita.search.stages import stages_of
from scripts.as_plain import as_plain

MUTANTS = sorted(Path(__file__).parent.parent.glob("tests/mutants/*/[!_]*.py"))


def catch(
    algorithm: Algorithm, solution: Solution, backend: str, seed: int, *, plain: bool = False
) -> tuple[str, int, str] | None:
    """The stage that fails, after how many of its runs, and on which property."""
    likeliest = list(check(algorithm, solution, seed=seed).stages)[-1]
    stages = sorted((stage.name for stage in stages_of(algorithm)), key=likeliest.__ne__)
    solution = as_plain(algorithm, solution) if plain else solution
    for stage in stages:
        total = check(algorithm, solution, backend=backend, seed=seed, only_stage=stage).total
        if total.stopped_at and total.verdict == "fail":
            return stage, total.runs, total.stopped_at.judgement.violations[0].property
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="process", choices=["process", "compose"])
    parser.add_argument("--plain", action="store_true", help="wrap each as a Dockerfile solution")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a part of the mutants' names")
    options = parser.parse_args()
    backend, caught = "compose" if options.plain else options.backend, 0
    chosen = [path for path in MUTANTS if options.only in f"{path.parent.name}/{path.stem}"]
    for path in chosen:
        began_s, algorithm = perf_counter(), find(path.parent.name)
        found = catch(algorithm, read_solution(path), backend, options.seed, plain=options.plain)
        caught += bool(found)
        result = "{}, run {}: {}".format(*found) if found else "MISSED"
        name = f"{algorithm.name}/{path.stem}"
        print(f"{name:<42} {perf_counter() - began_s:5.0f}s  {result}", flush=True)
    print(f"{caught} of {len(chosen)} caught on {backend}{', as plain gRPC' * options.plain}")


if __name__ == "__main__":
    main()
