"""The properties of how a client finds a server, and of what it returns."""

from collections import defaultdict

from partita.kit import CheckResult, Finding, History, NotJudged, liveness, parse, safety
from partita.kit.roles import with_role
from partita.kit.text import brief, name_nodes
from partita.kit.trace import Deliver, Return, Send
from partita.problems.rpc_binding import hosts
from partita.problems.rpc_binding.exchanges import (
    Exchange,
    RemoteCall,
    code_name,
    exchanges_of,
    returned_calls_of,
)
from partita.problems.rpc_binding.exports import (
    Export,
    ExportsSoFar,
    exports_of,
    is_fresh,
    proof_of,
)
from partita.v1.rpc_binding import rpc_binding_pb2 as pb


@safety("binding")
def binding(history: History) -> CheckResult:
    """For each interface, a client asks only daemons that the directory has named to it, and calls
    only endpoints that a daemon has given it."""
    roles, exchanges = hosts.roles(history.nodes), exchanges_of(history)
    # Both are by client and interface.
    daemons: defaultdict[tuple[int, str], set[int]] = defaultdict(set)
    endpoints: defaultdict[tuple[int, str], set[tuple[int, int]]] = defaultdict(set)
    tested = False
    for at, event in history.merged(Send, Deliver):
        if isinstance(event, Deliver) and (exchange := exchanges.get(event.message)):
            answer, asked = exchange.answer, exchange.asked
            if answer.type == "Hosts" and roles.get(answer.node) == "directory":
                interface = parse(pb.Lookup, asked.data).interface
                daemons[event.node, interface].update(parse(pb.Hosts, answer.data).daemons)
            elif answer.type == "Addresses" and roles.get(answer.node) == "daemon":
                interface = parse(pb.Resolve, asked.data).interface
                for address in parse(pb.Addresses, answer.data).addresses:
                    endpoints[event.node, interface].add((address.server, address.port))
        elif isinstance(event, Send) and event.type == "Resolve":
            interface = parse(pb.Resolve, event.data).interface
            if is_fresh(history, interface) and event.to not in daemons[event.node, interface]:
                text = f"node {event.node} asked node {event.to} to resolve {brief(interface)}"
                return Finding(f"{text}, but the directory had not sent it there", (at,))
        elif isinstance(event, Send) and event.type == "Request":
            request = parse(pb.Request, event.data)
            if not is_fresh(history, request.interface):
                continue
            tested = True
            if (event.to, request.port) not in endpoints[event.node, request.interface]:
                text = (
                    f"node {event.node} called port {request.port} of node {event.to} for "
                    f"{brief(request.interface)}, but no daemon had given it that endpoint for it"
                )
                return Finding(text, (at,))
    return None if tested else NotJudged("no client sent a Request")


@liveness("discovery")
def discovery(history: History) -> CheckResult:
    """A client sends `Locate` to all of its peers, and no `Lookup` before a `Here` has come."""
    directory = history.nodes[0]
    segment = {directory, *with_role(hosts.roles(history.nodes), "client")}
    crashed = {crash.node for crash in history.faults("crash")}
    if history.of_program:  # A call that a dead node refuses is not in the trace.
        segment -= crashed
    told_at: dict[int, int] = {}
    for here in history.deliveries(pb.Here):
        if here.sender == directory:
            told_at.setdefault(here.node, here.at)
    for lookup in history.sends(pb.Lookup):
        if told_at.get(lookup.node, lookup.at) >= lookup.at:
            text = f"node {lookup.node} sent a Lookup before the directory's Here had come"
            return Finding(text, (lookup.at,))
    asked: defaultdict[int, set[int]] = defaultdict(set)
    for locate in history.sends(pb.Locate):
        asked[locate.node].add(locate.to)
    for node, at in told_at.items():
        if node not in crashed and (skipped := sorted(segment - asked[node] - {node})):
            text = f"node {node} found the directory, but sent no Locate to {name_nodes(skipped)}"
            return Finding(text, (at,))
    return None if told_at else NotJudged("no client found the directory")


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """A client returns what a `Reply` to this very call said, or `UNAVAILABLE`. A `Replay` sends
    the recorded `Request` unchanged, and a `Question`'s own challenge is tried first."""
    returned, crashes = returned_calls_of(history), history.faults("crash")[::-1]
    recorded: dict[int, Exchange | None] = {}
    for call in returned:
        while crashes and crashes[-1].at < call.until:
            recorded.pop(crashes.pop().node, None)
        if why := _why_unfounded(call, recorded.get(call.node)):
            return Finding(f"{call} {why}", call.marks)
        if call.question and call.answer.code == pb.DONE:
            recorded[call.node] = call.basis
    return None if returned else NotJudged("no Ask or Replay returned")


def _why_unfounded(call: RemoteCall, recorded: Exchange | None) -> str | None:
    """Says what is wrong with a call that returned. `recorded` is what a Replay must repeat."""
    code, question = call.answer.code, call.question
    if question and code not in (pb.DONE, pb.DENIED, pb.UNAVAILABLE):
        return f"returned {code_name(code)}, which is for the stub to deal with"
    if code != pb.UNAVAILABLE and not call.basis:
        result = f" with {brief(call.answer.result)}" if code == pb.DONE else ""
        return f"returned {code_name(code)}{result}, but no Reply to a Request for it said so"
    requests = [send for _, send in call.sends if send.type == "Request"]
    if question and question.challenge and requests:
        first = parse(pb.Request, requests[0].data)
        expected = question.challenge, proof_of(question.key, first), question.user
        if (first.challenge, first.proof, first.user) != expected:
            return "was given a challenge, but its first Request did not answer that one"
    if question is None and recorded:
        copies = (send for send in requests if parse(pb.Request, send.data) == recorded.request)
        if all(copy.to != recorded.asked.to for copy in copies):
            text = brief(recorded.request.text)
            return f"did not send its Request for {text} again to node {recorded.asked.to}"
    return None


@safety("availability")
def availability(history: History) -> CheckResult:
    """If a registered offer, its daemon and the directory stay up all through a call, it returns
    `DONE`, or `DENIED` if the user or key is wrong. An `Export` registers if those two stay up, and
    only if both have answered."""
    return _registered_without_answers(history) or _failed_needlessly(history)


def _registered_without_answers(history: History) -> Finding | None:
    returns = {export.returned_at: export for export in exports_of(history) if export.registered}
    exchanges = exchanges_of(history)
    heard_at: dict[tuple[int, str], int] = {}  # Of the latest answered request, by sender and type.
    for at, event in history.merged(Deliver, Return):
        if isinstance(event, Deliver) and (exchange := exchanges.get(event.message)):
            heard_at[event.node, exchange.asked.type] = exchange.heard_at
        elif export := returns.get(at):
            for kind in ("Register", "Advertise"):
                if heard_at.get((export.server, kind), -1) < export.at:
                    text = f"node {export.server}'s Export returned `registered`"
                    return Finding(f"{text}, but its {kind} had no answer", (export.at, at))
    return None


def _failed_needlessly(history: History) -> CheckResult:
    so_far = ExportsSoFar(history)
    directory, daemons = history.nodes[0], hosts.daemons(history.nodes)
    calls = {call.returned_at: call for call in returned_calls_of(history)}
    failed = {each.returned_at: each for each in exports_of(history) if not each.registered}
    tested = False
    for at, _ in history.all(Return):
        so_far.advance_to(at)
        if export := failed.get(at):
            if so_far.stayed_up(export.at, directory, daemons.get(export.server, 0)):
                text = f"node {export.server}'s Export did not register"
                why = "though its daemon and the directory were up"
                return Finding(f"{text}, {why}", (export.at, at))
        elif (call := calls.get(at)) and (question := call.question):
            for export in so_far.in_force(question.interface, call.at, at):
                if not so_far.stayed_up(call.at, directory, daemons.get(export.server, 0)):
                    continue
                tested = True
                if call.answer.code != (expected := _expected_code(question, export)):
                    text = (
                        f"{call} returned {code_name(call.answer.code)}, not "
                        f"{code_name(expected)}. All the while, node {export.server} was "
                        f"registered for it at port {export.offers[question.interface].port}, and "
                        "its daemon and the directory were up"
                    )
                    return Finding(text, (export.at, call.at, at))
    return None if tested else NotJudged("no call met an offer that stayed registered")


def _expected_code(question: pb.Question, export: Export) -> int:
    grants = {(grant.user, grant.key) for grant in export.offers[question.interface].grants}
    return pb.DONE if not grants or (question.user, question.key) in grants else pb.DENIED
