"""Tells a program's failure from one that a busy machine may have caused.

A broken safety property stands at once, unless the model bounds delay. Any other failure depends on
time. It stands if the machine had room, and otherwise it must come back without a harmful stall.
"""

from dataclasses import replace

from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.model.trace import Drop, Failure, Send, Stall, Trouble
from partita.problems import find
from partita.runner.trial import Outcome

_SLIGHT_STALL_S = 0.1
"""No deadline that a program commonly sets is lost to a stall as short as this."""
_MOST_STALLED_SHARE = 0.1


def is_doubtful(outcome: Outcome) -> bool:
    """Whether the run failed, but must come back before that counts."""
    if outcome.judgement.verdict != "fail":  # The judge may have voided a failure itself.
        return not outcome.set_aside and (bool(outcome.judgement.overrun) or held_too_long(outcome))
    return not _certain_part(outcome) and _machine_may_be_to_blame(outcome)


def came_back(rerun: Outcome) -> bool:
    """Whether a rerun failed with no stall to excuse it."""
    failed = rerun.judgement.verdict == "fail"
    return failed and (bool(_certain_part(rerun)) or not harmful_stall(rerun))


def beyond_doubt(outcome: Outcome) -> Outcome:
    """Returns a run that is not doubtful, without those of its violations that are."""
    if outcome.judgement.violations and _machine_may_be_to_blame(outcome):
        return _certain_part(outcome) or outcome
    return outcome


def undecided(outcome: Outcome) -> Outcome:
    """Makes a doubtful run inconclusive, after reruns that were no better."""
    if held_too_long(outcome):
        return outcome
    why = harmful_stall(outcome) or "the machine was busy"
    judgement = outcome.judgement.voided(f"a run failed, but {why}. Try again when it is idle")
    return replace(outcome, judgement=replace(judgement, worth_retrying=True))


def held_too_long(outcome: Outcome) -> bool:
    """Whether the judge voided a failure because the network had held a call past its deadline."""
    judgement = outcome.judgement
    history = History(outcome.trial.scenario, outcome.events)
    voided = judgement.worth_retrying and not (judgement.overrun or history.all(Trouble))
    return voided and bool(history.end and history.end.expired)


def _algorithm_and_history(outcome: Outcome) -> tuple[Algorithm, History]:
    scenario = outcome.trial.scenario
    return find(scenario.algorithm), History(scenario, outcome.events)


def _certain_part(outcome: Outcome) -> Outcome | None:
    """Returns the run with only those violations that no slowness can explain, if it has any."""
    algorithm, history = _algorithm_and_history(outcome)
    if outcome.breaks("load-error"):
        return outcome
    if algorithm.model.round_trip or history.all(Failure):
        return None
    if safety := tuple(each for each in outcome.judgement.violations if not each.at_end):
        return replace(outcome, judgement=replace(outcome.judgement, violations=safety))
    return None


def _machine_may_be_to_blame(outcome: Outcome) -> bool:
    algorithm, history = _algorithm_and_history(outcome)
    if harmful_stall(outcome):
        return True
    if not (history.end and history.end.busy):
        return False
    if algorithm.model.round_trip or outcome.breaks("message-storm"):
        return True
    if _lost_a_call(algorithm, history):
        return True
    if history.scenario.system:  # Its messages are not seen, so its silence shows nothing.
        return not history.all(Failure)
    # Nodes that have said nothing for so long were not waiting for a processor.
    last_send_s = max((send.time for _, send in history.all(Send)[-1:]), default=0)
    silent = history.end.time - last_send_s > algorithm.settle_for(history.scenario) / 2
    return not (silent or history.all(Failure))


def harmful_stall(outcome: Outcome) -> str | None:
    """Says how the machine stalled, if that was enough to make a right program fail."""
    if outcome.judgement.overrun:
        return outcome.judgement.reason
    algorithm, history = _algorithm_and_history(outcome)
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


def _lost_a_call(algorithm: Algorithm, history: History) -> bool:
    """Whether a deadline passed, though the model says that no call between live nodes fails."""
    if algorithm.model.under(history.scenario.params).may_lose_calls:
        return False
    return (
        any(drop.reason == "deadline" for _, drop in history.all(Drop))
        or any(send.status.startswith("DEADLINE") for _, send in history.all(Send))
        or any("DEADLINE" in failure.blame.message for _, failure in history.all(Failure))
    )
