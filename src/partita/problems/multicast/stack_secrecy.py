"""What an eavesdropper sees of a stack, and what the checker sees, which has the key."""

from collections import defaultdict
from dataclasses import replace

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from google.protobuf.unknown_fields import UnknownFieldSet

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse, per_history
from partita.kit.trace import Deliver, Send
from partita.problems.multicast.ledger import ledger, quoted
from partita.v1.multicast.group_stack_pb2 import Heartbeat, Packet, Sealed

_NONCE_BYTES = 12
_TELLING_CHARS = 5
"""A shorter text could be in a random nonce by chance."""


@per_history
def _plaintexts(history: History) -> dict[bytes, bytes]:
    """By the data of each Sealed that the key opens."""
    cipher, found = AESGCM(bytes.fromhex(history.scenario.params["key"])), {}
    for data in {send.data for _, send in history.all(Send) if send.type == "Sealed"}:
        sealed = parse(Sealed, data)
        if len(sealed.nonce) == _NONCE_BYTES:
            try:
                found[data] = cipher.decrypt(sealed.nonce, sealed.ciphertext, None)
            except InvalidTag:
                continue
    return found


@per_history
def _reopened(history: History) -> History:
    events, plain = list(history.events), _plaintexts(history)
    for position, e in history.all(Send):
        if e.type == "Sealed" and e.data in plain:
            events[position] = replace(e, data=plain[e.data])
    return History(
        history.scenario, events, from_boot=history.from_boot, reports_before=history.reports_before
    )


def opened(history: History) -> History:
    """The same run, in which each Sealed that the key opens has the data of its Packet."""
    return _reopened(history) if _plaintexts(history) else history


def _flaw(send: Send, plaintext: bytes | None) -> str | None:
    if send.type == "Packet":
        text = parse(Packet, send.data).text
        return f"{quoted(text) if text else 'a Packet'} in the clear, and not in a Sealed"
    message = parse(Sealed, send.data) if send.type == "Sealed" else parse(Heartbeat, send.data)
    if len(UnknownFieldSet(message)):
        return f"a {send.type} with fields that the contract lacks, which anyone can read"
    if not isinstance(message, Sealed):
        return None
    if len(message.nonce) != _NONCE_BYTES:
        return f"a Sealed whose nonce has {len(message.nonce)} bytes, not {_NONCE_BYTES}"
    if plaintext is None:
        return (
            "a Sealed that this run's `key` does not open. It must be AES-GCM under the 16 bytes "
            "that those digits stand for, with no associated data and with the tag at the end"
        )
    text = parse(Packet, plaintext).text
    if len(text) >= _TELLING_CHARS and text.isalpha() and text.encode() in message.nonce:
        return f"{quoted(text)} in the nonce, which anyone can read"
    return None


def _exposed(history: History) -> CheckResult:
    plain = _plaintexts(history)
    for position, send in history.peer_sends:
        if flaw := _flaw(send, plain.get(send.data)):
            return Finding(f"node {send.node} sent node {send.to} {flaw}", (position,))
    return _smuggled(history) or (None if plain else NotJudged("no Packet was sent"))


def _smuggled(history: History) -> Finding | None:
    """A text that came in no ciphertext came in some part that is not secret."""
    plain, got = _plaintexts(history), defaultdict(set)
    for _, deliver in history.all(Deliver):
        if (send := history.send_by_number.get(deliver.message)) and send.data in plain:
            got[deliver.node].add(plain[send.data])
    texts = {(node, parse(Packet, data).text) for node, own in got.items() for data in own}
    for position, member, message in ledger(opened(history)).deliveries:
        node, text = member.node, message.text
        known = node == message.sender.node or (node, text) in texts
        if not known and not any(text.encode() in data for data in got[node]):
            return Finding(
                f"node {node} delivered {message}, which was in no ciphertext that it got, so it "
                "came some other way",
                (message.at, position),
            )
    return None


CONFIDENTIALITY = Property(
    "confidentiality",
    "Every Packet travels in a Sealed that the key opens, and a text travels in no other way.",
    _exposed,
)


def _reused(history: History) -> CheckResult:
    plain = _plaintexts(history)
    firsts: dict[bytes, tuple[int, Send]] = {}
    for position, send in history.peer_sends:
        if send.data in plain:
            nonce = parse(Sealed, send.data).nonce
            at, first = firsts.setdefault(nonce, (position, send))
            if plain[first.data] != plain[send.data]:
                who = f"node {send.node}"
                if first.node != send.node:
                    who = f"nodes {first.node} and {send.node}, which share the key,"
                return Finding(
                    f"{who} sealed two different packets with the nonce {nonce.hex()}. The XOR of "
                    "the ciphertexts is then that of the packets, and tags can be forged",
                    (at, position),
                )
    return None if len(firsts) > 1 else NotJudged("fewer than two packets were sealed")


UNIQUE_NONCES = Property(
    "unique-nonces",
    "In the whole group, no two different packets are sealed with the same nonce.",
    _reused,
)
