"""The adapters of the manual, and a few harder ones, in the simulator."""

import pytest

from partita.engine.program_fit import fitted
from partita.engine.program_source import read_program
from partita.model.trace import Abort, Invoke, Return
from partita.problems import find
from partita.runner.fallback import why_left
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Trial
from tests.cluster.test_adapters import FILES, save
from tests.support import of_kind, properties, trial

LOCK = "ricart-agrawala"


def simulate(folder, algorithm, times=1, **keys):
    solution = read_program(folder, trusted=True)
    made = trial(algorithm=algorithm, nodes=3, own_protocol=True, program={}, **keys)
    made = Trial(fitted(made.scenario, solution, find(algorithm)), made.schedule)
    with SimulatorWorker(algorithm, solution) as worker:
        first, *later = (worker.simulate(made) for _ in range(times))
    assert all(each.events == first.events for each in later)
    return first


@pytest.mark.parametrize("forgets", [False, True])
def test_a_store_is_judged_under_crashes_and_pauses(forgets):
    server = save("store") / "server.py"
    if forgets:
        text = server.read_text(encoding="utf-8").replace("FILE.exists()", "False")
        server.write_text(text, encoding="utf-8")
    faults = [
        {"at": "1s", "crash": 1},
        {"at": "2s", "restart": 1},
        {"at": "4s", "pause": 1},
        {"at": "6s", "resume": 1},
    ]
    workload = {"keys": 6, "reads": 0.8}
    outcome = simulate(server.parent, "raft", times=2, faults=faults, workload=workload)
    assert outcome.judgement.verdict == ("fail" if forgets else "pass")
    assert properties(outcome) == (["linearizability"] if forgets else [])
    assert not of_kind(outcome, Invoke, rpc="Cas")


def test_an_adapter_sleeps_and_waits_in_virtual_time_and_starts_anew_in_each_run():
    slow = FILES["lock_adapter.py"].replace("def acquire", "def take") + (
        "import random, threading, time\n"
        "alone, calls = threading.Lock(), []\n"
        "def acquire(node, request):\n"
        "    with alone:\n"
        "        calls.append(node.id)\n"
        "        time.sleep(len(calls) / 10 + random.random())\n"
        "    take(node, request)\n"
    )
    outcome = simulate(save("lock", lock_adapter=slow), LOCK, times=2)
    assert outcome.judgement.verdict == "pass"
    assert of_kind(outcome, Return, rpc="Acquire")[0].time > 0.1


def test_a_deadline_and_a_crash_each_end_an_adapters_rpc():
    impatient = FILES["kv_adapter.py"].replace("rpc(request)", "rpc(request, timeout=0.25)")
    server = save("store", kv_adapter=impatient) / "server.py"
    stall = "        self.require_lead(context)\n        __import__('time').sleep(0.3)\n"
    text = server.read_text(encoding="utf-8").replace("        self.require_lead(context)\n", stall)
    server.write_text(text, encoding="utf-8")
    outcome = simulate(server.parent, "raft", faults=[{"at": "1s", "crash": 1}])
    began_s = {invoke.call: invoke.time for invoke in of_kind(outcome, Invoke)}
    late = of_kind(outcome, Abort, status="DEADLINE_EXCEEDED: Deadline Exceeded")
    assert {round(each.time - began_s[each.call], 6) for each in late} == {0.25}
    assert of_kind(outcome, Abort, node=1, time=1.0)


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        ((".accepted", ".ok"), "the adapter is wrong: lock_adapter.py:14: AttributeError"),
        (("tickets = {}", "import rich"), "the adapter lock_adapter.py uses the library rich"),
    ],
)
def test_what_an_adapter_cannot_do_here_fails_nobody(edit, told):
    outcome = simulate(save("lock", lock_adapter=FILES["lock_adapter.py"].replace(*edit)), LOCK)
    assert outcome.judgement.verdict == "inconclusive"
    assert why_left(outcome).startswith(told)
