"""The stages of a search in real time, and the strategies that take turns in each."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

from partita.engine.spec import Algorithm
from partita.search.generator import options
from partita.search.programs import strategies as s
from partita.search.programs.plan import ProgramConstraints
from partita.search.stages import STAGES, Stage, stages_of

USUAL_RUNS = 36
"""Of a default check. Each takes seconds, and starts a process for each node."""
_CRASHES_UNDER_A_BOUND = 4
"""Where delay is bounded, a run's end is judged, so each run can try only one pair of crashes."""


@dataclass(frozen=True)
class Mix:
    """The strategies of one stage."""

    meaning: str
    weight: int
    """Its part of the runs."""
    strategies: tuple[s.Strategy, ...]
    aims: bool = True
    """It needs an earlier run's trace."""
    long: tuple[s.Strategy, ...] = ()
    """These are run once each. They mostly sleep, so they start before the stage's turn."""

    def turns(self, runs: int) -> list[s.Strategy]:
        """Returns the strategy for each of so many runs."""
        long = self.long[: runs // 2]
        return [*long, *islice(cycle(self.strategies), runs - len(long))]


MIXES = {
    "calm": Mix(STAGES["calm"].meaning, 2, (s.calm, s.rush), aims=False),
    "reordered": Mix("calls overtake each other", 3, (s.skewed, s.quick, s.skewed), aims=False),
    "stalled": Mix(
        "a link or node held for a while, and clients for up to 11 s",
        3,
        (s.episodes(s.paused_leader, s.hold), s.episodes(s.hold)),
        long=(s.long_waits(2), s.long_waits(3)),
    ),
    "lossy": Mix(STAGES["lossy"].meaning, 3, (s.lossy,), aims=False),
    "cuts": Mix("links fail for a while", 6, (s.episodes(s.bridge),)),
    "crashes": Mix(STAGES["crashes"].meaning, 4, (s.crashes, s.early_crash)),
    "restarts": Mix(
        "nodes die and come back, one or all at once",
        4,
        (s.episodes(s.outage, s.restart, size=3), s.episodes(s.restart), s.episodes(s.restart)),
    ),
    "partitions": Mix(
        "the network splits, or fails on one link or in one direction",
        5,
        (
            s.episodes(s.isolated_leader, s.straggler, s.one_way, size=3),
            s.episodes(s.straggler, s.bridge, s.half_done, size=3),
            s.episodes(s.isolated_leader, s.straggler, s.half_done, size=5),
            s.episodes(s.bridge, s.one_way, s.straggler, size=3),
        ),
    ),
    "failovers": Mix(
        STAGES["failovers"].meaning,
        7,
        (s.forgetful, s.forgetful, s.episodes(s.succession, s.restart, s.outage, size=3)),
    ),
    "byzantine": Mix(STAGES["byzantine"].meaning, 8, (s.traitors,), aims=False),
}


def stages_for(algorithm: Algorithm, constraints: ProgramConstraints) -> list[Stage]:
    """Returns the stages that apply to a program, with the `runs` of a default check."""
    models = [
        algorithm.model.under(each) for each in options(algorithm, constraints.params_in(algorithm))
    ]
    stages = [
        stage
        for stage in stages_of(algorithm, constraints.params_in(algorithm))
        if stage.name in MIXES
        and any(stage.applies(constraints.model_in(model)) for model in models)
    ]
    weights = {stage.name: MIXES[stage.name].weight for stage in stages}
    if algorithm.model.round_trip and "crashes" in weights:
        weights["crashes"] *= _CRASHES_UNDER_A_BOUND
    return [
        replace(
            stage,
            meaning=MIXES[stage.name].meaning,
            runs=round(USUAL_RUNS * weights[stage.name] / sum(weights.values())),
        )
        for stage in stages
    ]
