"""Strategies in which nothing fails, though messages, nodes and clocks may be far out of step."""

from dataclasses import replace

from partita.engine.assumptions import views
from partita.model.faults import Clock, Fault, Planned
from partita.model.trace import Send
from partita.runner.trial import Trial
from partita.search.generator import TrialGenerator
from partita.search.strategies import MOMENT_S, Campaign
from partita.search.strategies.aim import Targets

_SHORT_STALLS_S = (7.0, 7.0, 7.0, 70.0)
_STALLS_S = (7.0, 70.0, 40_000.0, 40_000.0)
_REAL_STALL_S = 1.5
_OUTAGE_S = 70.0
_LONG_BURST, _SHORT_BURST = 150, 13
_BURST_THINK_S = 0.03
_BETWEEN_BURSTS = 5


def calm(generator: TrialGenerator) -> Campaign:
    while True:
        yield generator.calm()


def skewed(generator: TrialGenerator) -> Campaign:
    """Makes most messages quick, and some messages or whole links slow."""
    while True:
        held, slow = generator.choices.pick([(0.05, 0), (0.2, 0), (0, 0.15), (0, 0.4), (0.1, 0.2)])
        yield generator.rough(held=held, slow_links=slow)


def _can_take_turns(generator: TrialGenerator) -> bool:
    """Whether there is a virtual clock, and no bound on delay that turns would break."""
    return not (generator.real or generator.model.round_trip)


def priorities(generator: TrialGenerator) -> Campaign:
    """Lets links and clients move by random priorities that change at a few steps, as in PCT."""
    while _can_take_turns(generator):
        yield generator.in_turns(
            generator.choices.pick([20, 60, 200]), generator.choices.between(1, 8)
        )


def lottery(generator: TrialGenerator) -> Campaign:
    """Lets messages and clients take turns by lot. A third of them are almost never drawn."""
    while _can_take_turns(generator):
        yield generator.mostly_small().in_turns()


def bursts(generator: TrialGenerator) -> Campaign:
    """Makes many calls in a row, while a link holds up the first of them or loses them all.

    Two senders count into two digits, or one into three. Such runs are long, so ordinary ones come
    between.
    """
    lossy_generator = generator.where(lambda model: "loss" in model.tolerates)
    while generator.algorithm.problem.workload.defines("burst") and _can_take_turns(generator):
        yield _first_is_late(generator, 2, _SHORT_BURST)
        if generator.affords_a_long_run():
            yield _first_is_late(generator, 1, _LONG_BURST)
            if "loss" in generator.model.tolerates:
                yield _all_are_lost(lossy_generator)
        for _ in range(_BETWEEN_BURSTS):
            yield generator.mostly_small().in_turns()


def _first_is_late(generator: TrialGenerator, senders: int, calls: int) -> Trial:
    trial, late_s = (
        generator.burst(senders, calls, _BURST_THINK_S),
        round(calls * _BURST_THINK_S, 3),
    )
    link = _link_from_first(generator, trial)
    fault = Fault("delay", link=link, delay=(late_s, late_s), lasts_s=2 * _BURST_THINK_S)
    return trial.plus(Planned(fault, at_s=0.0))


def _all_are_lost(generator: TrialGenerator) -> Trial:
    """Draws a burst across a cut. It is quick, so that a timer's resends make no storm."""
    think_s = _BURST_THINK_S / 10
    trial, lasts_s = generator.burst(1, _LONG_BURST, think_s), round(_LONG_BURST * think_s, 3)
    fault = Fault("cut", link=_link_from_first(generator, trial), lasts_s=lasts_s)
    return trial.plus(Planned(fault, at_s=0.0))


def _link_from_first(generator: TrialGenerator, trial: Trial) -> tuple[int, int]:
    first, *others = trial.scenario.nodes
    return first, generator.choices.pick(others)


def stalls(generator: TrialGenerator) -> Campaign:
    """Holds one link, node or client for far longer than anyone would wait."""
    choices, stalls_s = (
        generator.choices,
        _SHORT_STALLS_S if generator.waits_are_costly else _STALLS_S,
    )
    while True:
        pilot = yield generator.calm()
        targets = Targets(pilot.events)
        for _ in range(4):
            stall_s = _REAL_STALL_S if generator.real else choices.pick(stalls_s)
            stall_s = min(stall_s, generator.longest_stall_s)
            trial, trigger = pilot.trial, targets.aim(choices)
            if trigger is None or (not generator.real and choices.chance(0.3)):
                trial = generator.calm(pause_s=stall_s)
            else:
                layout = views(generator.model, trial.scenario.nodes, trial.scenario.topology)
                peers = layout[trigger.node].peers if trigger.node in layout else ()
                stall = Fault("pause", trigger.node, lasts_s=stall_s)
                if peers and choices.chance(0.6):
                    stall = Fault("cut", link=(trigger.node, choices.pick(peers)), lasts_s=stall_s)
                trial = trial.plus(Planned(stall, after=trigger))
            yield Trial(trial.scenario, replace(trial.schedule, late_timers=True))


def wrong_clocks(generator: TrialGenerator) -> Campaign:
    choices = generator.choices
    while True:
        trial = generator.calm()
        clock = Clock(choices.pick([0.005, 0.05, 60.0]) * choices.pick([1, -1]))
        fault = Fault("clock", choices.pick(trial.scenario.nodes), clock=clock)
        yield trial.plus(Planned(fault, at_s=0.0))


def stragglers(generator: TrialGenerator) -> Campaign:
    """Holds one message while its link goes on, or keeps its receiver down for long."""
    choices, stalls_s = (
        generator.choices,
        _SHORT_STALLS_S if generator.waits_are_costly else _STALLS_S,
    )
    while generator.algorithm.search.stragglers and not generator.real:
        pilot = yield generator.rough(uniform=True)
        restarts = "restart" in generator.model.under(pilot.trial.scenario.params).tolerates
        sends = [e for e in pilot.events if isinstance(e, Send) and e.node != e.to]
        for _ in range(6 if sends else 0):
            send, late_s = choices.pick(sends), choices.pick(stalls_s)
            link, delay = (send.node, send.to), (late_s, late_s)
            fault = Fault("delay", link=link, delay=delay, lasts_s=2 * MOMENT_S)
            if restarts and choices.chance(0.7):
                fault = Fault("crash", send.to, lasts_s=min(late_s, _OUTAGE_S))
            yield pilot.trial.plus(Planned(fault, max(0.0, round(send.time - MOMENT_S, 6))))
