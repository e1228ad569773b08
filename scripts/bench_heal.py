"""In direct mode, how long after a heal the last message that it held up arrives."""

import argparse

from partita.engine.history import History
from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.trace import Deliver, Lift
from partita.problems import find
from partita.runner.cluster import ClusterRunner
from partita.runner.trial import Trial

FAULTS = {"partition": [[1, 2]], "cut": [1, 2], "loss": 0.9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="how long each fault lasts")
    lasts_s, algorithm = parser.parse_args().seconds, find("ricart-agrawala")
    with ClusterRunner("compose", range(1, 6), lambda text: None) as runner:
        for kind, value in FAULTS.items():
            data = {"algorithm": algorithm.name, "network": {"mode": "direct"}, "duration": 2}
            scenario = parse_scenario(
                data | {"faults": [{"at": 1, kind: value, "for": lasts_s}]}, find
            )
            outcome = runner.run(Trial(scenario, Schedule()), read_solution(algorithm.reference))
            history = History(scenario, outcome.events)
            healed_s = history.all(Lift)[0][1].time
            held = (
                e
                for _, e in history.all(Deliver)
                if history.send_by_number[e.message].time < healed_s
            )
            wait_s = max(0, *(event.time - healed_s for event in held))
            print(f"{kind:<10} {wait_s:.2f}s (target: 1s), {outcome.judgement.verdict}", flush=True)


if __name__ == "__main__":
    main()
