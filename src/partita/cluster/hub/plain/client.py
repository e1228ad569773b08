"""Makes the hub's calls on a plain node's gRPC server."""

import asyncio
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import grpc

from partita.model.limits import MAX_HANDLER_S, MAX_SERVER_START_S
from partita.model.trace import Blame, BlameKind, Frame
from partita.node import channel
from partita.node.log import storable

_HEALTH = "/grpc.health.v1.Health/Check"
_SERVING = b"\x08\x01"
_DIAL_EVERY_S = 0.05
_SLICE_S = 0.25
_STARVED_SHARE = 0.25
_PLACE = re.compile(r"(\S+):(\d{1,9}): (.*)", re.DOTALL)
_NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class ServerGone(Exception):
    """The server no longer answers. The harness will find out why."""


class ContractBroken(Exception):
    """The node broke its contract."""

    def __init__(self, kind: BlameKind, message: str, *frames: Frame) -> None:
        self.blame = Blame(kind, message, frames)


class NodeClient:
    """A gRPC channel to one plain node.

    Deadlines count the hub's own wake-ups, so that a starved machine stretches them.
    """

    def __init__(
        self,
        seat: int,
        paused: Callable[[], bool],
        was_full: Callable[[float], bool],
        *,
        sandboxed: bool,
    ) -> None:
        self.address = ""
        self._seat, self._paused, self._sandboxed = seat, paused, sandboxed
        self._was_full = was_full
        self._channel: grpc.aio.Channel | None = None
        self._method = cache(self._unary)

    def _unary(self, path: str) -> Any:
        assert self._channel
        return self._channel.unary_unary(path)

    async def open(self) -> None:
        problem = f"nothing listens on 0.0.0.0:{channel.NODE_PORT}"
        for _ in range(round(MAX_SERVER_START_S / _DIAL_EVERY_S)):
            with suppress(OSError):
                await self._connect()
                try:
                    if await self._method(_HEALTH)(b"", timeout=5) == _SERVING:
                        return
                    problem = "its health service does not say SERVING"
                except grpc.aio.AioRpcError as error:
                    if error.code() not in _NO_ANSWER:
                        problem = f"{_HEALTH[1:]} ended with {error.code().name}"
                        message = f"the node must serve gRPC health, but {problem}"
                        raise ContractBroken("load-error", message) from None
            await asyncio.sleep(_DIAL_EVERY_S)
        raise ContractBroken("load-error", f"after {MAX_SERVER_START_S:g}s, {problem}")

    async def _connect(self) -> None:
        """Opens the channel once the node's name resolves.

        gRPC itself would look a missing name up only once a second.
        """
        if self._channel is None:
            name = f"node-{self._seat}"
            target = f"unix:{channel.SEAT_SOCKETS.format(self._seat)}/node"
            if not self._sandboxed:
                self.address = await asyncio.to_thread(socket.gethostbyname, name)
                target = f"{self.address}:{channel.NODE_PORT}"
            # Some servers refuse a socket's path as the authority.
            options = [*channel.OPTIONS, ("grpc.default_authority", name)]
            self._channel = grpc.aio.insecure_channel(target, options)

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()

    async def until_gone(self) -> None:
        assert self._channel
        while await self.answers(None):
            await self._channel.wait_for_state_change(grpc.ChannelConnectivity.READY)

    async def answers(self, timeout_s: float | None) -> bool:
        try:
            await self._method(_HEALTH)(b"", timeout=timeout_s)
        except grpc.aio.AioRpcError as error:
            return error.code() not in _NO_ANSWER
        return True

    def begin(self, path: str, data: bytes, sender: int | None = None) -> Any:
        metadata = None if sender is None else ((channel.SENDER_KEY, str(sender)),)
        return self._method(path)(data, metadata=metadata)

    async def result(self, path: str, call: Any) -> bytes:
        try:
            response: bytes = await call
        except grpc.aio.AioRpcError as error:
            # A process that is ending may still answer once.
            if error.code() in (*_NO_ANSWER, grpc.StatusCode.CANCELLED):
                await asyncio.sleep(2 * _SLICE_S)
            if not await self.answers(MAX_HANDLER_S):
                raise ServerGone from None
            raise _broken_by(path, error) from None
        return response

    async def call_promptly(self, path: str, data: bytes, sender: int | None = None) -> None:
        """Makes a call whose handler must not wait for anything, and blames one that does."""
        result = asyncio.ensure_future(self.result(path, self.begin(path, data, sender)))
        try:
            waited_s = 0.0
            while not (await asyncio.wait([result], timeout=_SLICE_S))[0]:
                if not self._paused():
                    # The handler may be getting no processor.
                    starved = not await self.answers(0.1) or self._was_full(_SLICE_S)
                    waited_s += _SLICE_S * _STARVED_SHARE if starved else _SLICE_S
                if waited_s > MAX_HANDLER_S:
                    message = (
                        f"{path.rpartition('/')[2]} had not returned after {MAX_HANDLER_S:g}s. "
                        "It must neither loop for ever nor wait for a message: the node gets none "
                        "until it returns"
                    )
                    raise ContractBroken("endless-loop", message)
            result.result()
        finally:
            result.cancel()


def _broken_by(path: str, error: grpc.aio.AioRpcError) -> ContractBroken:
    text = storable((error.details() or "")[:1000]).strip()
    rpc = path.rpartition("/")[2]
    if place := _PLACE.fullmatch(text):
        return ContractBroken("exception", place[3], Frame(place[1], int(place[2]), rpc))
    if error.code() == grpc.StatusCode.UNIMPLEMENTED:
        return ContractBroken("load-error", f"the node does not serve {path[1:]}")
    return ContractBroken(
        "exception", f"{rpc} ended with {error.code().name}: {text}".removesuffix(": ")
    )
