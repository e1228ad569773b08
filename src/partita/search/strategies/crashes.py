"""Strategies that crash nodes at the steps of a protocol."""

from dataclasses import replace
from math import inf

from partita.model.faults import Fault, Planned, Trigger, left_down
from partita.model.trace import Abort, Inject, Invoke
from partita.runner.trial import Outcome, Trial
from partita.search.generator import TrialGenerator
from partita.search.strategies import MOMENT_S, Campaign
from partita.search.strategies.aim import Targets, sends_after, steps

_DRAWS = 8


def crashes(generator: TrialGenerator, *, restarts: bool = False) -> Campaign:
    """Crashes a node at some time, then adds faults, each at a step taken after the last."""
    choices = generator.choices
    if generator.model.recovery_s:
        yield from _spaced_crashes(generator, restarts=restarts)
    while True:
        sized = generator.mostly_small() if choices.chance(0.6) else generator
        trial = sized.rough(uniform=True) if choices.chance(0.75) else sized.calm()
        nodes = trial.scenario.nodes
        most_down = generator.model.most_down_at_once if restarts else generator.model.max_down
        if (generator.real or restarts or choices.chance(0.7)) and most_down(len(nodes)):
            victim = max(nodes) if choices.chance(0.45) else choices.pick(nodes)
            comes_back = restarts and (generator.real or len(nodes) == 2 or choices.chance(0.6))
            at_s = round(
                choices.seconds((0, 0.2 * generator.algorithm.usual_settle_s(trial.scenario))), 3
            )
            trial = trial.plus(
                Planned(_crash(generator, trial, victim, comes_back=comes_back), at_s)
            )
        first = outcome = yield trial
        after_first = Targets(first.events)
        # Real time allows few runs, so they go first where a second crash most often tells.
        sparing = generator.real and not restarts
        for send in after_first.first_sends() if sparing else ():
            if stays_in_model(generator, first, send, crash := Fault("crash", send.node)):
                yield first.trial.plus(Planned(crash, after=send))
        for _ in range(2 if sparing else 6):
            if len(outcome.trial.scenario.faults) > 3 or choices.chance(0.6):
                outcome = first
            trigger = (after_first if outcome is first else Targets(outcome.events)).aim(choices)
            if trigger and (fault := next_crash(generator, outcome, trigger, restarts=restarts)):
                outcome = yield outcome.trial.plus(Planned(fault, after=trigger))


def _spaced_crashes(generator: TrialGenerator, *, restarts: bool) -> Campaign:
    """Crashes one node at a time, each at a step that the run took once it had recovered."""
    choices, model = generator.choices, generator.model
    assert model.recovery_s
    while True:
        calm = choices.chance(0.15)
        for _ in range(_DRAWS):
            trial = generator.calm() if calm else generator.rough(uniform=True)
            if most := model.max_down(len(trial.scenario.nodes)):
                break
        recovery_s = model.recovery_s(trial.scenario)
        # Such a run is long, and quick messages would make it costly.
        if several := (most > 1 or restarts) and not calm and choices.chance(0.5):
            trial = generator.drawn_out(trial, recovery_s)
        if most and (generator.real or choices.chance(0.7 if several else 0.1)):
            crash = _crash(
                generator, trial, choices.pick(trial.scenario.nodes), comes_back=restarts
            )
            trial = trial.plus(Planned(crash, round(choices.seconds((0, recovery_s / 10)), 3)))
        first = outcome = yield trial
        # In real time, a step may come sooner than it did before.
        for _ in range(0 if generator.real else 4):
            if not several or choices.chance(0.5):
                outcome = first
            room = left_down(planned.fault for planned in outcome.trial.scenario.faults) < most
            if room and (
                planned := _later_crash(generator, outcome, recovery_s, restarts=restarts)
            ):
                outcome = yield outcome.trial.plus(planned)


def _later_crash(
    generator: TrialGenerator, before: Outcome, recovery_s: float, *, restarts: bool
) -> Planned | None:
    """Draws a crash long enough after the last fault, while clients still make calls."""
    choices, events = generator.choices, before.events
    since_s = max((e.time + recovery_s for e in events if isinstance(e, Inject)), default=0.0)
    calls = [e for e in events if isinstance(e, Invoke)]
    down = {e.call for e in events if isinstance(e, Abort)}
    later = [call for call in calls if call.time > since_s + MOMENT_S and call.call not in down]
    if later and choices.chance(0.4):
        # Just before its client's next call, a node has put off the most.
        call = choices.pick(later)
        crash = _crash(generator, before.trial, call.node, comes_back=restarts)
        return Planned(crash, round(call.time - MOMENT_S, 6))
    trigger = Targets(events, (since_s, calls[-1].time if calls else inf)).aim(choices)
    if trigger is None:
        return None
    return Planned(
        _crash(generator, before.trial, trigger.node, comes_back=restarts), after=trigger
    )


def chains(generator: TrialGenerator) -> Campaign:
    """Crashes a node just after a send, then its receiver as that sends in turn, and so on."""
    choices, idle = generator.choices, generator.algorithm.idle_messages
    while generator.algorithm.search.crash_chains:
        trial = generator.rough(uniform=True) if choices.chance(0.5) else generator.calm()
        scenario = trial.scenario
        if "loss" in generator.model.under(scenario.params).tolerates and choices.chance(0.8):
            scenario = replace(scenario, network=replace(scenario.network, loss=0.6))
        pilot = yield Trial(scenario, trial.schedule)
        size = len(pilot.trial.scenario.nodes)
        firsts = [send for send in sends_after(pilot.events) if send.name not in idle]
        for _ in range(3):
            outcome, options = pilot, firsts
            for _ in range(min(generator.model.max_down(size), size - 2)):
                if not options:
                    break
                trigger = choices.pick(options[: choices.pick([1, size - 1, len(options)])])
                crash = Planned(Fault("crash", trigger.node), after=trigger)
                outcome = yield outcome.trial.plus(crash)
                options = sends_after(outcome.events, trigger)[: size - 1]


def streaks(generator: TrialGenerator) -> Campaign:
    """Crashes whichever node is handed the work, on the spot, and then the next."""
    while work := generator.algorithm.search.work_message:
        outcome = yield generator.largest().calm()
        for _ in range(generator.model.max_down(len(outcome.trial.scenario.nodes))):
            dead = {planned.fault.node for planned in outcome.trial.scenario.faults}
            receipts = (
                Trigger(node, step, name, count)
                for node, step, name, count in filter(None, (t for _, t in steps(outcome.events)))
                if step == "receives" and name == work and node not in dead
            )
            if not (receipt := next(receipts, None)):
                break
            crash = Planned(Fault("crash", receipt.node), after=receipt)
            outcome = yield outcome.trial.plus(crash)


def next_crash(
    generator: TrialGenerator, before: Outcome, trigger: Trigger, *, restarts: bool
) -> Fault | None:
    """Draws a crash or a restart for that step, or None if the model allows neither."""
    choices, nodes = generator.choices, before.trial.scenario.nodes
    faults = [planned.fault for planned in before.trial.scenario.faults]
    gone = {fault.node for fault in faults if fault.kind == "crash" and fault.lasts_s is None}
    back = {fault.node for fault in faults if fault.kind == "restart"}
    if restarts and (away := sorted(set(nodes) & gone - back)) and choices.chance(0.8):
        return Fault("restart", choices.pick(away))
    if left_down(faults) >= generator.model.max_down(len(nodes)):
        return None
    others = [node for node in nodes if node not in gone - back]
    victim = choices.pick([trigger.node, max(others), choices.pick(others)])
    crash = _crash(generator, before.trial, victim, comes_back=restarts and choices.chance(0.3))
    return crash if stays_in_model(generator, before, trigger, crash) else None


def stays_in_model(
    generator: TrialGenerator, before: Outcome, trigger: Trigger, fault: Fault
) -> bool:
    """Whether the run would still be inside the model just after this fault at that step."""
    events, step = [], (trigger.node, trigger.step, trigger.name, trigger.count)
    for event, taken in steps(before.events):
        events.append(event)
        if taken == step:
            break
    scenario = before.trial.plus(Planned(fault, after=trigger)).scenario
    return not generator.model.departures(scenario, [*events, Inject(events[-1].time, fault)])


def _crash(generator: TrialGenerator, trial: Trial, node: int, *, comes_back: bool) -> Fault:
    longest_s = generator.choices.pick([0.02, 0.15, 0.5]) * generator.algorithm.usual_settle_s(
        trial.scenario
    )
    away_s = round(generator.choices.seconds((0, longest_s)), 3)
    return Fault("crash", node, lasts_s=away_s if comes_back else None)
