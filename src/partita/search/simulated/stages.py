"""The stages of a program's search in the simulator, and their budgets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from partita.engine.spec import Algorithm
from partita.search.generator import TrialGenerator
from partita.search.programs.plan import ProgramConstraints
from partita.search.programs.stages import stages_for
from partita.search.simulated.budget import most_runs
from partita.search.simulated.generator import SimulatedTrialGenerator
from partita.search.simulated.strategies import (
    as_in_real_time,
    longer_ids,
    races,
    races_at_one_line,
    torn_saves,
)
from partita.search.stages import STAGES, Stage
from partita.search.strategies import Campaign, Strategy, failover, timing


@dataclass(frozen=True)
class ProgramStage(Stage):
    """A stage whose `runs` are only an upper bound, since a program's runs vary widely in steps."""

    weight: int = 1
    """Its part of a check's steps."""
    preempted_share: float = 0.0

    def _fitted(self, generator: TrialGenerator) -> TrialGenerator:
        assert isinstance(generator, SimulatedTrialGenerator)
        # Timeouts tell failures apart only if a node acts at once on what it has heard.
        in_time = generator.model.round_trip and self.needs_faults
        return generator.where(self.applies).preempting(0.0 if in_time else self.preempted_share)

    def _turns(self, steps: dict[Campaign, int], generator: TrialGenerator) -> Iterator[Campaign]:
        """Yields the campaign with the fewest steps, so that long runs crowd out no others."""
        campaigns = generator.choices.shuffled(list(steps))
        while True:
            yield min(campaigns, key=steps.__getitem__)


def _stage(
    name: str, weight: int, preempted_share: float, *mix: Strategy, meaning: str = ""
) -> ProgramStage:
    """Returns a program's stage. Without a `mix`, it has the strategies of a `Node`'s."""
    usual = STAGES[name]
    mix = (*(mix or usual.mix), as_in_real_time(name))
    return ProgramStage(
        **vars(replace(usual, mix=mix, meaning=meaning or usual.meaning)),
        weight=weight,
        preempted_share=preempted_share,
    )


PROGRAM_STAGES = {
    stage.name: stage
    for stage in (
        _stage("calm", 1, 0.0, timing.calm, timing.calm, longer_ids),
        _stage(
            "reordered",
            4,
            0.4,
            *(races, races_at_one_line, races_at_one_line, races_at_one_line),
            *(timing.lottery, timing.skewed, timing.priorities, timing.bursts),
            meaning="calls and threads overtake each other",
        ),
        _stage("stalled", 1, 0.0, timing.stalls, meaning="a link, node or client held for hours"),
        _stage("lossy", 2, 0.3),
        _stage("cuts", 3, 0.3),
        _stage("crashes", 2, 0.2),
        _stage("restarts", 5, 0.2, *STAGES["restarts"].mix * 3, torn_saves),
        _stage("partitions", 3, 0.3),
        _stage(
            "failovers",
            6,
            0.3,
            *(failover.depositions, failover.depositions, failover.lapses, failover.comebacks),
        ),
        _stage("byzantine", 4, 0.0),
    )
}


def program_stages(algorithm: Algorithm, constraints: ProgramConstraints) -> list[ProgramStage]:
    """Returns the stages that a check in real time has, with the simulator's default `runs`."""
    stages = [PROGRAM_STAGES[stage.name] for stage in stages_for(algorithm, constraints)]
    runs_per_weight = most_runs(algorithm) // sum(stage.weight for stage in stages)
    return [replace(stage, runs=stage.weight * runs_per_weight) for stage in stages]
