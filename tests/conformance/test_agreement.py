"""A program observes the same in the simulator as on real Python and grpcio."""

import pytest

from partita.model.choices import Preemption, Schedule
from tests.conformance.runner import all_cases, observations, run_for_real, simulate

CASES = list(all_cases())
SCHEDULES = (Schedule(0), *(Schedule(seed, preemption=Preemption(3, 0.001)) for seed in (1, 2)))


def chosen_beside(case, session):
    """The selected cases of the same file, which share its real process."""
    items = [each for each in session.items if getattr(each, "function", None) is test_both_agree]
    chosen = [item.callspec.params["case"] for item in items]
    return tuple(each for each in chosen if each.module == case.module)


@pytest.mark.parametrize("case", [each for each in CASES if not each.escapes], ids=str)
@pytest.mark.quick
def test_both_agree(case, request):
    lines, errors = run_for_real(chosen_beside(case, request.session))
    real = observations(case, lines)
    print("Real:", *real, sep="\n  ")
    assert len(real) > 1 and real[-1] == "end", errors[-3_000:]
    for schedule in SCHEDULES:
        lines, ending = simulate(case, schedule)
        simulated = observations(case, lines)
        if ending or simulated != real:
            print(f"Simulated, with seed {schedule.seed}:", *lines, ending, sep="\n  ")
        assert (simulated, ending) == (real, "")


@pytest.mark.parametrize("case", [each for each in CASES if each.escapes], ids=str)
def test_what_the_simulator_cannot_hold_is_named(case):
    _, ending = simulate(case, Schedule(0))
    assert case.escapes in ending
