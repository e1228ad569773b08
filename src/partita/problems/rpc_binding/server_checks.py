"""The properties of what a server executes. A Reply with DONE or a result is an execution."""

from collections.abc import Iterator
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, per_history, safety
from partita.kit.evidence import CheckResults, decided_by
from partita.kit.text import brief
from partita.problems.rpc_binding.exchanges import Exchange, exchanges_of, remote_calls_of
from partita.problems.rpc_binding.exports import (
    ExportsSoFar,
    exports_of,
    is_fresh,
    proof_of,
    result_of,
)
from partita.v1.rpc_binding.rpc_binding_pb2 import DENIED, DONE, Offer

_CHALLENGE_BYTES = 16
_SHORTEST_KEY_CHARS = 8
"""A shorter key could be in a message by chance."""


class _Flaw(NamedTuple):
    """What is wrong with an execution. `why` completes "node 3 executed 'ping' for node 4"."""

    property: str
    why: str
    earlier: tuple[int, ...] = ()
    """The positions of earlier events to mark."""


def _channel(exchange: Exchange) -> tuple[int, int, int]:
    """Returns the client, the server and the port."""
    return exchange.asked.node, exchange.asked.to, exchange.request.port


class _ServerChecker:
    """Judges each Reply, in one pass over the trace."""

    def __init__(self, history: History) -> None:
        self.results = CheckResults()
        self._exports = ExportsSoFar(history)
        self._has_all_calls = history.has_all_calls
        self._made_up_challenges = {
            call.question.challenge for call in remote_calls_of(history) if call.question
        }
        self._issued: set[tuple[int, bytes]] = set()
        self._first_challenges: dict[tuple[int, int, int], bytes] = {}
        self._spent: dict[bytes, Exchange] = {}
        for exchange in exchanges_of(history).values():
            if exchange.answer.type == "Reply" and is_fresh(history, exchange.request.interface):
                self._exports.advance_to(exchange.answered_at)
                self._judge(exchange)

    def _judge(self, exchange: Exchange) -> None:
        server, reply = exchange.answer.node, exchange.reply
        self._first_challenges.setdefault(_channel(exchange), exchange.request.challenge)
        if (reply.code == DONE or reply.result) and (flaw := next(self._flaws(exchange), None)):
            text = f"node {server} executed {brief(exchange.request.text)}"
            marks = (*flaw.earlier, exchange.heard_at, exchange.answered_at)
            finding = Finding(f"{text} for node {exchange.asked.node}{flaw.why}", marks)
            self.results.find(flaw.property, finding)
        if reply.code == DENIED:
            self.results.tested.add("authorization")
        if reply.code == DENIED and (state := self._why_stale(exchange)):
            text = (
                f"node {server} answered node {exchange.asked.node} with DENIED, but the Request's "
                f"challenge {state}, and the challenge is checked before the user and the proof"
            )
            marks = (exchange.heard_at, exchange.answered_at)
            self.results.find("authorization", Finding(text, marks))
        if reply.challenge and (spent := self._spent.get(reply.challenge)):
            text = (
                f"node {server} gave out challenge {reply.challenge.hex()}, which had been spent "
                f"at node {spent.asked.to}, so a recorded Request would pass"
            )
            marks = (spent.answered_at, exchange.answered_at)
            self.results.find("replay", Finding(text, marks))
        self._issued.add((server, reply.challenge))

    def _why_stale(self, exchange: Exchange) -> str | None:
        """Says what is wrong with the Request's challenge, if anything is."""
        if not (challenge := exchange.request.challenge):
            return "was missing"
        if challenge in self._spent:
            return "was spent"
        if self._never_issued(exchange):
            return "was not one that it had given out"
        return None

    def _never_issued(self, exchange: Exchange) -> bool:
        """Returns True if the server cannot have given out the Request's challenge.

        In a load, a client may bring each endpoint one challenge from before.
        """
        challenge = exchange.request.challenge
        if (exchange.answer.node, challenge) in self._issued:
            return False
        if self._has_all_calls or challenge in self._made_up_challenges:
            return True
        return bool(self._first_challenges[_channel(exchange)] != challenge)

    def _flaws(self, exchange: Exchange) -> Iterator[_Flaw]:
        request, server = exchange.request, exchange.answer.node
        self.results.tested.add("registration")
        offers = self._exports.open_since(server, exchange.heard_at)
        at_port = [offer for offer in offers if offer.port == request.port]
        fitting = [offer for offer in at_port if offer.interface == request.interface]
        if not fitting:
            state = f"serves {at_port[0].interface}" if at_port else "is closed"
            why = f", who asked for {brief(request.interface)} at port {request.port}"
            yield _Flaw("registration", f"{why}, but that port {state}")
            return
        results = [result_of(offer, request.text) for offer in fitting]
        if exchange.reply.result not in results:
            why = f" and replied {brief(exchange.reply.result)}, but its offer gives {results[0]!r}"
            yield _Flaw("registration", why)
        if fitting[0].grants:
            yield from self._guard_flaws(exchange, fitting[0])

    def _guard_flaws(self, exchange: Exchange, offer: Offer) -> Iterator[_Flaw]:
        request, challenge = exchange.request, exchange.request.challenge
        self.results.tested |= {"authorization", "replay"}
        keys = [grant.key for grant in offer.grants if grant.user == request.user]
        if not keys:
            yield _Flaw("authorization", f", but {brief(request.user)} has no grant for it")
        if all(request.proof != proof_of(key, request) for key in keys):
            why = f", but the proof is not the HMAC that the key of {brief(request.user)} gives"
            yield _Flaw("authorization", why)
        if len(challenge) != _CHALLENGE_BYTES:
            why = f" on a challenge of {len(challenge)} bytes, not {_CHALLENGE_BYTES}"
            yield _Flaw("replay", why)
        if (first := self._spent.setdefault(challenge, exchange)) is not exchange:
            why = f" on challenge {challenge.hex()}, which had been spent at node {first.asked.to}"
            yield _Flaw("replay", f"{why}, so a recorded Request would pass", (first.answered_at,))
        if self._never_issued(exchange):
            yield _Flaw("replay", " on a challenge that it had never given out")


_results = per_history(lambda history: _ServerChecker(history).results)
GUARDS = (
    decided_by(
        _results,
        "registration",
        "A server executes a `Request` only at a port that is open for that very interface, and "
        "with that offer's secret.",
        "no server executed a Request",
    ),
    decided_by(
        _results,
        "authorization",
        "A guarded interface executes only for a user with a grant, on the right proof. Only a "
        "`Request` with a good challenge is `DENIED`.",
        "no guarded interface executed or denied a Request",
    ),
    decided_by(
        _results,
        "replay",
        "Each guarded execution spends a 16-byte challenge that its server gave out. A spent one "
        "is never given out or taken again, at any server or after any restart.",
        "no guarded interface executed a Request",
    ),
)


@safety("secrecy")
def secrecy(history: History) -> CheckResult:
    """No message holds a user's key."""
    offers = (offer for export in exports_of(history) for offer in export.offers.values())
    users = {grant.key.encode(): grant.user for offer in offers for grant in offer.grants}
    for at, send in history.peer_sends:
        for key, user in users.items():
            if len(key) >= _SHORTEST_KEY_CHARS and key in send.data:
                text = f"node {send.node} sent the key of {brief(user)} in a {send.type}"
                return Finding(f"{text}, where anyone can read it", (at,))
    return None if users and history.peer_sends else NotJudged("no interface was guarded")
