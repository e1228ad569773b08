"""How a client comes by a server, and what it returns."""

from collections import defaultdict

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse
from partita.kit.text import brief, name_nodes
from partita.kit.trace import Deliver, Inject, Invoke, Return, Send
from partita.problems.callers import having
from partita.problems.rpc_binding import hosts
from partita.problems.rpc_binding.exchanges import Call, Exchange, calls_of, code_name, exchanges_of
from partita.problems.rpc_binding.exports import Export, Timeline, exports_of, is_fresh, proof_of
from partita.v1.rpc_binding import rpc_binding_pb2 as wire


def _skipped_step(history: History) -> CheckResult:
    roles, exchanges = hosts.roles(history.scenario.nodes), exchanges_of(history)
    daemons: set[tuple[int, str, int]] = set()
    endpoints: set[tuple[int, str, int, int]] = set()
    tested = False
    for position, event in history.merged(Send, Deliver):
        if isinstance(event, Deliver) and (exchange := exchanges.get(event.message)):
            answer, asked = exchange.answer, exchange.asked.data
            if (answer.type, roles.get(answer.node)) == ("Hosts", "directory"):
                about = event.node, parse(wire.Lookup, asked).interface
                daemons.update((*about, each) for each in parse(wire.Hosts, answer.data).daemons)
            elif (answer.type, roles.get(answer.node)) == ("Addresses", "daemon"):
                about = event.node, parse(wire.Resolve, asked).interface
                addresses = parse(wire.Addresses, answer.data).addresses
                endpoints.update((*about, each.server, each.port) for each in addresses)
        elif isinstance(event, Send) and event.type == "Resolve":
            interface = parse(wire.Resolve, event.data).interface
            if is_fresh(history, interface) and (event.node, interface, event.to) not in daemons:
                text = f"node {event.node} asked node {event.to} to resolve {brief(interface)}"
                return Finding(f"{text}, but the directory had not sent it there", (position,))
        elif isinstance(event, Send) and event.type == "Request":
            request = parse(wire.Request, event.data)
            if not is_fresh(history, request.interface):
                continue
            tested = True
            if (event.node, request.interface, event.to, request.port) not in endpoints:
                text = (
                    f"node {event.node} called port {request.port} of node {event.to} for "
                    f"{brief(request.interface)}, but no daemon had given it that endpoint for it"
                )
                return Finding(text, (position,))
    return None if tested else NotJudged("no client sent a Request")


BINDING = Property(
    "binding",
    "For each interface, a client asks only daemons that the directory has named to it, and "
    "calls only endpoints that a daemon has given it.",
    _skipped_step,
)


def _assumed_directory(history: History) -> CheckResult:
    directory, *_ = nodes = history.scenario.nodes
    segment = {directory, *having(hosts.roles(nodes), "client")}
    crashed = {event.fault.node for _, event in history.all(Inject) if event.fault.kind == "crash"}
    if history.of_program:  # A call that a dead node refuses is not in the trace.
        segment -= crashed
    asked: defaultdict[int, set[int]] = defaultdict(set)
    told: dict[int, int] = {}
    for position, event in history.merged(Send, Deliver):
        if isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
            if send.type == "Here" and send.node == directory:
                told.setdefault(event.node, position)
        elif isinstance(event, Send) and event.type == "Locate":
            asked[event.node].add(event.to)
        elif isinstance(event, Send) and event.type == "Lookup" and event.node not in told:
            text = f"node {event.node} sent a Lookup before the directory's Here had come"
            return Finding(text, (position,))
    for node, position in told.items():
        if node not in crashed and (spared := sorted(segment - asked[node] - {node})):
            text = f"node {node} found the directory, but sent no Locate to {name_nodes(spared)}"
            return Finding(text, (position,))
    return None if told else NotJudged("no client found the directory")


DISCOVERY = Property(
    "discovery",
    "A client sends `Locate` to all of its peers, and no `Lookup` before a `Here` has come.",
    _assumed_directory,
    at_end=True,
).only_if("`discovery` is `broadcast`", lambda params: params["discovery"] == "broadcast")


def _unfounded(call: Call, recorded: Exchange | None) -> str | None:
    code = call.answer.code
    if call.question and code not in (wire.DONE, wire.DENIED, wire.UNAVAILABLE):
        return f"returned {code_name(code)}, which is for the stub to deal with"
    if code != wire.UNAVAILABLE and not call.basis:
        result = f" with {brief(call.answer.result)}" * (code == wire.DONE)
        return f"returned {code_name(code)}{result}, but no Reply to a Request for it said so"
    sent = [send for _, send in call.sends if send.type == "Request"]
    if call.question and call.question.challenge and sent:
        first = parse(wire.Request, sent[0].data)
        given = call.question.challenge, proof_of(call.question.key, first), call.question.user
        if (first.challenge, first.proof, first.user) != given:
            return "was given a challenge, but its first Request did not answer that one"
    if call.question is None and recorded:
        copies = (s for s in sent if parse(wire.Request, s.data) == recorded.request)
        if all(copy.to != recorded.asked.to for copy in copies):
            text = brief(recorded.request.text)
            return f"did not send its Request for {text} again to node {recorded.asked.to}"
    return None


def _unfounded_answer(history: History) -> CheckResult:
    returns = {call.returned_at: call for call in calls_of(history)}
    recorded: dict[int | None, Exchange | None] = {}
    for position, event in history.merged(Return, Inject):
        if isinstance(event, Inject) and event.fault.kind == "crash":
            recorded.pop(event.fault.node, None)
        elif call := returns.get(position):
            if why := _unfounded(call, recorded.get(call.node)):
                return Finding(f"{call} {why}", (call.at, position))
            if call.question and call.answer.code == wire.DONE:
                recorded[call.node] = call.basis
    return None if any(returns) else NotJudged("no Ask or Replay returned")


INTEGRITY = Property(
    "integrity",
    "A client returns what a `Reply` to this very call said, or `UNAVAILABLE`. A `Replay` sends "
    "the recorded `Request` unchanged, and a `Question`'s own challenge is tried first.",
    _unfounded_answer,
)


def _due(question: wire.Question, export: Export) -> int:
    grants = {(grant.user, grant.key) for grant in export.offers[question.interface].grants}
    return wire.DONE if not grants or (question.user, question.key) in grants else wire.DENIED


def _registered_in_vain(history: History) -> Finding | None:
    returns = {export.returned_at: export for export in exports_of(history) if export.registered}
    exchanges = exchanges_of(history)
    answered: dict[tuple[int, str], int] = {}
    for position, event in history.merged(Deliver, Return):
        if isinstance(event, Deliver) and (exchange := exchanges.get(event.message)):
            answered[event.node, exchange.asked.type] = exchange.heard_at
        elif export := returns.get(position):
            for kind in ("Register", "Advertise"):
                if answered.get((export.server, kind), -1) < export.at:
                    text = f"node {export.server}'s Export returned `registered`"
                    return Finding(f"{text}, but its {kind} had no answer", (export.at, position))
    return None


def _failed_needlessly(history: History) -> CheckResult:
    timeline, nodes = Timeline(history), history.scenario.nodes
    directory, daemons = nodes[0], hosts.daemons(nodes)
    calls = {call.returned_at: call for call in calls_of(history)}
    failed = {each.returned_at: each for each in exports_of(history) if not each.registered}
    tested = False
    for position, event in history.merged(Invoke, Return, Inject):
        timeline.hear(position, event)
        if export := failed.get(position):
            if timeline.stayed_up(export.at, directory, daemons.get(export.server, 0)):
                text = f"node {export.server}'s Export did not register"
                why = "though its daemon and the directory were up"
                return Finding(f"{text}, {why}", (export.at, position))
        elif (call := calls.get(position)) and (question := call.question):
            for export in timeline.steady(question.interface, call.at, position):
                due, daemon = _due(question, export), daemons.get(export.server, 0)
                if not timeline.stayed_up(call.at, directory, daemon):
                    continue
                tested = True
                if call.answer.code != due:
                    text = (
                        f"{call} returned {code_name(call.answer.code)}, not {code_name(due)}. All "
                        f"the while, node {export.server} was registered for it at port "
                        f"{export.offers[question.interface].port}, and its daemon and the "
                        "directory were up"
                    )
                    return Finding(text, (export.at, call.at, position))
    return None if tested else NotJudged("no call met an offer that stayed registered")


AVAILABILITY = Property(
    "availability",
    "If a registered offer, its daemon and the directory stay up all through a call, it returns "
    "`DONE`, or `DENIED` if the user or key is wrong. An `Export` registers if those two stay up, "
    "and only if both have answered.",
    lambda history: _registered_in_vain(history) or _failed_needlessly(history),
)
