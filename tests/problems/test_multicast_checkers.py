"""Each multicast checker against its definition, worked out by brute force on random traces."""

from collections import Counter, namedtuple
from itertools import combinations, permutations, product
from random import Random

import pytest

from partita.engine.history import History
from partita.engine.properties import Finding
from partita.model.faults import Fault
from partita.model.trace import Deliver, End, Inject, Invoke, Report, Return, Send, Serve
from partita.problems.multicast.problem import MULTICAST
from partita.v1.multicast.fifo_multicast_pb2 import Data
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest
from tests.support import trial

NODES = (1, 2, 3, 4)
SCENARIO = trial(algorithm="fifo-multicast", nodes=4).scenario
CHECKS = {each.name: each.check for each in MULTICAST.properties}

Boot = namedtuple("Boot", "node since")
Message = namedtuple("Message", "text boot at ordered")


class Run:
    """A trace, and the same facts in plain tables."""

    def __init__(self):
        self.events, self.messages, self.in_flight = [], [], []
        self.up = {node: Boot(node, -1) for node in NODES}
        self.delivered = {boot: {} for boot in self.up.values()}
        self.reached, self.crashed, self.forged = {}, set(), False

    def add(self, event):
        self.events.append(event)
        return len(self.events) - 1

    def multicast(self, node, text, ordered=True, to=NODES):
        request, call = MulticastRequest(text=text, unordered=not ordered), len(self.messages) + 1
        at = self.add(Invoke(0, node, call, "Multicast", request.SerializeToString()))
        self.messages.append(message := Message(text, self.up[node], at, ordered))
        self.reached[node, message] = self.add(Serve(0, node, call))
        for peer in sorted(set(to) - {node}):
            send = Send(
                0, node, peer, len(self.events), "Data", Data(text=text).SerializeToString()
            )
            self.in_flight.append((peer, self.add(send), message))
        self.add(Return(0, node, call, "Multicast", b""))
        return message

    def land(self, flight):
        self.in_flight.remove(flight)
        node, number, message = flight
        self.reached[node, message] = self.add(Deliver(0, node, number))

    def report(self, node, origin, text):
        delivery = Delivery(origin=origin, text=text)
        return self.add(Report(0, node, "Delivery", delivery.SerializeToString()))

    def deliver(self, node, message):
        self.delivered[self.up[node]][message] = self.report(node, message.boot.node, message.text)

    def crash(self, node):
        self.add(Inject(0, Fault("crash", node)))
        self.crashed.add(self.up.pop(node))

    def restart(self, node):
        self.up[node] = Boot(node, self.add(Inject(0, Fault("restart", node))))
        self.delivered[self.up[node]] = {}

    def held(self, node):
        boot = self.up[node]
        return [
            m
            for m in self.messages
            if self.reached.get((node, m), -1) > boot.since and m not in self.delivered[boot]
        ]

    def findings(self):
        history = History(SCENARIO, [*self.events, End(1, settled=True)])
        results = {name: check(history) for name, check in CHECKS.items()}
        return {name: each if isinstance(each, Finding) else None for name, each in results.items()}


def random_run(seed):
    random, run = Random(seed), Run()
    for step in range(random.choice([15, 40, 60])):
        node, roll = random.choice(NODES), random.random()
        if node not in run.up:
            if roll < 0.2:
                run.restart(node)
        elif roll < 0.02:
            run.crash(node)
        elif roll < 0.2 and len(run.messages) < 5:
            to = NODES if random.random() < 0.85 else random.sample(NODES, 2)
            run.multicast(node, f"m{step}", random.random() < 0.85, to)
        elif roll < 0.6 and (flights := [f for f in run.in_flight if f[0] == node]):
            run.land(random.choice(flights))
        elif held := run.held(node):
            run.deliver(node, random.choice(held))
    lands = random.choice([0, 0.7, 1])
    for flight in list(run.in_flight):
        if flight[0] in run.up and random.random() < lands:
            run.land(flight)
    delivers = random.choice([0.8, 1, 1])
    for node in run.up:
        for message in run.held(node):
            if random.random() < delivers:
                run.deliver(node, message)
    if random.random() < 0.15:
        forge(run, random)
    return run


def forge(run, random):
    for node, boot in list(run.up.items())[:1]:
        lies = [(node, "invented"), *((m.boot.node, m.text) for m in run.delivered[boot])]
        run.report(node, *random.choice(lies))
        run.forged = True


def closure(pairs, messages):
    pairs = set(pairs)
    for b, a, c in product(messages, repeat=3):
        if (a, b) in pairs and (b, c) in pairs:
            pairs.add((a, c))
    return pairs


def by_definition(run):
    """Whether each property holds."""
    live = {boot: run.delivered[boot] for boot in run.up.values()}
    ordered = [m for m in run.messages if m.ordered]
    fifo = [(a, b) for a, b in combinations(ordered, 2) if a.boot == b.boot]
    heard = [
        (a, b) for a, b in product(ordered, repeat=2) if run.delivered[b.boot].get(a, b.at) < b.at
    ]
    possible = closure(
        (
            (a, b)
            for a, b in combinations(run.messages, 2)
            if a.boot == b.boot
            or (a in run.delivered[b.boot] and run.reached[b.boot.node, a] < b.at)
        ),
        run.messages,
    )

    def everywhere(message):
        return all(message in has for boot, has in live.items() if message.at > boot.since)

    def respected(pairs):
        return all(
            has.get(a, len(run.events)) < has[b]
            for (boot, has), (a, b) in product(run.delivered.items(), pairs)
            if b in has and a.at > boot.since
        )

    def followed(order):
        return all(
            [m for m in order if m in has] == [m for m in has if m.ordered] for has in live.values()
        )

    return {
        "integrity": not run.forged,
        "validity": all(everywhere(m) for m in run.messages if m.boot in live),
        "agreement": all(everywhere(m) for has in live.values() for m in has),
        "fifo-order": respected(fifo),
        "causal-order": respected(closure(fifo + heard, ordered)),
        "total-order": any(map(followed, permutations(ordered))),
        "promptness": not run.in_flight
        or all(
            m.ordered and any(a not in has for a, b in possible if b == m)
            for boot, has in live.items()
            for m in run.held(boot.node)
        ),
    }


def test_every_checker_agrees_with_its_definition():
    seen = Counter()
    for seed in range(1_000):
        run = random_run(seed)
        findings, expected = run.findings(), by_definition(run)
        assert {name: not found for name, found in findings.items()} == expected, (seed, findings)
        seen.update(expected.items())
    assert min(seen[name, holds] for name in CHECKS for holds in (True, False)) >= 20, seen


def ordered_as(*orders):
    """Node 4 has multicast each letter, and nodes 1, 2, … deliver as these words say."""
    run = Run()
    messages = {letter: run.multicast(4, letter) for letter in sorted(set("".join(orders)))}
    for flight in list(run.in_flight):
        run.land(flight)
    for node, order in enumerate(orders, 1):
        for letter in order:
            run.deliver(node, messages[letter])
    return run


def test_two_nodes_that_disagree_are_named_with_the_pair():
    assert ordered_as("abcd", "ad", "adcb").findings()["total-order"].message == (
        "node 1 delivered 'b' before 'd', but node 3 delivered 'd' before 'b'"
    )


@pytest.mark.parametrize(
    "orders", [("ab", "bc", "ca"), ("axyb", "bzc", "cuva"), ("bxya", "cb", "ac")]
)
def test_a_cycle_breaks_total_order_though_no_two_nodes_disagree(orders):
    found = ordered_as(*orders).findings()["total-order"]
    for node, order in enumerate(orders, 1):
        assert f"node {node} delivered '{order[0]}' before '{order[-1]}'," in found.message
    assert len(found.events) == 6


def test_total_order_asks_nothing_of_a_node_that_crashes():
    run = ordered_as("ab", "ba", "ab")
    assert run.findings()["total-order"]
    run.crash(2)
    assert not run.findings()["total-order"]


def test_a_delivery_needs_the_right_origin_and_some_message():
    run = Run()
    run.multicast(1, "a")
    run.report(2, 1, "a")
    assert "nothing had reached it" in run.findings()["integrity"].message
    run.report(1, 2, "a")
    assert "with origin 2" in run.findings()["integrity"].message


def test_a_call_that_never_returns_breaks_validity():
    run = ordered_as("a", "a", "a", "a")
    assert not any(run.findings().values())
    run.add(Invoke(0, 2, 99, "Multicast", MulticastRequest(text="b").SerializeToString()))
    assert "Multicast at node 2 had not returned" in run.findings()["validity"].message


def right_orders(name, *, caused):
    for order in permutations("1234"):
        run = Run()
        messages = {text: run.multicast(1, text) for text in "12"}
        if caused:
            run.deliver(2, messages["1"])
        messages |= {text: run.multicast(2, text) for text in "34"}
        for text in order:
            run.deliver(3, messages[text])
        if not run.findings()[name]:
            yield "".join(order)


def test_six_of_the_24_orders_are_fifo_and_three_of_those_causal():
    six = ["1234", "1324", "1342", "3124", "3142", "3412"]
    assert list(right_orders("fifo-order", caused=True)) == six
    assert list(right_orders("causal-order", caused=False)) == six
    assert list(right_orders("causal-order", caused=True)) == six[:3]
