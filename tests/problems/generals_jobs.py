"""Jobs for the simulator's process."""

from partita.engine.history import History, parse
from partita.model.trace import Drop, Invoke
from partita.model.verdict import Judgement
from partita.node.program import Program
from partita.problems import find
from partita.runner.trial import Outcome
from partita.search.batch import play
from partita.search.check import plan, usual_runs
from partita.search.shrink import Shrinker
from partita.search.stages import STAGES
from partita.v1.generals.byzantine_generals_pb2 import Relay
from partita.v1.generals.generals_pb2 import Order


def treason_among_four(runner, solution, seed):
    """Of a default check's runs with one agreement among four: the traitor's place, the order, and
    what each of its receivers got, with None for silence. Other runs are not made."""
    runner.program, algorithm, stage = (
        Program(solution),
        find("byzantine-generals"),
        STAGES["byzantine"],
    )
    runs, seen = usual_runs(algorithm, solution, real=False)[stage], set()

    def run(trial):
        nodes, (first, *more) = trial.scenario.nodes, trial.scenario.faults
        if len(nodes) > 4 or more or len(trial.scenario.workload.orders) > 1:
            return Outcome(trial, [], None, Judgement("pass"))
        history = History(trial.scenario, (outcome := runner.simulate(trial)).events)
        withheld = {drop.message for _, drop in history.all(Drop)}
        told = {
            nodes.index(send.to): None
            if send.message in withheld
            else parse(Relay, send.data).attack
            for _, send in history.peer_sends
            if send.node == first.fault.node
        }
        order = parse(Order, history.all(Invoke)[0][1].data).attack
        seen.add((nodes.index(first.fault.node), order, *(told[to] for to in sorted(told))))
        return outcome

    for batch in plan(algorithm, stage, runs, seed, real=False)[0]:
        assert all(tally.verdict == "pass" for tally in play(batch, run))
    yield seen


def shrunk(runner, trial, solution):
    runner.program = Program(solution)
    *_, smallest = Shrinker(runner.simulate, runner.simulate(trial)).shrink(None)
    yield smallest
