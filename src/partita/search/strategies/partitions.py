"""Strategies that split the network at the steps of a protocol."""

from itertools import pairwise

from partita.model.faults import Fault, Planned, Trigger
from partita.model.trace import Send
from partita.runner.trial import Outcome
from partita.search.generator import TrialGenerator
from partita.search.strategies import Campaign
from partita.search.strategies.aim import Targets, announcements, last_answers
from partita.search.strategies.crashes import next_crash


def partitions(generator: TrialGenerator) -> Campaign:
    """Splits the network just after a send, then adds a heal, a crash or another split."""
    choices, crashing = generator.choices, "crash" in generator.model.tolerates
    while True:
        sized = generator.mostly_small() if choices.chance(0.6) else generator
        pilot = yield sized.rough(uniform=True)
        before = Targets(pilot.events)
        for _ in range(3):
            if not (trigger := before.aim(choices, only="sends")):
                break
            split = yield pilot.trial.plus(
                Planned(_split(generator, pilot, trigger), after=trigger)
            )
            after = Targets(split.events)
            for kind in ("heal", choices.pick(["heal", "crash", "partition"])):
                if not (trigger := after.aim(choices, only="sends")):
                    break
                fault = Fault("heal") if kind == "heal" else None
                if kind == "crash" and crashing:
                    fault = next_crash(generator, split, trigger, restarts=False)
                fault = fault or _split(generator, split, trigger)
                yield split.trial.plus(Planned(fault, after=trigger))


def successions(generator: TrialGenerator) -> Campaign:
    """Cuts a leader off with a few followers, one announcement short of its goal.

    All come back as a successor gets that far. Or the successor gets further and takes the
    followers' place.
    """
    choices = generator.choices
    while True:
        pilot = yield generator.largest().rough(uniform=True)
        nodes = pilot.trial.scenario.nodes
        for first, goal in list(pairwise(announcements(pilot.events)))[:3]:
            if first.node != goal.node:
                continue
            others = [node for node in nodes if node != first.node]
            followers = choices.sample(others, max(0, (len(nodes) - 3) // 2))
            fault = Fault("partition", groups=((first.node, *followers),))
            split = yield pilot.trial.plus(Planned(fault, after=first))
            later = {e.name: e for e in announcements(split.events) if e.node != first.node}
            if further := later.get(goal.name):
                fault = Fault("partition", groups=((first.node, further.node),))
                yield split.trial.plus(Planned(fault, after=further))
            if as_far := later.get(first.name):
                yield split.trial.plus(Planned(Fault("heal"), after=as_far))
        yield from _stale_votes(generator, pilot)


def _stale_votes(generator: TrialGenerator, pilot: Outcome) -> Campaign:
    """Delays a leaving node's last answer into the leader's next round, which is a vote short."""
    late_s = round(max((e.time for e in pilot.events if isinstance(e, Send)), default=0) + 1, 3)
    for answer, next_round, asked in last_answers(pilot.events):
        leaver, leader = answer.node, next_round.node
        followers = generator.choices.sample(asked, max(0, (len(asked) - 1) // 2))
        hold = Fault("cut", link=(leaver, leader), lasts_s=late_s)
        split = Fault("partition", groups=((leader, leaver, *followers),))
        held = pilot.trial.plus(Planned(hold, after=answer))
        yield held.plus(Planned(split, after=next_round))


def _split(generator: TrialGenerator, before: Outcome, trigger: Trigger) -> Fault:
    """Cuts off at most half of the nodes, most often with the one that took the step."""
    choices, nodes = generator.choices, before.trial.scenario.nodes
    first = trigger.node if choices.chance(0.85) else choices.pick(nodes)
    more = choices.below(max(1, len(nodes) // 2)) if choices.chance(0.6) else 0
    others = choices.sample([node for node in nodes if node != first], more)
    return Fault("partition", groups=((first, *others),))
