"""Strategies that plan a run in real time, from the model and the traces so far.

A search has only some tens of runs, so most have several faults, one after another. No run repeats
exactly, so faults wait for a kind of step from some time on, at whichever node takes it.
"""

from collections.abc import Callable

from partita.model.choices import Pace
from partita.model.faults import SELF, Fault
from partita.search.programs.observed import Kind, Observed
from partita.search.programs.plan import SHORT_HOLD_S, Plan, ProgramTrialGenerator
from partita.search.strategies.traitors import seeded

Strategy = Callable[[ProgramTrialGenerator, Observed], Plan]
Episode = Callable[[Plan], None]
"""Adds some faults that end by themselves, and moves the plan past them."""

_EPISODES = 3
_LONG_WAITS_S = {2: 11.0, 3: 5.5}
"""By the number of nodes: how long clients keep each other waiting. Timeouts are commonly less."""


# Runs in which nothing fails.


def calm(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    plan = Plan(generator, observed, 3)
    plan.set_network(reorder=0.0)
    return plan


def rush(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Plans as many nodes and clients as there may be, all at once."""
    plan = Plan(generator, observed, 5, pause_s=0.0)
    plan.set_network(delay=(0.001, 0.002), reorder=0.0)
    return plan


def quick(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Plans calls so close together that a program's threads race."""
    plan = Plan(generator, observed)
    plan.set_network(delay=generator.choices.pick([(0.0, 0.001), (0.0, 0.003), (0.003, 0.003)]))
    return plan


def skewed(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Makes most calls quick, and some calls or whole links slow."""
    choices = generator.choices
    plan = Plan(generator, observed)
    held, slow_links = choices.pick([(0.05, 0), (0.2, 0), (0, 0.15), (0, 0.4), (0.1, 0.2)])
    most_s = round(plan.longest_delay_s * choices.pick([0.3, 1]), 6)
    plan.set_network(Pace(2_000, held, slow_links), delay=(0.0, most_s))
    return plan


def long_waits(size: int) -> Strategy:
    """Makes clients keep each other waiting, for a program that takes a timeout for an answer."""
    return lambda generator, observed: Plan(generator, observed, size, pause_s=_LONG_WAITS_S[size])


def lossy(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Loses or repeats calls and replies. Clients then end their work on a calm network."""
    plan, choices = Plan(generator, observed), generator.choices
    start = plan.on_time()
    if "loss" in plan.model.tolerates:
        plan.add(start, Fault("loss", rate=choices.pick([0.05, 0.15, 0.3])))
    if "duplicate" in plan.model.tolerates and not plan.constraints.own_protocol:
        plan.add(start, Fault("duplicate", rate=choices.pick([0.1, 0.5])))
    plan.set_network(Pace(5_000, 0.1), delay=(0.001, plan.longest_delay_s))
    plan.wait(plan.beats(4, 5))
    plan.add(plan.on_time(), Fault("heal"))
    plan.has_duration = False  # So clients may send late tries after the heal.
    return plan


def traitors(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    plan = Plan(generator, observed)
    plan.scenario = plan.constraints.applied(seeded(generator).scenario)
    plan.has_duration = False
    return plan


# Runs with faults.


def episodes(*menu: Episode, size: int | None = None) -> Strategy:
    """Returns a strategy that plays episodes from the menu in a row, always with the first."""

    def strategy(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
        plan, choices = Plan(generator, observed, size), generator.choices
        count = _EPISODES
        if plan.model.round_trip:  # Only the end is judged there, and a later fault may mend it.
            count = 1 if plan.model.recovery_s else choices.pick([1, 1, 2])
        if choices.chance(0.4):
            plan.set_network(Pace(3_000, 0.1), delay=(0.001, plan.longest_delay_s / 2))
        for episode in choices.shuffled([menu[0], *(choices.pick(menu) for _ in range(count - 1))]):
            plan.wait(plan.beats(0.7, 1.1))
            episode(plan)
        plan.wait(plan.beats(0.3, 0.6))
        return plan

    return strategy


def early_crash(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Crashes a node for good just after one of its first sends, with its work half done."""
    plan = Plan(generator, observed)
    if generator.choices.chance(0.5):
        plan.set_network(delay=(0.001, plan.longest_delay_s / 2))
    plan.add(plan.at_untried_send(observed.rare or observed.steady), Fault("crash", SELF))
    return plan


def crashes(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Crashes a node for good, and another as it reacts, if the model allows two."""
    # In a small cluster, fewer other nodes can make up for the two.
    choices = generator.choices
    plan = Plan(
        generator, observed, 5 if generator.model.max_down(3) < 2 else choices.pick([3, 3, 4])
    )
    plan.set_network(Pace(5_000, 0.2, 0.3), delay=(0.001, plan.longest_delay_s))
    plan.wait(plan.beats(0.5, 1))
    first = plan.at_leader() if choices.chance(0.9) else plan.at_routine()
    plan.add(first, Fault("crash", first.node))
    several = plan.model.max_down(len(plan.nodes)) > 1 and not plan.model.recovery_s
    if several and choices.chance(0.85):
        plan.wait(0.01)
        second = plan.at_unfinished_work()
        plan.add(second, Fault("crash", second.node))
    plan.wait(plan.beats(1.5, 2))
    return plan


def forgetful(generator: ProgramTrialGenerator, observed: Observed) -> Plan:
    """Restarts a node just after it has answered one asker. A rival then asks it the same.

    Both must ask from the same state, which real timers do not give by chance. So the two restart
    together and are paused, and each is woken, with its timers overdue, as the third comes back.
    That third has been paused before, so it knows less than they do and has no reason to refuse.
    """
    answers = {kind for kind in observed.rare & observed.answers if kind.step == "receives"}
    plan = Plan(generator, observed, 3)
    if not answers or plan.model.most_down_at_once(3) < 2:
        return episodes(restart)(generator, observed)
    asker, rival, asked = plan.choices.shuffled(plan.nodes)
    answer, restarted = plan.least_tried(answers), Kind("completes", "restart")
    overdue_s, apart_s = plan.beats(0.5, 0.5), plan.beats(1.5, 1.5)
    until_rival_s = round(overdue_s + 3 * observed.restart_s + plan.beats(1, 1), 2)

    plan.wait(plan.beats(0.5, 0.7))
    behind_s = plan.beats(0.8, 1)
    plan.add(plan.on_time(), Fault("pause", asked, lasts_s=round(behind_s + until_rival_s, 2)))
    plan.wait(behind_s)
    for node in asker, rival:
        plan.add(plan.on_time(), Fault("crash", node, lasts_s=0.0))
        plan.add(plan.at_step(restarted, node), Fault("pause", node, lasts_s=until_rival_s))
    plan.add(plan.at_step(restarted, count=2), Fault("crash", asked, lasts_s=overdue_s))

    plan.add(
        plan.at_step(restarted, asked),
        Fault("cut", link=(asker, rival), lasts_s=until_rival_s, both_ways=True),
        Fault("resume", asker),
    )
    plan.add(
        plan.at_step(answer, asker),
        _isolation(asker, lasts_s=until_rival_s),
        Fault("crash", asked, lasts_s=0.0),
    )
    plan.add(plan.at_step(restarted, asked, count=2), Fault("resume", rival))
    # The rival gets some work done. Then both reach the third, but not each other.
    plan.add(
        plan.at_step(answer, rival),
        Fault("heal"),
        Fault("cut", link=(asker, rival), lasts_s=apart_s, both_ways=True),
        _isolation(asker, lasts_s=round(apart_s / 3, 2)),
    )
    plan.wait(until_rival_s + apart_s)
    return plan


def hold(plan: Plan) -> None:
    """Holds up a node, a link or a few calls while the rest goes on."""
    moment, choices = plan.at_routine(), plan.choices
    held_s = plan.beats(1, 2) if plan.model.may_lose_calls else SHORT_HOLD_S
    link = choices.pick([(moment.node, moment.peer), (moment.peer, moment.node)])
    faults = [
        Fault("pause", moment.node, lasts_s=held_s),
        Fault("cut", link=link, lasts_s=held_s),
        Fault("delay", link=link, delay=(held_s, held_s), lasts_s=round(held_s / 10, 3)),
    ]
    plan.add(moment, choices.pick(faults))
    plan.wait(held_s)


def paused_leader(plan: Plan) -> None:
    """Pauses the leader, which wakes up to calls that came long after its time."""
    if not plan.model.may_lose_calls:
        return hold(plan)
    moment, paused_s = plan.at_leader(), plan.beats(1.5, 2)
    plan.add(moment, Fault("pause", moment.node, lasts_s=paused_s))
    return plan.wait(paused_s)


def restart(plan: Plan) -> None:
    """Takes a node down for a while. Often, another restarts in the middle of its reaction."""
    choices = plan.choices
    moment = plan.at_leader() if choices.chance(0.5) else plan.at_routine()
    down_s = choices.pick([0.0, plan.beats(0, 1)])
    plan.add(
        moment, Fault("crash", choices.pick([moment.node] * 2 + [moment.peer]), lasts_s=down_s)
    )
    several = plan.model.most_down_at_once(len(plan.nodes)) > 1 and not plan.model.recovery_s
    if several and choices.chance(0.6):
        plan.wait(0.01)
        reaction = plan.at_untried_send(plan.observed.rare)
        # Where only the end is judged, a node that comes back could mend what its crash broke.
        for_good = plan.model.round_trip and not plan.left_down and choices.chance(0.5)
        lasts_s = None if for_good else plan.beats(0, 0.5)
        plan.add(reaction, Fault("crash", reaction.node, lasts_s=lasts_s))
    plan.wait(down_s + plan.observed.restart_s)


def outage(plan: Plan) -> None:
    """Restarts all nodes at once, most often just as a client has its answer."""
    if plan.model.most_down_at_once(len(plan.nodes)) < len(plan.nodes) or plan.model.recovery_s:
        return restart(plan)
    returns = {kind for kind in plan.observed.steady if kind.step == "returns"}
    moment = plan.at_one_of(returns) if returns else plan.at_routine()
    plan.add(moment, *(Fault("crash", node, lasts_s=0.0) for node in plan.nodes))
    return plan.wait(plan.observed.restart_s + plan.beats(0.7, 1))


def isolated_leader(plan: Plan) -> None:
    """Cuts the leader off, with a follower if that leaves it in a minority."""
    moment, apart_s = plan.at_leader(), plan.beats(1.5, 2.2)
    company = [moment.peer] if len(plan.nodes) >= 5 and plan.choices.chance(0.7) else []
    plan.add(moment, _isolation(moment.node, *company, lasts_s=apart_s))
    plan.wait(apart_s)


def straggler(plan: Plan) -> None:
    """Cuts a follower off, which falls behind. It is back just as the leader is cut off."""
    moment, apart_s = plan.at_leader(), plan.beats(0.4, 1.2)
    plan.add(moment, _isolation(moment.peer, lasts_s=round(apart_s + 0.3, 2)))
    plan.wait(apart_s)
    isolated_leader(plan)


def succession(plan: Plan) -> None:
    """Cuts off one leader after another, each as soon as the one before is back."""
    for _ in range(3):
        moment, apart_s = plan.at_leader(), plan.beats(0.8, 1.3)
        plan.add(moment, _isolation(moment.node, lasts_s=round(apart_s + 0.5, 2)))
        plan.wait(apart_s)


def half_done(plan: Plan) -> None:
    """Cuts off the leader, and then whoever first reacts."""
    moment, apart_s = plan.at_leader(), plan.beats(1.5, 2)
    plan.add(moment, _isolation(moment.node, lasts_s=apart_s))
    plan.wait(0.1)
    reaction = plan.at_reaction()
    plan.add(reaction, _isolation(reaction.node, lasts_s=plan.beats(0.5, 1.2)))
    plan.wait(apart_s)


def bridge(plan: Plan) -> None:
    """Cuts one link, while both its ends still reach the other nodes."""
    moment, apart_s = plan.at_leader(), plan.beats(1.5, 2.2)
    link = moment.node, moment.peer
    plan.add(moment, Fault("cut", link=link, lasts_s=apart_s, both_ways=True))
    plan.wait(apart_s)


def one_way(plan: Plan) -> None:
    """Cuts links so that the leader is heard but hears nothing, or the reverse."""
    moment, apart_s, deaf = plan.at_leader(), plan.beats(1.2, 2), plan.choices.chance(0.5)
    for node in plan.nodes:
        if node != moment.node:
            link = (node, moment.node) if deaf else (moment.node, node)
            plan.add(moment, Fault("cut", link=link, lasts_s=apart_s))
    plan.wait(apart_s)


def _isolation(*nodes: int, lasts_s: float) -> Fault:
    return Fault("partition", groups=(nodes,), lasts_s=lasts_s)
