"""Tells a program's failure from one that a busy machine may have caused."""

from dataclasses import replace

from partita.engine.history import History
from partita.engine.judge import judge
from partita.engine.spec import Algorithm
from partita.model.trace import Drop, Failure, Send, Stall, Trouble
from partita.model.verdict import Judgement
from partita.search.trial import Outcome

_SLIGHT_STALL_S = 0.1
"""No deadline that a program commonly sets is lost to a stall as short as this."""
_MOST_STALLED_SHARE = 0.1


def held_too_long(outcome: Outcome) -> bool:
    """Whether the judge voided a failure because the network had held a call past its deadline."""
    judgement, history = outcome.judgement, History(outcome.trial.scenario, outcome.events)
    voided = judgement.worth_retrying and not (judgement.overrun or history.all(Trouble))
    return voided and bool(history.end and history.end.expired)


def certain_part(algorithm: Algorithm, outcome: Outcome) -> Outcome | None:
    """The run with only those violations that no slowness can explain, if it has any."""
    history = History(outcome.trial.scenario, outcome.events)
    if algorithm.model.round_trip or history.all(Failure):
        return None
    if safety := tuple(each for each in outcome.judgement.violations if not each.at_end):
        return replace(outcome, judgement=replace(outcome.judgement, violations=safety))
    return None


def harmful_stall(algorithm: Algorithm, outcome: Outcome) -> str | None:
    """Says how the machine stalled, if that was enough to make a right program fail."""
    if outcome.judgement.overrun:
        return outcome.judgement.reason
    history = History(outcome.trial.scenario, outcome.events)
    stalls = [stall for _, stall in history.all(Stall)]
    if (longest_s := max((stall.seconds for stall in stalls), default=0)) < _SLIGHT_STALL_S:
        return None
    why = f"the machine stalled for {longest_s:.3f}s"
    if algorithm.model.round_trip:  # The judge weighs stalls against the bound, unless a node died.
        return why if history.all(Failure) else None
    if outcome.breaks("message-storm") or _lost_a_call(algorithm, history):
        return why
    settle_s = algorithm.settle_for(history.scenario)
    since_s = outcome.events[-1].time - settle_s
    stalled_s = sum(stall.seconds for stall in stalls if stall.time > since_s)
    if stalled_s > _MOST_STALLED_SHARE * settle_s and not history.all(Failure):
        return f"the machine stalled for {stalled_s:.3f}s while the cluster was to settle"
    return None


def needs_a_rerun(algorithm: Algorithm, outcome: Outcome) -> bool:
    """Whether a failure that depends on time must come back before it counts."""
    history = History(outcome.trial.scenario, outcome.events)
    if harmful_stall(algorithm, outcome):
        return True
    if not (end := history.end):
        return False
    if algorithm.model.round_trip or outcome.breaks("message-storm"):
        return end.busy
    if history.all(Failure):
        return end.busy and _lost_a_call(algorithm, history)
    # Nodes that have said nothing for so long were not waiting for a processor.
    last_send_s = max((send.time for _, send in history.all(Send)[-1:]), default=0)
    silent = end.time - last_send_s > algorithm.settle_for(history.scenario) / 2
    return end.busy and (not silent or _lost_a_call(algorithm, history))


def calls_may_be_lost(algorithm: Algorithm, history: History) -> bool:
    """Whether the model makes a program cope with a call that passes its deadline."""
    tolerates = algorithm.model.under(history.scenario.params).tolerates
    return not tolerates.isdisjoint({"loss", "partition"})


def _lost_a_call(algorithm: Algorithm, history: History) -> bool:
    """A deadline passed, though the model promises that no call between live nodes fails."""
    if calls_may_be_lost(algorithm, history):
        return False
    return (
        any(drop.reason == "deadline" for _, drop in history.all(Drop))
        or any(send.status.startswith("DEADLINE") for _, send in history.all(Send))
        or any("DEADLINE" in failure.blame.message for _, failure in history.all(Failure))
    )
