"""The stages of a search, from calm to harsh, and the strategies that each of them mixes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle

from partita.engine.assumptions import Model
from partita.engine.spec import Algorithm
from partita.model.verdict import Judgement
from partita.runner.trial import Outcome, Trial, within_model
from partita.search.generator import Params, TrialGenerator, options
from partita.search.strategies import (
    Campaign,
    Strategy,
    crashes,
    failover,
    links,
    partitions,
    recovery,
    timing,
)
from partita.search.strategies.traitors import traitors

_MOST_OUTSIDE_IN_A_ROW = 200


@dataclass(frozen=True)
class Stage:
    name: str
    meaning: str
    runs: int
    """In a default search in the simulator, unless the algorithm says otherwise."""
    real_runs: int
    """The most in a default search on a real backend. Plain gRPC, which is slower, gets half."""
    mix: tuple[Strategy, ...]
    applies: Callable[[Model], bool] = lambda model: True
    needs_faults: bool = True
    """It has tested nothing unless a fault touched a node or a message."""

    def outcomes(
        self, generator: TrialGenerator, run: Callable[[Trial], Outcome]
    ) -> Iterator[Outcome]:
        """Yields runs for ever. The strategies take turns, and every run is held to the model.

        A trial whose plan leaves the model is not even run. If the stage finds no way to stay
        inside, it stops setting runs aside, and so the search ends as inconclusive.
        """
        generator, algorithm = self._fitted(generator), generator.algorithm
        campaigns = [strategy(generator) for strategy in self.mix]
        trials = {each: trial for each in campaigns if (trial := next(each, None))}
        outside, steps = 0, dict.fromkeys(trials, 0)
        for campaign in self._turns(steps, generator):
            trial = trials[campaign]
            if outside >= _MOST_OUTSIDE_IN_A_ROW:
                yield replace(outcome := within_model(algorithm, run(trial)), set_aside=False)
            elif algorithm.model.departures(trial.scenario):
                outcome = Outcome(trial, [], None, Judgement("inconclusive"), set_aside=True)
            else:
                yield (outcome := within_model(algorithm, run(trial)))
            outside = outside + 1 if outcome.set_aside else 0
            steps[campaign] += outcome.steps + 1
            trials[campaign] = campaign.send(outcome)

    def _fitted(self, generator: TrialGenerator) -> TrialGenerator:
        return generator.where(self.applies)

    def _turns(self, steps: dict[Campaign, int], generator: TrialGenerator) -> Iterator[Campaign]:
        """Yields the campaign whose trial is next. `steps` says how many each has had so far."""
        return cycle(list(steps))


STAGES = {
    stage.name: stage
    for stage in (
        Stage("calm", "short delays, in order", 200, 20, (timing.calm,), needs_faults=False),
        Stage(
            "reordered",
            "any order that the links allow",
            3_000,
            1_500,
            (
                timing.lottery,
                timing.skewed,
                timing.lottery,
                timing.priorities,
                timing.lottery,
                timing.bursts,
            ),
            needs_faults=False,
        ),
        Stage(
            "stalled",
            "a link, node or client held for hours; wrong clocks",
            160,
            100,
            (timing.stalls, timing.stalls, timing.wrong_clocks, timing.stragglers),
            lambda model: not model.round_trip,
            needs_faults=False,
        ),
        Stage(
            "lossy",
            "messages lost or repeated, as far as the model allows",
            1_000,
            200,
            (links.lossy,),
            lambda model: bool(model.tolerates & {"loss", "duplicate"}),
        ),
        Stage(
            "cuts",
            "links fail, for a while or for good",
            300,
            100,
            (links.link_failures,),
            lambda model: "cut" in model.tolerates,
        ),
        Stage(
            "crashes",
            "nodes die at protocol steps",
            300,
            100,
            (crashes.crashes, crashes.chains, crashes.streaks),
            lambda model: "crash" in model.tolerates,
        ),
        Stage(
            "restarts",
            "nodes die and come back",
            2_000,
            1_200,
            (recovery.restarts,),
            lambda model: "restart" in model.tolerates,
        ),
        Stage(
            "partitions",
            "the network splits at protocol steps, for a while or for good",
            600,
            200,
            (partitions.partitions, partitions.successions),
            lambda model: "partition" in model.tolerates,
        ),
        Stage(
            "failovers",
            "one leader after another is cut off or dies, while others restart",
            300,
            200,
            (failover.depositions, failover.lapses),
            lambda model: model.tolerates >= {"partition", "restart"},
        ),
        Stage(
            "comebacks",
            "a leader is deposed with work half done, and then leads again",
            80,
            40,
            (failover.comebacks,),
            lambda model: model.tolerates >= {"partition", "restart"},
        ),
        Stage(
            "byzantine",
            "traitors lie, equivocate or stay silent",
            1_000,
            480,
            (traitors,),
            lambda model: "byzantine" in model.tolerates,
        ),
    )
}


def stages_of(algorithm: Algorithm, params: Params = None) -> list[Stage]:
    """Returns the stages that the algorithm's model allows."""
    models = [algorithm.model.under(each) for each in options(algorithm, params)]
    return [stage for stage in STAGES.values() if any(map(stage.applies, models))]


def shares(usual: dict[Stage, int], runs: int | None, only_stage: str | None) -> dict[Stage, int]:
    """Splits `runs` among the stages, in proportion to their usual numbers."""
    usual = {stage: share for stage, share in usual.items() if only_stage in (None, stage.name)}
    if runs is None:
        return usual
    # Every stage gets a run if there are enough; the harshest get theirs first.
    chosen = list(usual)[-runs:]
    total, spare = sum(usual[stage] for stage in chosen), runs - len(chosen)
    each = {stage: 1 + spare * usual[stage] // total for stage in chosen}
    each[chosen[-1]] += runs - sum(each.values())
    return each
