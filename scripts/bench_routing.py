"""What a message costs in a simulation of 20 routers and of 200, from the boot to the verdict.

Each router of a random graph has a client. A fifth of them are members, and one link fails.
"""

import gc
from time import process_time

from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.shapes import Shape
from partita.problems import find
from partita.runner.simulator import SimulatorRunner
from partita.runner.trial import Trial

_SIZES = (20, 200)
_REPEATS = 3
_ALGORITHMS = (
    "reverse-path",
    "pim-dense",
    "distance-vector",
    "link-state",
    "dvmrp",
    "mospf",
    "pim-sparse",
    "cbt",
)


def _trial(algorithm: str, routers: int, seed: int) -> Trial:
    """Each seed has a graph of its own, so that no run gains from the routes of the one before."""
    ids = tuple(range(1, routers + 1))
    first = Shape("random", seed=seed).peers(ids)[1][0]
    data = {
        "algorithm": algorithm,
        "nodes": routers,
        "topology": {"shape": "random", "seed": seed},
        "workload": {"senders": [1, 2], "density": 0.2, "packets": 20, "changes": [{}]},
        "faults": [{"at": 1, "cut": f"{first}-1", "for": 1}],
    }
    return Trial(parse_scenario(data, find), Schedule(seed))


def measure(algorithm: str, routers: int) -> tuple[float, float]:
    """The mean count of messages in a run, and its processor seconds."""
    runner = SimulatorRunner(read_solution(find(algorithm).reference))
    runner.simulate(_trial(algorithm, 5, 0))  # Imports and compiles.
    messages, began = 0, process_time()
    for seed in range(_REPEATS):
        judgement = runner.simulate(_trial(algorithm, routers, seed)).judgement
        assert judgement.verdict == "pass", judgement
        messages += judgement.messages
    return messages / _REPEATS, (process_time() - began) / _REPEATS


def main() -> None:
    gc.disable()  # As in a worker, where the simulator says when to collect.
    print(f"{'algorithm':<16}{'routers':>8}{'messages':>10}{'run':>9}{'message':>10}{'ratio':>7}")
    for algorithm in _ALGORITHMS:
        costs = []
        for routers in _SIZES:
            messages, seconds = measure(algorithm, routers)
            costs.append(seconds / messages)
            run = f"{seconds:>7.2f} s{1e6 * costs[-1]:>7.1f} µs{costs[-1] / costs[0]:>6.2f}×"
            print(f"{algorithm:<16}{routers:>8}{messages:>10,.0f}{run}")


if __name__ == "__main__":
    main()
