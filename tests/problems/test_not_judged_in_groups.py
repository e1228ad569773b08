"""What multicast, routing, IGMP and the clocks do not judge, and what they judge despite faults."""

import pytest

from partita.engine.history import History
from partita.kit.quiet import Quiet
from partita.model.faults import Fault
from partita.model.trace import Calm, Inject, Lift
from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import properties, trial
from tests.tampering import run

ONE_MULTICAST = {"workload": {"multicasts": 1, "senders": [1]}}
NO_MEMBERS = {"workload": {"members": [], "changes": []}}


@pytest.mark.parametrize(
    ("algorithm", "scenario", "name", "reason"),
    [
        ("fifo-multicast", ONE_MULTICAST, "fifo-order", "had to follow another"),
        ("abcast", ONE_MULTICAST, "total-order", "two messages each"),
        ("causal-multicast", {}, "promptness", "no message was held up"),
        ("sequencer", {"workload": {"withhold": {"node": 1, "to": [2]}}}, "validity", "for good"),
        ("nack-multicast", ONE_MULTICAST, "quiescence", "no Nack"),
        ("virtual-synchrony", {}, "state-transfer", "no node joined"),
        ("virtual-synchrony", {}, "majority", "the view never changed"),
        ("reverse-path", NO_MEMBERS, "delivery", "no steady packet had a member"),
        ("cbt", {}, "keepalive", "after it joined"),
        ("pim-sparse", {}, "refresh", "after its first Join"),
        ("dvmrp", {"topology": "line"}, "tunnels", "no TunnelPacket"),
        ("igmp", {"params": {"version": 1}}, "leave", "no host left"),
        ("session-directory", {"topology": "line"}, "scope", "may not cross"),
        ("ntp", {}, "turnaround", "is 0"),
        ("ntp", {"workload": {"rounds": 1}}, "synchronised", "fewer than"),
        ("berkeley", {"params": {"mode": "utc"}}, "round-trips", "no Sync gave"),
        ("lamport-clock", {}, "advance", "no client called Advance"),
        ("vector-clock", {"workload": {"comparisons": 0}}, "comparison", "no Compare"),
    ],
)
def test_a_property_that_nothing_tested_is_not_judged(algorithm, scenario, name, reason):
    judgement = run(algorithm, nodes=3, **scenario).judgement
    assert judgement.verdict == "pass" and reason in judgement.properties[name]


BRIEF_PAUSES = [{"at": "1ms", "pause": node, "for": "1ms"} for node in (1, 2, 3)]


@pytest.mark.parametrize(
    ("algorithm", "edits", "scenario", "name"),
    [
        (
            "ack-multicast",
            {"self.missing[message.number].discard(sender)": "pass"},
            {"faults": BRIEF_PAUSES},
            "retransmission",
        ),
        (
            "igmp",
            {"self.report_listing(entry, listed=True)": "pass"},
            {"faults": BRIEF_PAUSES},
            "expiry",
        ),
        (
            "link-state",
            {
                "not came_by and self.routers_on(link):\n": (
                    "not came_by and self.routers_on(link):\n"
                    "                self.send(link, record)\n"
                )
            },
            {"faults": [{"at": "3s", "cut": [1, 2]}]},
            "quiescence",
        ),
        (
            "fifo-multicast",
            {"self.broadcast(message)": "pass"},
            {"workload": {"withhold": {"node": 1, "to": [2], "multicast": 99}}},
            "validity",
        ),
    ],
)
def test_a_fault_that_does_not_matter_hides_no_mistake(algorithm, edits, scenario, name):
    made = trial(algorithm=algorithm, nodes=3, **scenario)
    assert name in properties(simulate(made, reference_with(algorithm, edits)))


CUT, LOSS = Fault("cut", link=(1, 2)), Fault("loss", rate=0.5)


@pytest.mark.parametrize(
    ("fault", "ending", "ends"),
    [
        (CUT, Lift(2, CUT), True),
        (CUT, Inject(2, Fault("heal")), True),
        (LOSS, Calm(2), True),
        (CUT, Calm(2), False),
        (CUT, Lift(2, LOSS), False),
    ],
)
def test_a_run_is_quiet_again_once_a_fault_of_the_network_has_ended(fault, ending, ends):
    quiet = Quiet(History(trial(algorithm="abcast").scenario, [Inject(1, fault), ending]), 0.1)
    assert (quiet.between(0, 0.9), quiet.between(1.4, 1.6)) == (True, False)
    assert quiet.between(2.1, 3) == ends
