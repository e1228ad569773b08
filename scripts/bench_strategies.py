"""Runs to the first failure, for each mutant and each search strategy on its own.

A cell is the number of runs made per failure found, over several seeds. Mutants that uniform
delays catch at once say nothing about strategies, and are only counted.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from partita.model.choices import Stream
from partita.problems import find
from partita.runner.simulator import SimulatorRunner
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES, stages_of
from partita.search.strategies import Campaign, Strategy
from scripts.workers import script_worker
from tests.known_solutions import KnownSolution, mutants

EASY_RUNS = 25


def uniform(generator: TrialGenerator) -> Campaign:
    """The baseline: every delay is as likely as any other."""
    while True:
        yield generator.rough(uniform=True)


ALL = [uniform, *dict.fromkeys(each for stage in STAGES.values() for each in stage.mix)]


def measure(
    runner: SimulatorRunner, name: str, strategy: Strategy, budget: int
) -> Iterator[float | None]:
    """Yields runs per failure, None if the strategy does not apply, or infinity."""
    algorithm, runs, failures = find(name), 0, 0
    while runs < budget and failures < 20:
        generator = TrialGenerator(algorithm, Stream(f"table/{runs}"))
        applies = strategy is uniform or any(
            strategy in stage.mix for stage in stages_of(algorithm)
        )
        campaign = strategy(generator)
        if not (applies and (trial := next(campaign, None))):
            yield None
            return
        while runs < budget:
            outcome, runs = runner.simulate(trial), runs + 1
            if outcome.judgement.verdict == "fail":
                failures += 1
                break
            trial = campaign.send(outcome)
    yield runs / failures if failures else float("inf")


def row(mutant: KnownSolution, budget: int) -> str | None:
    from scripts.bench_strategies import ALL, measure, uniform  # Workers cannot see __main__.

    name = mutant.algorithm
    with script_worker(name, mutant.read()) as worker:
        (easy,) = worker.stream(measure, name, uniform, 10 * EASY_RUNS)
        if easy <= EASY_RUNS:
            return None
        cells = [cell for each in ALL for cell in worker.stream(measure, name, each, budget)]
    texts = ["" if c is None else "none" if c > budget else f"{c:,.0f}" for c in cells]
    return f"| {mutant} | {' | '.join(texts)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3000, help="the most for one cell")
    parser.add_argument("only", nargs="*", default=["*/*"], help="like 'bully/*'")
    options = parser.parse_args()
    chosen = [mutant for each in options.only for mutant in mutants(*each.split("/"))]
    print(f"| Mutant | {' | '.join(each.__name__ for each in ALL)} |")
    print("| --- |" + " ---: |" * len(ALL))
    easy = 0
    with ThreadPoolExecutor(2) as threads:
        for line in threads.map(lambda mutant: row(mutant, options.runs), chosen):
            easy += line is None
            print(line or "", end="\n" if line else "", flush=True)
    print(f"\n{easy} of {len(chosen)} mutants fall to uniform delays within {EASY_RUNS} runs.")


if __name__ == "__main__":
    main()
