"""Runs in which nothing fails, though messages, nodes and clocks may be far out of step."""

from dataclasses import replace

from partita.engine.assumptions import views
from partita.model.faults import Clock, Fault, Planned
from partita.model.trace import Send
from partita.runner.trial import Trial
from partita.search.strategies import MOMENT_S, Campaign
from partita.search.strategies.aim import Targets
from partita.search.worlds import Worlds

_DEAR_STALLS_S = (7.0, 7.0, 7.0, 70.0)
_STALLS_S = (7.0, 70.0, 40_000.0, 40_000.0)
_REAL_STALL_S = 1.5
_OUTAGE_S = 70.0
_LONG_BURST, _SHORT_BURST = 150, 13
_BURST_THINK_S = 0.03
_BETWEEN_BURSTS = 5


def calm(worlds: Worlds) -> Campaign:
    while True:
        yield worlds.calm()


def skewed(worlds: Worlds) -> Campaign:
    """Most messages are quick, while some messages or whole links are slow."""
    while True:
        held, slow = worlds.choices.pick([(0.05, 0), (0.2, 0), (0, 0.15), (0, 0.4), (0.1, 0.2)])
        yield worlds.rough(held=held, slow_links=slow)


def _can_take_turns(worlds: Worlds) -> bool:
    """That needs a virtual clock, and it keeps to no bound on delay."""
    return not (worlds.real or worlds.model.round_trip)


def priorities(worlds: Worlds) -> Campaign:
    """PCT: links and clients take turns by a random priority, which changes at a few steps."""
    while _can_take_turns(worlds):
        yield worlds.in_turns(worlds.choices.pick([20, 60, 200]), worlds.choices.between(1, 8))


def lottery(worlds: Worlds) -> Campaign:
    """Messages and clients take turns by lot, and a third of them are almost never drawn."""
    while _can_take_turns(worlds):
        yield worlds.mostly_small().in_turns()


def bursts(worlds: Worlds) -> Campaign:
    """Many calls in a row, while a link holds up the first of them or loses them all. Two senders
    count into two digits, or one into three. Such runs are dear, so ordinary ones come between."""
    lossy_worlds = worlds.where(lambda model: "loss" in model.tolerates)
    while worlds.algorithm.problem.burst and _can_take_turns(worlds):
        yield _first_is_late(worlds, 2, _SHORT_BURST)
        if worlds.affords_a_long_run():
            yield _first_is_late(worlds, 1, _LONG_BURST)
            if "loss" in worlds.model.tolerates:
                yield _all_are_lost(lossy_worlds)
        for _ in range(_BETWEEN_BURSTS):
            yield worlds.mostly_small().in_turns()


def _first_is_late(worlds: Worlds, senders: int, calls: int) -> Trial:
    trial, late_s = worlds.burst(senders, calls, _BURST_THINK_S), round(calls * _BURST_THINK_S, 3)
    link = _link_from_first(worlds, trial)
    fault = Fault("delay", link=link, delay=(late_s, late_s), lasts_s=2 * _BURST_THINK_S)
    return trial.plus(Planned(fault, at_s=0.0))


def _all_are_lost(worlds: Worlds) -> Trial:
    """A quick burst, so that a timer which sends it all again across the cut makes no storm."""
    think_s = _BURST_THINK_S / 10
    trial, lasts_s = worlds.burst(1, _LONG_BURST, think_s), round(_LONG_BURST * think_s, 3)
    fault = Fault("cut", link=_link_from_first(worlds, trial), lasts_s=lasts_s)
    return trial.plus(Planned(fault, at_s=0.0))


def _link_from_first(worlds: Worlds, trial: Trial) -> tuple[int, int]:
    first, *others = trial.scenario.nodes
    return first, worlds.choices.pick(others)


def stalls(worlds: Worlds) -> Campaign:
    """One link, node or client is held for far longer than anyone would wait."""
    choices, stalls_s = worlds.choices, _DEAR_STALLS_S if worlds.waits_are_dear else _STALLS_S
    while True:
        pilot = yield worlds.calm()
        targets = Targets(pilot.events)
        for _ in range(4):
            stall_s = _REAL_STALL_S if worlds.real else choices.pick(stalls_s)
            stall_s = min(stall_s, worlds.longest_stall_s)
            trial, trigger = pilot.trial, targets.aim(choices)
            if trigger is None or (not worlds.real and choices.chance(0.3)):
                trial = worlds.calm(pause_s=stall_s)
            else:
                layout = views(worlds.model, trial.scenario.nodes, trial.scenario.topology)
                peers = layout[trigger.node].peers if trigger.node in layout else ()
                stall = Fault("pause", trigger.node, lasts_s=stall_s)
                if peers and choices.chance(0.6):
                    stall = Fault("cut", link=(trigger.node, choices.pick(peers)), lasts_s=stall_s)
                trial = trial.plus(Planned(stall, after=trigger))
            yield Trial(trial.scenario, replace(trial.schedule, late_timers=True))


def wrong_clocks(worlds: Worlds) -> Campaign:
    choices = worlds.choices
    while True:
        trial = worlds.calm()
        clock = Clock(choices.pick([0.005, 0.05, 60.0]) * choices.pick([1, -1]))
        fault = Fault("clock", choices.pick(trial.scenario.nodes), clock=clock)
        yield trial.plus(Planned(fault, at_s=0.0))


def stragglers(worlds: Worlds) -> Campaign:
    """One message is held while its link goes on, or its receiver dies and stays away long."""
    choices, stalls_s = worlds.choices, _DEAR_STALLS_S if worlds.waits_are_dear else _STALLS_S
    while worlds.algorithm.stragglers and not worlds.real:
        pilot = yield worlds.rough(uniform=True)
        restarts = "restart" in worlds.model.under(pilot.trial.scenario.params).tolerates
        sends = [e for e in pilot.events if isinstance(e, Send) and e.node != e.to]
        for _ in range(6 if sends else 0):
            send, late_s = choices.pick(sends), choices.pick(stalls_s)
            link, delay = (send.node, send.to), (late_s, late_s)
            fault = Fault("delay", link=link, delay=delay, lasts_s=2 * MOMENT_S)
            if restarts and choices.chance(0.7):
                fault = Fault("crash", send.to, lasts_s=min(late_s, _OUTAGE_S))
            yield pilot.trial.plus(Planned(fault, max(0.0, round(send.time - MOMENT_S, 6))))
