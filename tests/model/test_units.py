import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.model.units import format_duration, parse_duration, parse_rate


@pytest.mark.parametrize(
    ("text", "seconds"), [("2", 2), (".5s", 0.5), ("250 MS", 0.25), ("1.5m", 90), ("30us", 3e-5)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@given(st.floats(1e-6, 86_400))
def test_a_duration_reads_back_exactly(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


def test_a_percentage_is_a_probability():
    assert parse_rate("20 %") == parse_rate("0.2") == 0.2
