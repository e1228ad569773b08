"""How many messages the counterexamples of a sample of the known wrong solutions have."""

import argparse
from random import Random
from statistics import median

from partita.problems import find
from partita.search.check import check
from partita.search.explain import explain
from tests.known_solutions import mutants

_READABLE_MESSAGES = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--only", default="", help="a part of the mutants' names")
    options = parser.parse_args()
    chosen = [each for each in mutants() if options.only in str(each)]
    chosen = [each for each in chosen if each.path.stem != "does_nothing"]
    sizes: dict[str, list[int]] = {"safety": [], "liveness": []}
    for mutant in sorted(Random(options.seed).sample(chosen, min(options.sample, len(chosen)))):
        solution = mutant.read()
        search = check(find(mutant.algorithm), solution, only_stage=mutant.stage)
        assert search.total.stopped_at, f"a check passes {mutant}"
        *_, stage = search.stages
        shown = explain(search.total.stopped_at, stage, solution, lambda text: None)
        judgement = shown.smallest.judgement
        kind = "liveness" if judgement.violations[0].at_end else "safety"
        sizes[kind].append(judgement.messages)
        print(
            f"{mutant!s:<50} {kind:<9} {shown.found.judgement.messages:>7,} → "
            f"{judgement.messages:>6,} messages, {len(shown.smallest.trial.scenario.nodes)} nodes",
            flush=True,
        )
    for kind, counts in {**sizes, "all": [*sizes["safety"], *sizes["liveness"]]}.items():
        if counts:
            long = sum(count > _READABLE_MESSAGES for count in counts)
            print(
                f"{kind}: median {median(counts):g}, most {max(counts):,}, "
                f"{long} of {len(counts)} over {_READABLE_MESSAGES}"
            )


if __name__ == "__main__":
    main()
