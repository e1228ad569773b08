"""The share of the wrong solutions in tests/mutants/ that a default check on real nodes catches.

A check is its stages one after another, each with its own runs, so one failing stage is enough.
The simulator only says which stage to try first.
"""

import argparse
from time import perf_counter

from partita.engine.spec import Algorithm
from partita.model.setup import Solution
from partita.problems import find
from partita.search.check import check
from partita.search.stages import stages_of
from scripts.as_plain import as_plain
from tests.known_solutions import mutants


def catch(
    algorithm: Algorithm, solution: Solution, backend: str, seed: int, *, plain: bool = False
) -> tuple[str, int, str] | None:
    """Returns the stage that fails, after how many of its runs, and on which property."""
    likeliest = list(check(algorithm, solution, seed=seed).stages)[-1]
    stages = [likeliest, *(each.name for each in stages_of(algorithm) if each.name != likeliest)]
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
    backend = "compose" if options.plain else options.backend
    chosen = [mutant for mutant in mutants() if options.only in str(mutant)]
    caught = 0
    for mutant in chosen:
        began_s = perf_counter()
        algorithm = find(mutant.algorithm)
        result = "MISSED"
        if found := catch(algorithm, mutant.read(), backend, options.seed, plain=options.plain):
            caught += 1
            result = "{}, run {}: {}".format(*found)
        print(f"{mutant!s:<42} {perf_counter() - began_s:5.0f}s  {result}", flush=True)
    manner = ", as plain gRPC" if options.plain else ""
    print(f"{caught} of {len(chosen)} caught on {backend}{manner}")


if __name__ == "__main__":
    main()
