"""Checks what a stack sends, and its views. Each layer multiplies what the one above it needs."""

from collections.abc import Hashable

from partita.kit import (
    CheckResult,
    Finding,
    Formula,
    History,
    NotJudged,
    Property,
    Scenario,
    kept_if,
    liveness,
    no_crash_or_loss,
    parse,
    safety,
    settle_time,
)
from partita.kit.text import braced, plural, quoted, tally
from partita.kit.trace import Send
from partita.problems.multicast.group import nothing_withheld
from partita.problems.multicast.problem import count_multicasts, describe_run
from partita.problems.multicast.stack_layers import layers, settle_s
from partita.problems.multicast.stack_secrecy import decrypted
from partita.problems.multicast.view_checks import check_views_consistent
from partita.problems.multicast.views import views_of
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
    count_multicasts,
    _by_type,
    "A relay may leave out the nodes that have the packet.",
)


def _counted_sends(history: History) -> list[tuple[int, Send]]:
    """Returns the sends that cost something: no retransmissions, and no layer's heartbeats."""
    chosen = layers(history.params)
    counted, seen = [], set[Hashable]()
    for at, send in history.peer_sends:
        if send.type == "Heartbeat":
            if "membership" in chosen:
                continue
        elif "reliability" in chosen:
            packet = parse(Packet, send.data)
            identity = send.node, send.to, packet.link_number or (packet.ack, packet.text)
            if identity in seen:
                continue
            seen.add(identity)
        counted.append((at, send))
    return counted


def _check_cost(history: History) -> CheckResult:
    history = decrypted(history)
    sends, multicasts = _counted_sends(history), count_multicasts(history)
    limit = int(FORMULA.total(history.scenario))
    if len(sends) <= multicasts * limit:
        return kept_if(multicasts, "nothing was multicast")
    first_extra_at, _ = sends[multicasts * limit]
    return Finding(
        f"{plural(len(sends), 'message')} for {describe_run(history)}, but with the layers "
        f"`{history.params['layers']}` the limit is {limit:,} for each ({tally(sends)})",
        (first_extra_at,),
    )


MESSAGE_COST = Property(
    "message-cost",
    f"Unless nodes crash or links fail, a multicast costs at most {FORMULA.text}. With "
    "`reliability`, a packet or ack that is sent again is free; with `membership`, a Heartbeat is.",
    _check_cost,
    at_end=True,
    needs=(no_crash_or_loss,),
)


@liveness("quiescence", needs=(nothing_withheld,))
def quiescence(history: History) -> CheckResult:
    """In the end, no Packet goes to a node that is up; with `membership`, nor to one that is
    down."""
    window_s = settle_time(history.scenario, settle_s(history.params)) / 3
    for at, send in reversed(decrypted(history).peer_sends):
        if not history.is_late(send, window_s):
            break
        if send.type == "Heartbeat":
            continue
        if send.to in history.running:
            why = (
                "long after the network had turned calm. An ack ends that, and every copy needs one"
            )
        elif "membership" in layers(history.params):
            why = "which had long been down. Send only to the members of your view"
        else:
            continue
        text = parse(Packet, send.data).text
        what = quoted(text) if text else "packets"
        return Finding(f"node {send.node} was still sending {what} to node {send.to}, {why}", (at,))
    if all(send.type == "Heartbeat" for _, send in history.peer_sends):
        return NotJudged("no Packet was sent")
    return None


@safety("view-consistency")
def view_consistency(history: History) -> CheckResult:
    """A node installs only views of which it is a member, with rising numbers, and two views with
    the same number have the same members."""
    return check_views_consistent(history)


@liveness("view-convergence", needs=(nothing_withheld,))
def view_convergence(history: History) -> CheckResult:
    """In the end, the nodes that are up stay in one view, and they are its members."""
    settling_s = settle_time(history.scenario, settle_s(history.params))
    stalled_s = sum(stall.seconds for stall in history.stalls if history.is_late(stall, settling_s))
    if stalled_s >= 2 * history.params["heartbeat"]:
        return NotJudged("the machine stalled near the end, so live nodes may have looked dead")
    live = history.running
    latest = {view.node: view for view in views_of(history).installed}
    for node in live:
        if not (view := latest.get(node)):
            return Finding(f"node {node} never reported a View")
        ended, first = f"node {node} ended in {view}", latest[live[0]]
        if view.members != set(live):
            return Finding(f"{ended}, but the nodes that were up are {braced(live)}", (view.at,))
        if view.number != first.number:
            return Finding(f"{ended}, but node {first.node} in {first}", (first.at, view.at))
        if history.is_late(history.events[view.at], settling_s / 3):
            text = f"node {node} installed {view} long after the last fault: views keep changing"
            return Finding(text, (view.at,))
    return kept_if(live, "no node was up at the end")
