"""What a simulated Chord ring costs as it grows, and how many hops its lookups take.

Each size is one run of the scenario `chord-scale` in a fresh process, as a sweep makes it. Time and
memory are those of simulating, judging and measuring, beyond what the idle process had used.
"""

import gc
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from math import log2
from time import process_time

from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.engine.yaml_file import YamlFile
from partita.model.choices import Schedule
from partita.model.shipped import shipped_scenarios
from partita.problems import find
from partita.runner.simulator import SimulatorRunner
from partita.runner.trial import Trial
from partita.sim import determinism
from partita.sweep.result import Result

_SIZES = (400, 1_024, 4_000, 4_096)
_COLUMNS = "lookup nodes hops textbook join messages CPU-s ms/node peak-MiB KiB/node"


def _peak_kib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1024 if sys.platform == "darwin" else peak


def row(nodes: int, lookup: str) -> list[str]:
    """It sets its process up as a worker does, so it needs one of its own."""
    data = YamlFile(shipped_scenarios()["chord-scale"]).data
    scenario = parse_scenario(data | {"nodes": nodes, "params": {"lookup": lookup}}, find)
    runner = SimulatorRunner(read_solution(find("chord").reference))
    determinism.install()
    gc.disable()
    gc.freeze()
    began_s, idle_kib = process_time(), _peak_kib()
    result = Result.of(runner.simulate(Trial(scenario, Schedule())))
    cpu_s, peak_kib = process_time() - began_s, _peak_kib()
    if result.verdict != "pass":
        raise SystemExit(f"{nodes} nodes, {lookup}: {result.reason}")
    found, textbook = result.measures, log2(nodes) / 2 if lookup == "fingers" else nodes / 2
    counts = (found["messages per join"], found["messages"])
    return [
        *(lookup, f"{nodes:,}", f"{found['hops per lookup']:,.1f}", f"{textbook:,.1f}"),
        *(f"{count:,.0f}" for count in counts),
        *(f"{cpu_s:.1f}", f"{cpu_s / nodes * 1e3:.2f}"),
        *(f"{peak_kib / 1024:,.0f}", f"{(peak_kib - idle_kib) / nodes:.0f}"),
    ]


def main() -> None:
    print(*(f"{name:>9}" for name in _COLUMNS.split()))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for lookup in ("fingers", "linear"):
            for nodes in map(int, sys.argv[1:] or _SIZES):
                cells = fresh.submit(row, nodes, lookup).result()
                print(*(f"{cell:>9}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
