"""The small parts that checks and measures are written with."""

from types import SimpleNamespace

from partita.kit import Call, Finding, NotJudged, Returned, dispatch, first_finding, kept_if
from partita.kit.figures import means


def test_each_record_goes_to_its_own_handler_in_the_order_of_the_trace():
    seen = []
    dispatch(
        ([SimpleNamespace(at=1), SimpleNamespace(at=5)], lambda each: seen.append(f"a{each.at}")),
        ([SimpleNamespace(at=3), SimpleNamespace(at=5)], lambda each: seen.append(f"b{each.at}")),
    )
    assert seen == ["a1", "b3", "a5", "b5"]


def test_nothing_is_checked_after_the_first_finding():
    results = iter([None, Finding("first"), Finding("second")])
    assert first_finding(results) == Finding("first")
    assert list(results) == [Finding("second")]
    assert first_finding([None]) is None


def test_a_property_is_kept_only_if_it_was_tested():
    assert kept_if([1], "nothing ran") is None
    assert kept_if([], "nothing ran") == NotJudged("nothing ran")


def test_an_empty_sample_has_no_mean():
    assert means({"some": iter([1, 2]), "none": iter([])}) == {"some": 1.5}


def test_a_call_ends_when_it_returns_or_is_aborted():
    ends = [{}, {"returned_at": 4}, {"aborted_at": 5}]
    calls = [Call(2, 0.5, 1, 1, "Get", None, **end) for end in ends]
    assert [call.ended_at for call in calls] == [None, 4, 5]
    assert Returned(4, 2.0, 1, calls[1], None).took_s == 1.5
