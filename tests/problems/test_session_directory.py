"""The session directory's scopes and timers, in the RFC's own seconds."""

import pytest

from partita.model.errors import InputError
from partita.problems.session_directory.run import read_run
from tests.problems.test_routing import shipped
from tests.support import trial


def test_each_session_is_listed_within_its_scope():
    logs = read_run(shipped("session-directory-scopes")).logs
    told = [[(r.body.name, bool(r.body.description)) for r in log.reports] for log in logs]
    site = [("meeting", True), ("concert", True), ("meeting", False)]
    assert told == [site, site, [("concert", True)], [("concert", True)]]


def test_a_late_listener_catches_up_within_a_period():
    run = read_run(shipped("session-directory-late-listener"))
    late = run.logs[-1]
    assert 0 < late.reports[0].time - late.booted_s <= run.lasts(400)


def test_a_dead_session_expires_an_hour_after_its_last_announcement():
    run = read_run(shipped("session-directory-dead-origin"))
    for log in run.logs[1:]:
        assert not log.reports[-1].body.description
        assert log.reports[-1].time - log.heard[-1].time == pytest.approx(
            run.lasts(3_600), abs=run.crossing_s
        )


def test_a_session_keeps_its_scope():
    steps = [{"node": 1, "scope": 32}, {"node": 1, "scope": 64}]
    with pytest.raises(InputError, match="keeps one scope"):
        trial(algorithm="session-directory", workload={"steps": steps})
