"""Random worlds for an ordinary program in the simulator."""

from dataclasses import replace
from typing import Any

from partita.engine.spec import Algorithm
from partita.model.choices import Preemption, Stream
from partita.search.programs.plan import ProgramWorlds, Terms
from partita.search.trial import Trial

_PREEMPTED_SHARE = 0.6
_LONGEST_PAUSE_S = 0.01


class SimulatedWorlds(ProgramWorlds):
    """In most of them, threads are held up now and then."""

    def __init__(self, algorithm: Algorithm, choices: Stream, terms: Terms, **options: Any) -> None:
        super().__init__(algorithm, choices, terms, **{**options, "real": False})

    def _world(self, *arguments: Any, **keywords: Any) -> Trial:
        trial, choices = super()._world(*arguments, **keywords), self.choices
        dice = replace(trial.dice, hasty=True)
        if choices.chance(_PREEMPTED_SHARE):
            preemption = Preemption(choices.pick([5, 20]), _LONGEST_PAUSE_S, choices.chance(0.3))
            dice = replace(dice, preemption=None if self.model.round_trip else preemption)
        return Trial(self.terms.applied(trial.scenario), dice)
