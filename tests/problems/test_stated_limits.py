"""Solutions that sit exactly on a limit of their handout pass, and those clearly past it fail.

These are the handouts of multicast, routing, IGMP, the session directory and the clocks.
"""

import pytest

from tests.patches import reference_with
from tests.simulator import assert_check_names, assert_check_passes, simulate
from tests.support import properties, trial

DEFERRING = """
import asyncio, functools

def deferred(handler):
    @functools.wraps(handler)
    def later(self, *arguments):
        asyncio.get_running_loop().call_later({seconds}, handler, self, *arguments)
    return later

for name in {handlers}:
    setattr({kind}, name, deferred(getattr({kind}, name)))
"""
HALF_TRIP = 'self.params["round_trip"] / 2'


def deferring(algorithm, kind, seconds, *handlers, edits=None):
    """The reference, but these handlers of its class `kind` run so many seconds late."""
    wrapping = DEFERRING.format(kind=kind, seconds=seconds, handlers=handlers)
    return reference_with(algorithm, edits or {}, appended=wrapping)


def edited(algorithm, edits):
    return algorithm, lambda: reference_with(algorithm, edits)


def late(algorithm, *arguments, **options):
    return algorithm, lambda: deferring(algorithm, *arguments, **options)


def timers_off_by(seconds):
    """In each searched run of IGMP and the session directory, `round_trip` is 0.1 s."""
    return {
        "call_later(seconds, self._end": f"call_later(max(0, seconds + {seconds}), self._end",
        "[key].when()": f"[key].when() - {seconds}",
    }


def full_update(seconds):
    return {"FULL_UPDATE = 60": f"FULL_UPDATE = {seconds}"}


def prune_hold(seconds):
    return {"prune_hold = 120": f"prune_hold = {seconds}"}


def gathering(seconds):
    """A router waits so long before it issues what has changed."""
    return {
        "from collections.abc import Iterable, Sequence": (
            "import asyncio\nfrom collections.abc import Iterable, Sequence"
        ),
        "    def issue(self, record: Record) -> None:": (
            "    def issue(self, record):\n"
            f"        wait_s = self.timer({seconds})\n"
            "        asyncio.get_running_loop().call_later(wait_s, self.issue_now, record)\n\n"
            "    def issue_now(self, record):"
        ),
    }


def period(seconds):
    return {"PERIOD * self.random.uniform(2 / 3, 4 / 3)": str(seconds)}


def slewing(share, timeouts_late):
    return {
        'self.params["slew"] * (when - self.slewed_since)': (
            f'{share} * self.params["slew"] * '
            f'max(0, when - self.slewed_since - {timeouts_late} * self.params["timeout"])'
        )
    }


def padded_round_trip(share):
    return {
        "                received = self.time()": (
            f'                await asyncio.sleep({share} * self.params["timeout"])\n'
            "                received = self.time()"
        ),
    }


SLOW_TRIGGER = {
    "            self.advertise()\n\n    def time_is_up": "\n    def time_is_up",
    "        elif self.news:\n            self.trigger()": (
        "        elif self.news:\n            self.advertise()"
    ),
}
LAST_OVERRIDE = {"self.random.uniform(0, self.timer(OVERRIDE))": "self.timer(OVERRIDE)"}
RETRY = """        await asyncio.sleep(self.params["timeout"])
        while missing := self.missing[message.number]:"""
NEXT_RETRY = '            await asyncio.sleep(self.params["timeout"])\n        del'


def retrying(seconds):
    return {
        RETRY: RETRY.replace('self.params["timeout"]', str(seconds)),
        NEXT_RETRY: NEXT_RETRY.replace('self.params["timeout"]', str(seconds)),
    }


def beating(seconds):
    return {'asyncio.sleep(self.params["heartbeat"])': f"asyncio.sleep({seconds})"}


IGMP_HANDLERS = ("join", "leave", "on_query", "on_report", "on_leave_group")
SESSION_HANDLERS = ("announce", "withdraw", "on_announcement")
EVENTS = ("step", "post", "on_note")
ON_THE_LIMIT = {
    "fifo-25s": late("fifo-multicast", "FifoMulticast", 25, "multicast"),
    "causal-25s": late("causal-multicast", "CausalMulticast", 25, "multicast"),
    "relay-25s": late("relay-multicast", "RelayMulticast", 25, "multicast"),
    "abcast-each-hop": late("abcast", "Abcast", 25 / 3, "on_data", "on_proposal", "on_final"),
    "sequencer-25s": late("sequencer", "Sequencer", 25, "multicast"),
    "lamport-25s": late("lamport-multicast", "LamportMulticast", 25, "multicast"),
    "stack-25s": late("group-stack", "GroupStack", 25, "multicast"),
    "synchrony-25s": late("virtual-synchrony", "VirtualSynchrony", 25, "suspect", "multicast"),
    "token-pause": edited(
        "token-sequencer",
        {
            'if self.params["pause"] and not self.waiting:': "if True:",
            'sleep(self.params["pause"])': "sleep(0.5)",
        },
    ),
    "ack-10s": edited("ack-multicast", retrying(10)),
    "ack-0.1s": edited("ack-multicast", retrying(0.1)),
    "ack-25s": late("ack-multicast", "AckMulticast", 25, "multicast"),
    "nack-10s": edited("nack-multicast", beating(10)),
    "nack-0.1s": edited("nack-multicast", beating(0.1)),
    "lamport-clock-each-hop": late("lamport-clock", "LamportClock", 25, *EVENTS),
    "vector-clock-each-hop": late("vector-clock", "VectorClock", 25, *EVENTS),
    "vector-30s": edited("distance-vector", full_update(30)),
    "vector-65s": edited("distance-vector", full_update(65)),
    "vector-trigger-5s": edited("distance-vector", SLOW_TRIGGER),
    "dvmrp-30s-119s": edited("dvmrp", full_update(30) | prune_hold(119)),
    "dvmrp-65s-121s": edited("dvmrp", full_update(65) | prune_hold(121) | SLOW_TRIGGER),
    "link-state-5s": edited("link-state", gathering(5)),
    "mospf-5s": edited("mospf", gathering(5)),
    "dense-override": edited("pim-dense", LAST_OVERRIDE),
    "sparse-override": edited("pim-sparse", LAST_OVERRIDE),
    "sparse-84s": edited("pim-sparse", {"JOIN_PERIOD = 60": "JOIN_PERIOD = 84"}),
    "igmp-early": edited("igmp", timers_off_by(-0.05)),
    "igmp-late": edited("igmp", timers_off_by(0.05)),
    "igmp-twice-late": late("igmp", "Igmp", HALF_TRIP, *IGMP_HANDLERS, edits=timers_off_by(0.05)),
    "igmp-slow-and-early": late(
        "igmp", "Igmp", HALF_TRIP, *IGMP_HANDLERS, edits=timers_off_by(-0.05)
    ),
    "session-200s": edited("session-directory", period(200) | timers_off_by(-0.05)),
    "session-400s": edited("session-directory", period(400) | timers_off_by(0.05)),
    "session-twice-late": late(
        "session-directory",
        "SessionDirectory",
        HALF_TRIP,
        *SESSION_HANDLERS,
        edits=period(400) | timers_off_by(0.05),
    ),
    "ntp-slowest-slew": edited("ntp", slewing(0.5, 1)),
    "berkeley-late-reading": edited("berkeley", padded_round_trip(0.2)),
}
PAST_THE_LIMIT = {
    "fifo-30s": (*late("fifo-multicast", "FifoMulticast", 30, "multicast"), "validity"),
    "lamport-clock-60s": (*late("lamport-clock", "LamportClock", 60, "on_note"), "liveness"),
    "vector-29s": (*edited("distance-vector", full_update(29)), "quiescence"),
    "vector-80s": (*edited("distance-vector", full_update(80)), "full-updates"),
    "link-state-60s": (*edited("link-state", gathering(60)), "database"),
    "igmp-early": (*edited("igmp", timers_off_by(-0.12)), "expiry"),
    "igmp-late": (*edited("igmp", timers_off_by(0.12)), "expiry"),
    "session-150s": (*edited("session-directory", period(150)), "period"),
    "session-450s": (*edited("session-directory", period(450)), "period"),
    "ntp-slow-slew": (*edited("ntp", slewing(0.2, 1)), "accuracy"),
    "berkeley-late-reading": (*edited("berkeley", padded_round_trip(0.25)), "round-trips"),
}


@pytest.mark.parametrize("name", ON_THE_LIMIT)
def test_a_solution_on_the_limit_passes_a_short_search(name):
    algorithm, make = ON_THE_LIMIT[name]
    assert_check_passes(algorithm, make(), runs=10)


@pytest.mark.soak
@pytest.mark.parametrize(("algorithm", "make"), ON_THE_LIMIT.values(), ids=list(ON_THE_LIMIT))
def test_a_solution_on_the_limit_passes_a_whole_check(algorithm, make):
    assert_check_passes(algorithm, make())


@pytest.mark.parametrize("name", PAST_THE_LIMIT)
def test_a_solution_past_the_limit_fails(name):
    algorithm, make, broken = PAST_THE_LIMIT[name]
    assert_check_names({broken}, algorithm, make())


def test_a_pause_restarts_the_time_that_a_slow_solution_has():
    solution = deferring("abcast", "Abcast", 6, "on_data", "on_proposal", "on_final")
    pause = {"after": {"node": 1, "receives": "Proposal"}, "pause": 1, "for": "40s"}
    workload = {"multicasts": 1, "senders": [1]}
    made = trial(algorithm="abcast", nodes=2, workload=workload, faults=[pause])
    outcome = simulate(made, solution)
    assert (outcome.judgement.verdict, properties(outcome)) == ("pass", [])
