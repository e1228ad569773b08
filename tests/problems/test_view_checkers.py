"""The checkers of virtual synchrony on short traces, one for each thing that they say."""

from itertools import count

import pytest

from partita.engine.history import History
from partita.engine.properties import Finding
from partita.model.faults import Fault
from partita.model.trace import End, Inject, Invoke, Report, Return
from partita.problems import find
from partita.v1.multicast.dynamic_group_pb2 import State, Suspicion
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest
from partita.v1.multicast.view_pb2 import View
from tests.support import trial

CHECKS = {each.name: each.check for each in find("virtual-synchrony").properties}
SCENARIO = trial(algorithm="virtual-synchrony", nodes=4, workload={"joins": {4: 0}}).scenario
BEGUN = "123 view 1 123; "
JOINED = BEGUN + "1 Multicast a; 123 deliver a; 4 Join; "


def finding(name, story):
    """Each step is nodes, a verb and its details. An id is one digit, and a text one letter."""
    events, origins, calls = [], {}, count(1)
    for nodes, verb, *rest in map(str.split, story.split(";")):
        detail = rest[-1] if rest else ""
        if verb == "split":
            events.append(Inject(0, Fault("partition", groups=(tuple(map(int, nodes)),))))
            continue
        for node in map(int, nodes):
            if verb == "crash":
                events.append(Inject(0, Fault("crash", node)))
            elif verb.istitle():
                request = MulticastRequest(text=detail)
                if verb == "Suspect":
                    request = Suspicion(node=int(detail))
                origins[detail], call = node, next(calls)
                events.append(Invoke(0, node, call, verb, request.SerializeToString()))
                events.append(Return(0, node, call, verb, b""))
            else:
                if verb == "view":
                    report = View(number=int(rest[0]), members=map(int, detail))
                elif verb == "state":
                    report = State(texts=list(detail))
                else:
                    report = Delivery(origin=origins[detail], text=detail)
                events.append(Report(0, node, type(report).__name__, report.SerializeToString()))
    found = CHECKS[name](History(SCENARIO, [*events, End(1, settled=True)]))
    return found.message if isinstance(found, Finding) else None


@pytest.mark.parametrize(
    ("name", "story", "words"),
    [
        ("view-order", BEGUN + "1 view 2 12; 2 view 2 23", "but node 1 had {1, 2} in that view"),
        ("view-order", BEGUN + "3 view 2 12", "of which it is no member"),
        ("view-order", BEGUN + "1 view 1 123", "when it already had view 1"),
        ("view-order", BEGUN + "1 view 2 123; 12 view 3 12", "but never view 2"),
        ("view-synchrony", "1 Multicast a; 1 deliver a", "before it had reported any view"),
        ("view-synchrony", BEGUN + "3 Multicast a; 1 view 2 12; 1 deliver a", "is no member"),
        (
            "view-synchrony",
            BEGUN + "1 Multicast a; 1 deliver a; 12 view 2 12; 2 deliver a",
            "but node 2 delivered it in another view",
        ),
        ("majority", BEGUN + "1 view 2 14", "Only 1 of those 3"),
        ("majority", BEGUN + "1 Suspect 2; 1 Suspect 3; 1 Multicast a; 1 deliver a", "still"),
        ("view-accuracy", "1234 view 1 1234", "the founders are {1, 2, 3}"),
        ("view-accuracy", BEGUN + "1 view 2 12; 1 Suspect 3", "without node 3"),
        ("view-accuracy", BEGUN + "1 view 2 1234", "had not asked to join"),
        ("view-accuracy", BEGUN + "3 Leave; 1 view 2 12; 1 view 3 123", "former member 3"),
        ("state-transfer", JOINED + "14 view 2 1234; 4 state a", "reported no State"),
        ("state-transfer", JOINED + "4 state; 14 view 2 1234", "without 'a'"),
        ("state-transfer", JOINED + "4 state az; 14 view 2 1234", "no client had multicast"),
        ("state-transfer", JOINED + "4 state aa; 14 view 2 1234", "2 times"),
        ("state-transfer", JOINED + "4 state a; 14 view 2 1234; 4 deliver a", "as well"),
        ("state-transfer", JOINED + "2 Multicast b; 4 state ab; 14 view 2 1234", "without it"),
        ("state-transfer", JOINED + "44 state a", "only once"),
        ("state-transfer", JOINED + "1 view 2 123; 4 state; 4 view 3 1234", "without 'a'"),
        ("membership", "12 view 1 123", "node 3 is a founder"),
        ("membership", BEGUN + "3 split", "node 3 is cut off"),
        ("membership", BEGUN + "3 crash; 1 view 2 12", "but node 2 never did"),
        ("membership", BEGUN + "23 Leave", "node 2 had asked to leave"),
        ("membership", JOINED + "1 Multicast b", "node 4 had asked to join"),
        ("validity", JOINED + "4 state a; 1234 view 2 1234; 1 Multicast b; 123 deliver b", "4"),
    ],
)
def test_it_finds(name, story, words):
    assert words in finding(name, story)


@pytest.mark.parametrize(
    "story",
    [
        JOINED + "4 state a; 1234 view 2 1234; 4 Multicast b; 1234 deliver b",
        # Only a node that does not survive the view delivered it.
        BEGUN + "3 Multicast a; 3 deliver a; 3 crash; 1 Suspect 3; 12 view 2 12",
        # A message that died with its first receiver is sent again in the next view.
        BEGUN + "1 Multicast a; 3 deliver a; 3 crash; 1 Suspect 3; 12 view 5 12; 12 deliver a",
        # Leavers are part of the majority.
        BEGUN + "23 Leave; 1 view 2 1; 1 Multicast a; 1 deliver a",
        # With no majority left, nothing more is owed.
        BEGUN + "23 crash; 1 Multicast a; 4 Join",
        # The joiner is cut off with a minority.
        BEGUN + "34 split; 4 Join; 1 Suspect 3; 12 view 2 12; 3 Multicast a",
        # The leaver's vote went to the other side.
        BEGUN + "2 Leave; 1 split; 1 Suspect 3; 1 view 2 1",
        # It was multicast before the node knew that it was in a minority.
        BEGUN + "23 crash; 1 Suspect 2; 1 Multicast a; 1 Suspect 3; 1 deliver a",
    ],
)
def test_it_allows(story):
    assert [name for name in CHECKS.keys() - {"integrity"} if finding(name, story)] == []
