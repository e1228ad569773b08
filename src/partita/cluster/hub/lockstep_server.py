"""Accepts connections for lockstep, from the harness and from Python nodes."""

import asyncio
import hmac
from collections.abc import Callable
from functools import partial
from typing import cast

from partita.cluster.hub.connection import NodeConnection
from partita.cluster.hub.lockstep_relay import LockstepRelay
from partita.cluster.hub.router import Router
from partita.cluster.wire import seat_secret
from partita.node.framing import framed, whole_messages
from partita.v1.hub.hub_pb2 import FromNodeBatch, Turn

_MAX_CREDENTIAL_BYTES = 200


class LockstepProtocol(asyncio.Protocol):
    """One such connection. Its first message is a credential, which says whose it is."""

    def __init__(self, token: str, router: Router) -> None:
        self._token, self._router = token, router
        self._buffer = bytearray()
        self._hear: Callable[[bytes], None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        for message in whole_messages(self._buffer):
            if self._hear:
                self._hear(message)
            elif not self._admit(message):
                return self._transport.abort()
        if not self._hear and len(self._buffer) > _MAX_CREDENTIAL_BYTES:
            self._transport.abort()
        return None

    def _admit(self, credential: bytes) -> bool:
        claimed, _, secret = credential.partition(b" ")
        seat = int(claimed) if claimed.isdigit() and len(claimed) < 12 else -1
        if hmac.compare_digest(credential, self._token.encode()):
            self._hear = self._from_harness
        elif hmac.compare_digest(secret, seat_secret(self._token, seat).encode()):
            self._hear = partial(self._from_node, connection := self._router.connections[seat])
            connection.attach_lockstep(self._send)
        return bool(self._hear)

    def _send(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(framed(data))

    def _from_harness(self, data: bytes) -> None:
        if not isinstance(relay := self._router.listener, LockstepRelay):
            self._router.listener = relay = LockstepRelay(self._router.hand)
        relay.turn(Turn.FromString(data), self._send)

    def _from_node(self, connection: NodeConnection, data: bytes) -> None:
        self._router.hear(connection, FromNodeBatch.FromString(data).frames, in_lockstep=True)
