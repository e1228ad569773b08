"""The simulator's speed, each figure beside its baseline from the same run.

The peers need Python 3.12. `--peers` names an interpreter that has seedloop, simloop and simloom,
and then Partita should run on that version too. `--anysystem` names the program that cargo builds
from scripts/peers/anysystem.
"""

import argparse
import json
import platform
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

import psutil

from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.setup import Solution
from partita.model.trace import Deliver
from partita.problems import find
from partita.runner.simulator import SimulatorRunner
from partita.runner.trial import Trial
from scripts import bare_loop
from scripts.bench_checks import check_s
from scripts.workers import script_worker

DELIVERIES = 50_000
RA = find("ricart-agrawala")
THREADED_RA = Path(__file__).parent.parent / "services/mutex/ricart_agrawala_grpc"
PING_PONG = b"""
from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Request

class PingPong(Node):
    def start(self):
        self.left = %d - len(self.peers)
        self.broadcast(Request(timestamp=1))
    def on_request(self, sender, message):
        if self.left:
            self.left -= 1
            self.send(sender, message)
    def acquire(self, request): pass
    def release(self, request): pass
""" % (DELIVERIES // 5)


def simulate(
    runner: SimulatorRunner, data: dict[str, object], runs: int
) -> Iterator[tuple[float, int, int]]:
    """In a worker: CPU seconds with judging, the last run's deliveries, and its memory."""
    scenario = parse_scenario({"algorithm": RA.name, **data}, find)
    memory, began_s = psutil.Process().memory_info().rss, process_time()
    for seed in range(runs):
        outcome = runner.simulate(Trial(scenario, Schedule(seed)))
    took_s, grown = process_time() - began_s, psutil.Process().memory_info().rss - memory
    yield took_s, sum(isinstance(event, Deliver) for event in outcome.events), grown


def ours(solution: Solution, runs: int = 1, **scenario: object) -> tuple[float, int, int]:
    from scripts.bench_sim import simulate  # Workers cannot see __main__.

    with script_worker(RA.name, solution) as worker:
        list(worker.stream(simulate, {"nodes": 1}, 1))
        result: tuple[float, int, int] = next(worker.stream(simulate, scenario, runs))
    return result


def our_messages() -> float:
    solution = Solution("/bench", "solution.py", {"solution.py": PING_PONG})
    shape = {"duration": "40s", "workload": {"entries": 1}, "network": {"delay": "1ms..20ms"}}
    took_s, deliveries, _ = ours(solution, 1, **shape)
    return deliveries / took_s


def peer_messages(*command: str) -> float:
    done = subprocess.run([*command, str(DELIVERIES)], check=True, capture_output=True, text=True)
    result = json.loads(done.stdout.splitlines()[-1])
    return float(result["deliveries"] / result["cpu_s"])


def our_runs(solution: Solution) -> float:
    return 1000 / ours(solution, 1000, nodes=3, workload={"entries": 3})[0]


def bare_runs() -> float:
    code, began_s = compile(RA.reference.read_bytes(), "solution.py", "exec"), process_time()
    for seed in range(1000):
        bare_loop.run(code, seed, size=3, entries=3)
    return 1000 / (process_time() - began_s)


def medians(rounds: int, contenders: dict[str, Callable[[], float]]) -> dict[str, float]:
    """The contenders take turns, so that a change in the machine's mood meets them all."""
    results = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {name: median(result[name] for result in results) for name in contenders}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--anysystem", metavar="PROGRAM")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(f"Python {platform.python_version()}, {platform.machine()}, {psutil.cpu_count()} cores")

    contenders: dict[str, Callable[[], float]] = {"partita": our_messages}
    for script in sorted(Path(__file__).parent.glob("peers/on_*.py")) if options.peers else ():
        contenders[script.stem[3:]] = partial(peer_messages, options.peers, str(script))
    if options.anysystem:
        contenders["anysystem"] = partial(peer_messages, options.anysystem)
    rates = medians(options.rounds, contenders)
    print("Messages per CPU second (target: 1.5× the fastest Python peer)")
    for name, rate in rates.items():
        print(f"  {name:<10} {rate:>9,.0f}  partita makes {rates['partita'] / rate:.2f}× that")

    node, program = read_solution(RA.reference), read_solution(THREADED_RA, algorithm=RA)
    contenders = {"node": partial(our_runs, node), "program": partial(our_runs, program)}
    rates = medians(options.rounds, {**contenders, "bare": bare_runs})
    print(f"Checked runs per CPU second: {rates['node']:,.0f}; bare asyncio: {rates['bare']:,.0f}")
    print(f"  {rates['node'] / rates['bare']:.2f}× (target: 0.5×)")
    print(f"  as a threaded gRPC program: {rates['program']:,.0f} (target: 500)")

    sizes = [
        [ours(read_solution(RA.reference), nodes=5, workload={"entries": n}) for n in (500, 5000)]
        for _ in range(3)
    ]
    time_ratio, memory_ratio = (median(big[i] / small[i] for small, big in sizes) for i in (0, 2))
    print(f"{sizes[0][1][1]:,} messages against {sizes[0][0][1]:,} (target: 12×)")
    print(f"  {time_ratio:.1f}× the time, {memory_ratio:.1f}× the memory")

    print("Two jobs against one, for the whole command (target: 1.7×)")
    for more in ([], ["--runs", "10000"]):
        times = medians(3, {str(jobs): partial(check_s, RA.name, jobs, *more) for jobs in (1, 2)})
        gain = f"{times['1']:.1f}s, {times['2']:.1f}s, {times['1'] / times['2']:.2f}×"
        print(f"  {' '.join(['check', RA.name, *more])}: {gain}")


if __name__ == "__main__":
    main()
