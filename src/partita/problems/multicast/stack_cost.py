"""What a stack may send: each layer multiplies what the one above it needs."""

from collections.abc import Hashable

from partita.kit import (
    CheckResult,
    Finding,
    Formula,
    History,
    NotJudged,
    Property,
    Scenario,
    no_crash_or_loss,
    parse,
    settle_time,
)
from partita.kit.text import plural, tally
from partita.kit.trace import Send
from partita.problems.multicast.ledger import ledger, quoted
from partita.problems.multicast.stack_layers import layers, settle_s
from partita.problems.multicast.stack_secrecy import opened
from partita.problems.multicast.withheld import nothing_withheld
from partita.v1.multicast.group_stack_pb2 import Packet


def _by_type(scenario: Scenario) -> dict[str, float]:
    chosen, size = layers(scenario.params), len(scenario.nodes)
    factors = {"relay": size, "reliability": 2, "total": 2}
    count = size - 1
    for name in chosen:
        count *= factors.get(name, 1)
    return {"Sealed" if "encryption" in chosen else "Packet": count}


FORMULA = Formula(
    "N−1, times N with relay, 2 with reliability and 2 with total",
    "multicast",
    lambda history: len(ledger(history).messages),
    _by_type,
    "A relay may leave out the nodes that have the packet.",
)


def _identity(send: Send) -> Hashable:
    """The same for a packet that is sent again, and for an ack that is."""
    packet = parse(Packet, send.data)
    return send.node, send.to, packet.link_number or (packet.ack, packet.text)


def _too_many(history: History) -> CheckResult:
    scenario, chosen = history.scenario, layers(history.scenario.params)
    firsts: dict[Hashable, tuple[int, Send]] = {}
    for position, send in opened(history).peer_sends:
        if send.type == "Heartbeat":
            if "membership" not in chosen:
                firsts[position] = position, send
        else:
            key = _identity(send) if "reliability" in chosen else position
            firsts.setdefault(key, (position, send))
    sends, count = list(firsts.values()), FORMULA.units(opened(history))
    each = int(FORMULA.total(scenario))
    if len(sends) <= count * each:
        return None if count else NotJudged("nothing was multicast")
    return Finding(
        f"{plural(len(sends), 'message')} for {plural(count, 'multicast')} on "
        f"{plural(len(scenario.nodes), 'node')}, but with the layers `{' '.join(chosen)}` the "
        f"limit is {each:,} for each ({tally(sends)})",
        (sends[count * each][0],),
    )


MESSAGE_COST = Property(
    "message-cost",
    f"Unless nodes crash or links fail, a multicast costs at most {FORMULA.text}. With "
    "`reliability`, a packet or ack that is sent again is free; with `membership`, a Heartbeat is.",
    _too_many,
    at_end=True,
    needs=(no_crash_or_loss,),
)


def _restless(history: History) -> CheckResult:
    params = history.scenario.params
    window_s = settle_time(history.scenario, settle_s(params)) / 3
    for position, send in reversed(opened(history).peer_sends):
        if not history.is_late(send, window_s):
            break
        reachable = send.to in history.running
        if send.type != "Heartbeat" and (reachable or "membership" in layers(params)):
            text = parse(Packet, send.data).text
            why = (
                "long after the network had turned calm. An ack ends that, and every copy needs one"
                if reachable
                else "which had long been down. Send only to the members of your view"
            )
            what = quoted(text) if text else "packets"
            return Finding(
                f"node {send.node} was still sending {what} to node {send.to}, {why}", (position,)
            )
    if all(send.type == "Heartbeat" for _, send in history.peer_sends):
        return NotJudged("no Packet was sent")
    return None


QUIESCENCE = Property(
    "quiescence",
    "In the end, no Packet goes to a node that is up; with `membership`, nor to one that is down.",
    _restless,
    at_end=True,
    needs=(nothing_withheld,),
)
