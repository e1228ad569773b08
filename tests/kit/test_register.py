from dataclasses import replace
from itertools import combinations, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partita.kit.register import Operation, TooHard, is_linearizable, witness
from scripts.bench_linearizability import HISTORIES, appending, expected, made_up, registers


def by_brute_force(operations):
    finished = [each for each in operations if each.ended is not None]
    endless = [each for each in operations if each.ended is None]
    return any(
        is_legal(order)
        for count in range(len(endless) + 1)
        for some in combinations(endless, count)
        for order in permutations([*finished, *some])
    )


def is_legal(order):
    value = ""
    for each in order:
        if (each.sees is not None and each.sees != value) or each.unlike == value:
            return False
        value = value + each.appends if each.writes is None else each.writes
    return not any(b.ended is not None and b.ended < a.began for a, b in combinations(order, 2))


@st.composite
def histories(draw):
    values = st.sampled_from(draw(st.sampled_from([["", "a"], ["", "a", "b", "c"]])))
    kinds = [{"sees": values}, {"writes": values}, {"sees": values, "writes": values}]
    if draw(st.booleans()):
        kinds += [{"unlike": values}]
    if draw(st.booleans()):
        words = st.text("ab", max_size=3)
        kinds += [{"appends": st.sampled_from("abc")}] * 2 + [{"sees": words}]
    effects = draw(st.lists(st.one_of(map(st.fixed_dictionaries, kinds)), min_size=2, max_size=6))
    positions = iter(draw(st.permutations(range(2 * len(effects)))))
    spans = [sorted([next(positions), next(positions)]) for _ in effects]
    return [
        Operation(began, draw(st.sampled_from([ended, ended, None])), **effect)
        for (began, ended), effect in zip(spans, effects, strict=True)
    ]


@settings(max_examples=600, derandomize=True, deadline=None)
@given(histories())
def test_it_agrees_with_brute_force_and_its_witness_is_least(operations):
    def clash(kept):
        return not by_brute_force([o if o in kept else replace(o, ended=None) for o in operations])

    found = witness(operations)
    assert is_linearizable(operations) == by_brute_force(operations) == (not found)
    assert not found or clash(found)
    assert not any(clash([o for o in found if o is not each]) for each in found)


@pytest.mark.skipif(not HISTORIES.is_dir(), reason="needs Porcupine's test data")
def test_public_histories_get_their_known_verdicts():
    verdicts = expected(HISTORIES)
    assert {path: all(map(is_linearizable, registers(path))) for path in verdicts} == verdicts
    assert set(verdicts.values()) == {True, False}


def test_a_stale_read_in_a_long_history_has_a_short_witness():
    operations = list(made_up(2_000))
    assert not witness(operations)
    end = max(each.ended or each.began for each in operations)
    old = next(each for each in operations[100:] if each.writes and each.ended)
    stale = Operation(end + 1, end + 2, sees=old.writes)
    found = witness([*operations, stale])
    assert stale in found and len(found) <= 3


@pytest.mark.parametrize("seed", range(3))
def test_it_decides_histories_of_many_clients_that_append(seed):
    operations = appending(500, 50, seed)
    assert is_linearizable(operations)
    end = max(each.ended for each in operations)
    old = next(each for each in operations if each.sees)
    stale = Operation(end + 1, end + 2, sees=old.sees)
    assert not is_linearizable([*operations, stale])


def test_a_write_that_changes_nothing_may_hide_another():
    hidden, reset = Operation(1, 4, writes="d"), Operation(0, None, writes="")
    assert is_linearizable([hidden, reset, Operation(2, 3, appends="a"), Operation(5, 6, sees="a")])


def test_past_its_steps_it_gives_no_verdict():
    writes = [Operation(n, 100 + n, writes=str(n % 15)) for n in range(30)]
    writes += [Operation(30 + n, 130 + n, sees=str(n)) for n in range(15)]
    with pytest.raises(TooHard):
        is_linearizable([*writes, Operation(200, 201, sees="never")], steps=10_000)
