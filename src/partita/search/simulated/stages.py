"""The stages of a program's search in the simulator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from partita.engine.spec import Algorithm
from partita.search.programs.doubts import held_too_long
from partita.search.programs.plan import Terms
from partita.search.programs.stages import stages_for
from partita.search.stages import STAGES, Stage
from partita.search.strategies import timing
from partita.search.trial import Outcome, Trial
from partita.search.worlds import Worlds


@dataclass(frozen=True)
class ProgramStage(Stage):
    def outcomes(self, worlds: Worlds, run: Callable[[Trial], Outcome]) -> Iterator[Outcome]:
        """Sets a run aside if it failed after the network had held a call past its deadline, in a
        model in which no call fails."""

        def run_fairly(trial: Trial) -> Outcome:
            outcome = run(trial)
            excused = outcome.judgement.worth_retrying and held_too_long(outcome)
            return replace(outcome, set_aside=True) if excused else outcome

        return super().outcomes(worlds, run_fairly)


def _like(name: str, **changes: object) -> ProgramStage:
    return ProgramStage(**{**vars(STAGES[name]), **changes})


PROGRAM_STAGES = {name: _like(name, runs=STAGES[name].runs // 10) for name in STAGES}
PROGRAM_STAGES["stalled"] = _like("stalled", runs=20, mix=(timing.skewed,))


def program_stages(algorithm: Algorithm, terms: Terms) -> list[ProgramStage]:
    """Those that apply. They have the names of the stages in real time."""
    return [PROGRAM_STAGES[stage.name] for stage in stages_for(algorithm, terms)]
