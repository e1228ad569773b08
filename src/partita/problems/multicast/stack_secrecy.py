"""Checks what an eavesdropper could read of a stack, and decrypts its packets for other checks."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from google.protobuf.unknown_fields import UnknownFieldSet

from partita.kit import CheckResult, Finding, History, kept_if, parse, per_history, safety
from partita.kit.text import quoted
from partita.kit.trace import Deliver, Send
from partita.problems.multicast.multicast_log import multicast_log
from partita.v1.multicast.group_stack_pb2 import Heartbeat, Packet, Sealed

_NONCE_BYTES = 12
_RECOGNISABLE_CHARS = 5
"""A shorter text could be in a random nonce by chance."""


@per_history
def _plaintexts(history: History) -> dict[bytes, bytes]:
    """Maps the data of each Sealed that the run's key opens to its plaintext."""
    cipher = AESGCM(bytes.fromhex(history.params["key"]))
    plaintexts = {}
    for data in {send.data for _, send in history.all(Send) if send.type == "Sealed"}:
        sealed = parse(Sealed, data)
        if len(sealed.nonce) == _NONCE_BYTES:
            with suppress(InvalidTag):
                plaintexts[data] = cipher.decrypt(sealed.nonce, sealed.ciphertext, None)
    return plaintexts


def decrypted(history: History) -> History:
    """Returns the same run, in which each Sealed that the key opens has the data of its Packet."""
    # A cache that held the history itself as a value would keep it alive.
    return _decrypted_copy(history) if _plaintexts(history) else history


@per_history
def _decrypted_copy(history: History) -> History:
    events, plaintexts = list(history.events), _plaintexts(history)
    for at, send in history.all(Send):
        if send.type == "Sealed" and send.data in plaintexts:
            events[at] = replace(send, data=plaintexts[send.data])
    return History(
        history.scenario, events, from_boot=history.from_boot, reports_before=history.reports_before
    )


@safety("confidentiality")
def confidentiality(history: History) -> CheckResult:
    """Every Packet travels in a Sealed that the key opens, and a text travels in no other way."""
    plaintexts = _plaintexts(history)
    for at, send in history.peer_sends:
        if leak := _describe_leak(send, plaintexts.get(send.data)):
            return Finding(f"node {send.node} sent node {send.to} {leak}", (at,))
    return _text_outside_ciphertext(history) or kept_if(plaintexts, "no Packet was sent")


def _describe_leak(send: Send, plaintext: bytes | None) -> str | None:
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
    if len(text) >= _RECOGNISABLE_CHARS and text.isalpha() and text.encode() in message.nonce:
        return f"{quoted(text)} in the nonce, which anyone can read"
    return None


def _text_outside_ciphertext(history: History) -> Finding | None:
    """Finds a delivered text that came in no ciphertext, and so in some part that is not secret."""
    plaintexts, received = _plaintexts(history), defaultdict(set)
    for _, deliver in history.all(Deliver):
        if (send := history.send_by_number.get(deliver.message)) and send.data in plaintexts:
            received[deliver.node].add(plaintexts[send.data])
    texts = {(node, parse(Packet, data).text) for node, own in received.items() for data in own}
    for at, member, message in multicast_log(decrypted(history)).deliveries:
        node, text = member.node, message.text
        known = node == message.sender.node or (node, text) in texts
        if not known and not any(text.encode() in data for data in received[node]):
            return Finding(
                f"node {node} delivered {message}, which was in no ciphertext that it got, so it "
                "came some other way",
                (message.at, at),
            )
    return None


@safety("unique-nonces")
def unique_nonces(history: History) -> CheckResult:
    """In the whole group, no two different packets are sealed with the same nonce."""
    plaintexts = _plaintexts(history)
    first_uses: dict[bytes, tuple[int, Send]] = {}
    for at, send in history.peer_sends:
        if send.data not in plaintexts:
            continue
        nonce = parse(Sealed, send.data).nonce
        first_at, first = first_uses.setdefault(nonce, (at, send))
        if plaintexts[first.data] != plaintexts[send.data]:
            who = f"node {send.node}"
            if first.node != send.node:
                who = f"nodes {first.node} and {send.node}, which share the key,"
            return Finding(
                f"{who} sealed two different packets with the nonce {nonce.hex()}. The XOR of "
                "the ciphertexts is then that of the packets, and tags can be forged",
                (first_at, at),
            )
    return kept_if(len(first_uses) > 1, "fewer than two packets were sealed")
