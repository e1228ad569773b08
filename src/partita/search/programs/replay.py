"""Tries a program's failing run again. In real time it comes back only so often."""

from dataclasses import replace

from partita.runner.doubts import came_back, is_doubtful
from partita.runner.programs import ProgramRunner
from partita.runner.trial import Outcome, Trial

_TRIES_AT_ONCE, _ROUNDS = 5, 2


def try_again(runner: ProgramRunner, trial: Trial) -> Outcome:
    """Returns a try that failed, if any did. Its `tries` say how many of all did."""
    outcomes: list[Outcome] = []

    def note(outcome: Outcome) -> bool:
        outcomes.append(outcome)
        return outcome.breaks("load-error")

    runner.status.doing = lambda: (
        f"replaying: {len(outcomes)} tries made, {runner.running} under way"
    )
    for _ in range(_ROUNDS):
        runner.drive(runner.until(note, [trial] * _TRIES_AT_ONCE))
        if failed := [each for each in outcomes if came_back(each)]:
            break
    beyond_doubt = [each for each in failed if not is_doubtful(each)]
    doubtful = [each for each in outcomes if is_doubtful(each)]
    passed = [each for each in outcomes if each.judgement.verdict == "pass"]
    if beyond_doubt or len(failed) > 1:
        shown = min(beyond_doubt or failed, key=lambda each: each.judgement.messages)
    elif doubtful:
        shown = runner.drive(runner.confirmed(doubtful[0]))
    else:
        shown = (passed or outcomes)[0]
    if shown.judgement.verdict != "fail":
        return replace(shown, tries=(0, len(outcomes)))
    same = [each for each in outcomes if each.breaks(shown.judgement.violations[0].property)]
    return replace(shown, tries=(max(1, len(same)), len(outcomes)))
