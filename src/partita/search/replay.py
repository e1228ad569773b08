"""A failing run again: in the simulator from its choices, on a real cluster from its order."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from partita.engine.backend import require_fit
from partita.engine.script import departure, script_of
from partita.model.choices import Dice
from partita.model.faults import Planned
from partita.model.setup import Solution
from partita.model.trace import Event
from partita.search.pool import Worker
from partita.search.trial import Outcome, Trial

_TRIES = 5


def replay(
    trial: Trial,
    events: Sequence[Event],
    shown_by: int,
    solution: Solution,
    backend: str,
    say: Callable[[str], None] = lambda text: None,
) -> Outcome:
    """`events` are the run to follow. A real cluster follows the first `shown_by` of them."""
    require_fit(backend, solution, trial.scenario)
    if backend == "sim":
        with Worker(trial.scenario.algorithm, solution, debugging=True) as worker:
            outcome = worker.simulate(trial)
        return replace(outcome, departure=departure(script_of(events), script_of(outcome.events)))

    from partita.cluster.director import LONGEST_WAIT_S
    from partita.search.lockstep import KeepsOwnTime
    from partita.search.real import RealBench  # The simulator needs no gRPC.

    if trial.dice.lockstep:
        with RealBench(backend, trial.scenario.nodes, say) as bench:
            try:
                for _ in range(_TRIES if solution.plain else 1):  # Its threads may race.
                    outcome = bench.run_in_lockstep(trial, solution, again=True)
                    if outcome.judgement.verdict != "pass":
                        break
            except KeepsOwnTime:
                dice = replace(trial.dice, lockstep=False, hasty=False)
                outcome = bench.run(Trial(trial.scenario, dice), solution)
        return replace(outcome, departure=departure(script_of(events), script_of(outcome.events)))
    if trial.scenario.network.direct:  # The hub has no say in the order there.
        with RealBench(backend, trial.scenario.nodes, say, observed=True) as bench:
            outcome = bench.run(trial, solution)
        return replace(outcome, departure=departure(script_of(events), script_of(outcome.events)))

    def shortened(planned: Planned) -> Planned:
        lasts_s = planned.fault.lasts_s
        return replace(
            planned, fault=replace(planned.fault, lasts_s=lasts_s and min(lasts_s, LONGEST_WAIT_S))
        )

    # The order takes the place of the delays.
    scenario = replace(trial.scenario, faults=tuple(map(shortened, trial.scenario.faults)))
    dice = trial.dice
    if dice.tape is not None:
        dice = Dice(tape={k: v for k, v in dice.tape.items() if not k.startswith("delay ")})
    with RealBench(backend, scenario.nodes, say, observed=True) as bench:
        return bench.run(Trial(scenario, dice), solution, script_of(events[:shown_by]))
