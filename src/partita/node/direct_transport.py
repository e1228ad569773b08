"""Carries a Python node's messages in direct mode, as gRPC calls between the nodes themselves."""

import socket
import threading
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from time import sleep
from typing import Any

import grpc

from partita.model.setup import Boot
from partita.node import channel
from partita.node.contract import contract_of
from partita.v1.hub.hub_pb2 import Envelope, FromNode, Post

TOKEN_KEY, REPLY_PATH = "partita-pass", "/partita.v1.hub.Peer/Reply"
_NUMBER_KEY, _CALL_KEY, _TYPE_KEY = "partita-number", "partita-call", "partita-type"
_RETRY_S = 0.02


class DirectTransport:
    """Sends and receives for one boot. Each peer has a thread, to keep its messages in order."""

    def __init__(
        self, boot: Boot, put: Callable[[FromNode], None], arrive: Callable[[Envelope], None]
    ) -> None:
        self._boot, self._put, self._arrive = boot, put, arrive
        self._rpcs = contract_of(boot.api).peer_rpcs
        self._queues: dict[int, SimpleQueue[Post | None]] = {}
        self._channels: list[grpc.Channel] = []
        self._latest: dict[int, int] = {}
        """By sender. A call whose answer was lost is made again."""
        self._lock, self._closed = threading.Lock(), False

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for queue in self._queues.values():
            queue.put(None)
        for each in self._channels:
            each.close()

    def post(self, post: Post) -> None:
        with self._lock:
            if post.to not in self._queues and not self._closed:
                self._queues[post.to] = queue = SimpleQueue[Post | None]()
                host = self._boot.addresses[post.to]
                peer = grpc.insecure_channel(f"{host}:{channel.NODE_PORT}", channel.OPTIONS)
                self._channels.append(peer)
                threading.Thread(
                    target=self._send_all, args=(queue, host, peer), daemon=True
                ).start()
            if not self._closed:
                self._queues[post.to].put(post)

    def _send_all(self, queue: SimpleQueue[Post | None], host: str, peer: grpc.Channel) -> None:
        while (post := queue.get()) and not self._closed:
            if post.may_drop and not _reachable(host):
                self._put(FromNode(refused=post.message.number))
            else:
                while not (self._closed or self._call(peer, post)):
                    sleep(_RETRY_S)

    def _call(self, peer: grpc.Channel, post: Post) -> bool:
        """Tries once to deliver a message, and returns False if it must be tried again."""
        message, service = post.message, self._boot.api.peer_service
        path = REPLY_PATH if message.call < 0 else f"/{service}/{self._rpcs[message.type].name}"
        metadata = {
            channel.SENDER_KEY: message.peer,
            TOKEN_KEY: post.receiver_token,
            _NUMBER_KEY: message.number,
            _CALL_KEY: message.call,
            _TYPE_KEY: message.type,
        }
        pairs = tuple((key, str(value)) for key, value in metadata.items())
        try:
            call: Any = peer.unary_unary(path)
            call(message.data, metadata=pairs, wait_for_ready=True)
        except grpc.RpcError as error:
            return bool(error.code() == grpc.StatusCode.ABORTED)
        except ValueError:  # The channel has been closed.
            pass
        return True

    def receive(self, metadata: Mapping[str, str | bytes], data: bytes) -> bool:
        """Takes a peer's call, and returns False if it was meant for another boot."""
        if metadata[TOKEN_KEY] != self._boot.token:
            return False
        sender, number, call = (
            int(metadata[key]) for key in (channel.SENDER_KEY, _NUMBER_KEY, _CALL_KEY)
        )
        with self._lock:
            if number > self._latest.get(sender, 0) and not self._closed:
                self._latest[sender], kind = number, str(metadata[_TYPE_KEY])
                self._arrive(Envelope(peer=sender, type=kind, data=data, call=call, number=number))
        return True


def _reachable(host: str) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return not probe.connect_ex((host, channel.NODE_PORT))
