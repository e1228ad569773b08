"""Strategies in which links lose or repeat messages, or fail."""

from dataclasses import replace

from partita.engine.assumptions import views
from partita.model.faults import Fault, Planned
from partita.model.trace import Send
from partita.search.generator import TrialGenerator
from partita.search.strategies import MOMENT_S, Campaign
from partita.search.strategies.aim import Targets


def lossy(generator: TrialGenerator) -> Campaign:
    """Loses and repeats messages as far as the model allows, then cuts a node off for a while."""
    choices = generator.choices
    while True:
        trial = generator.rough(uniform=True)
        tolerates = generator.model.under(trial.scenario.params).tolerates
        loss = choices.pick([0.0, 0.05, 0.3]) if "loss" in tolerates else 0.0
        duplicate = choices.pick([0.0, 0.1, 0.5]) if "duplicate" in tolerates else 0.0
        network = replace(trial.scenario.network, loss=loss, duplicate=duplicate)
        outcome = yield trial.changed(network=network)
        if not generator.model.round_trip and (trigger := Targets(outcome.events).aim(choices)):
            lasts_s = choices.pick([0.1, 1]) * generator.algorithm.usual_settle_s(trial.scenario)
            split = Fault("partition", groups=((trigger.node,),), lasts_s=round(lasts_s, 3))
            yield outcome.trial.plus(Planned(split, after=trigger))


def link_failures(generator: TrialGenerator) -> Campaign:
    """Cuts a link with a message on it, for a moment, a while or for good. Then maybe another."""
    choices = generator.choices
    while True:
        pilot = outcome = yield generator.rough(uniform=choices.chance(0.5))
        scenario = pilot.trial.scenario
        layout = views(generator.model, scenario.nodes, scenario.topology).values()
        ends = {link.members for view in layout for link in view.links if not link.shared}
        for _ in range(5):
            if len(outcome.trial.scenario.faults) > 1 or choices.chance(0.6):
                outcome = pilot
            by_type: dict[str, list[Send]] = {}
            for event in outcome.events:
                if isinstance(event, Send) and tuple(sorted((event.node, event.to))) in ends:
                    by_type.setdefault(event.type, []).append(event)
            if not by_type:
                break
            send = choices.pick(choices.pick(list(by_type.values())))
            share = choices.pick([0, 0, 0.02, 0.3, 2])
            lasts_s = round(share * generator.algorithm.usual_settle_s(scenario), 3) or None
            cut = Fault("cut", link=(send.node, send.to), lasts_s=lasts_s, both_ways=True)
            outcome = yield outcome.trial.plus(Planned(cut, round(send.time + MOMENT_S, 6)))
