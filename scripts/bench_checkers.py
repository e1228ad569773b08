"""What the multicast checkers cost at 10,000 and at 100,000 deliveries.

The trace is a run of causal-multicast in which every property holds, so each checker reads it all.
One node multicasts for `total-order`, which needs that to hold.
"""

import gc
from collections.abc import Callable
from functools import partial
from time import process_time

from partita.engine.history import History
from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.trace import Send
from partita.problems import find
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.multicast_log import multicast_log
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial

_NODES = 10
_SIZES = (10_000, 100_000)
_ALGORITHM = find("causal-multicast")


def _history(deliveries: int, senders: int) -> History:
    workload = {"multicasts": deliveries // _NODES // senders, "senders": [*range(1, senders + 1)]}
    data = {"algorithm": _ALGORITHM.name, "nodes": _NODES, "workload": workload}
    scenario = parse_scenario(data, find)
    events = run_trial(
        Trial(scenario, Schedule()), read_solution(_ALGORITHM.reference), "sim"
    ).events
    # Promptness is judged only while some message is still under way.
    events.insert(-1, Send(events[-1].time, 1, 2, 0, "Data", b""))
    return History(scenario, events)


def _timed(work: Callable[[], object]) -> tuple[float, object]:
    gc.collect()
    began = process_time()
    result = work()
    return process_time() - began, result


def measure(deliveries: int) -> dict[str, float]:
    """Processor seconds for each index and each property."""
    history, lone = _history(deliveries, _NODES), _history(deliveries, 1)
    seconds = {
        "index of deliveries": _timed(partial(multicast_log, history))[0],
        "index of arrivals": _timed(partial(arrivals, history))[0],
    }
    assert (
        len(multicast_log(history).deliveries) == len(multicast_log(lone).deliveries) == deliveries
    )
    for each in _ALGORITHM.problem.properties:
        judged = lone if each.name == "total-order" else history
        seconds[each.name], finding = _timed(partial(each.check, judged))
        assert finding is None, finding
    return seconds | {"all": sum(seconds.values())}


def main() -> None:
    small, large = map(measure, _SIZES)
    print(f"{f'deliveries, {_NODES} nodes':<22}{_SIZES[0]:>10,}{_SIZES[1]:>10,}{'growth':>9}")
    for name in small:
        times = "".join(f"{1000 * each[name]:>7.0f} ms" for each in (small, large))
        print(f"{name:<22}{times}{large[name] / small[name]:>8.1f}×")


if __name__ == "__main__":
    main()
