"""Implements both ends of a gRPC connection, at the level of headers, messages and trailers.

grpcio hides its connections. The hub has to refuse and close them, and to know whose they are.
"""

import asyncio
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes, Settings
from hyperframe.frame import GoAwayFrame

from partita.cluster.hub.programs.headers import Headers, as_reply, status_in
from partita.engine.calls.parts import Part
from partita.model.limits import MAX_CARRIED_BYTES

_WINDOW_BYTES = 1 << 24
_MAX_STREAMS = 10_000
_PREFIX_BYTES = 5
_GATHER_S = 0.005
"""How long the first piece of a call waits for those that usually come with it."""
_ANY_ZLIB_HEADER = 47


class Stream:
    """One call on a connection."""

    def __init__(self, connection: "Connection", number: int = 0) -> None:
        self.on_part: Callable[[Part], None] = lambda part: None
        self.on_reset: Callable[[], None] = lambda: None
        """The other side gave the call up, or the connection was lost."""
        self.unary = False
        """The other side sends one message, which then waits for the end that follows it."""
        self.withdrawn = False
        self.connection, self.number = connection, number
        self._bytes = bytearray()
        self._received: list[Part] = []
        self._timer: asyncio.TimerHandle | None = None
        self._waited = False
        self._unsent: deque[tuple[Part, memoryview]] = deque()
        self._has_sent = self._sent_end = self._received_end = self.closed = False

    def send(self, part: Part) -> None:
        if self.closed or self._sent_end:
            return
        if not self.connection.is_client:
            part = as_reply(part, is_first=not self._has_sent)
        self._has_sent, self._sent_end = True, part.end
        data = b""
        if part.message is not None:
            data = b"\0" + len(part.message).to_bytes(4) + part.message
        self._unsent.append((Part(part.headers, None, part.end, part.trailers), memoryview(data)))
        self.connection.write(self)

    def reset(self, code: ErrorCodes = ErrorCodes.CANCEL) -> None:
        if not self.closed:
            self.close()
            self.connection.reset(self, code)

    def close(self) -> None:
        self.closed = True
        self.connection.forget(self)

    def take_headers(self, headers: Headers) -> None:
        self._received.append(Part(headers))

    def take_data(self, data: bytes) -> None:
        self._bytes += data
        while len(self._bytes) >= _PREFIX_BYTES:
            end = _PREFIX_BYTES + int.from_bytes(self._bytes[1:_PREFIX_BYTES])
            if end > MAX_CARRIED_BYTES:
                raise ProtocolError(f"a message of more than {MAX_CARRIED_BYTES >> 20} MiB")
            if len(self._bytes) < end:
                return
            message = bytes(self._bytes[_PREFIX_BYTES:end])
            if self._bytes[0]:
                message = _decompressed(message)
            del self._bytes[:end]
            if not self._received or self._received[-1].message is not None:
                self._received.append(Part())
            self._received[-1].message = message

    def take_end(self, trailers: Headers | None) -> None:
        if self._received_end:
            return
        if not self._received:
            self._received.append(Part())
        last = self._received[-1]
        last.end, last.trailers = True, trailers
        if self.connection.is_client:
            last.code, last.details = status_in(last)
        self._received_end = True

    def pass_on(self) -> None:
        """Hands over what has come, unless the rest of it is about to."""
        if not self._received_end and self._received:
            if self.unary and self._received[-1].message is not None:
                return
            if not self._waited:
                loop = asyncio.get_running_loop()
                self._timer = self._timer or loop.call_later(_GATHER_S, self._stop_waiting)
                return
        if self._timer:
            self._timer.cancel()
        parts, self._received = self._received, []
        for part in parts:
            self.on_part(part)
        if self._received_end and self.connection.is_client:
            self.reset()  # The server has had the last word.
        elif self._received_end and self._sent_end and not self._unsent:
            self.close()

    def _stop_waiting(self) -> None:
        self._waited = True
        self.pass_on()

    def lose(self) -> None:
        """Ends the call as the other side, or the connection, has broken it off."""
        if not self.closed:
            self._waited = True
            self.pass_on()
        if not self.closed:
            self.close()
            self.on_reset()

    def write_to(self, h2: H2Connection) -> bool:
        """Writes as much as flow control allows, and says whether that was all."""
        while self._unsent:
            part, data = self._unsent.popleft()
            if part.headers is not None:
                alone = part.end and not data and part.trailers is None
                h2.send_headers(self.number, part.headers, end_stream=alone)
                part.headers, part.end = None, part.end and not alone
            while data:
                room = min(h2.local_flow_control_window(self.number), h2.max_outbound_frame_size)
                if room <= 0:
                    self._unsent.appendleft((part, data))
                    return False
                last = len(data) <= room and part.end and part.trailers is None
                h2.send_data(self.number, bytes(data[:room]), end_stream=last)
                data, part.end = data[room:], part.end and not last
            if part.trailers is not None:
                h2.send_headers(self.number, part.trailers, end_stream=True)
            elif part.end:
                h2.end_stream(self.number)
        if self._sent_end and not self.connection.is_client:
            self.reset(ErrorCodes.NO_ERROR)  # The client need send no more.
        return True


class Connection(asyncio.Protocol):
    """One HTTP/2 connection: a server's end if it has `on_call`, and otherwise a client's.

    `on_call` is given each new call, and returns the headers with which that call goes on.
    A client's end may be used before it is connected.
    """

    def __init__(self, on_call: Callable[[Stream, Headers], Headers] | None = None) -> None:
        self.is_client, self._on_call = on_call is None, on_call
        self.greeted = asyncio.Event()
        """The other side has spoken HTTP/2, or the connection is over."""
        self.closed = self._leaving = False
        self.error = ""
        """What the other side sent that gRPC does not allow."""
        self.on_close: Callable[[], None] = lambda: None
        self._transport: asyncio.Transport | None = None
        self._streams: dict[int, Stream] = {}
        self._blocked: dict[Stream, None] = {}
        self._flush_due = False
        self._h2 = _opened(client=self.is_client)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        if self.closed:
            transport.abort()
        self._flush_soon()

    def connection_lost(self, error: Exception | None) -> None:
        self.close()

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self.greeted.set()
        if self._transport:
            self._transport.close()
        for stream in [*self._streams.values(), *self._blocked]:
            stream.lose()
        self.on_close()

    def go_away(self) -> None:
        """Has the client make no more calls here, and closes once its open ones have ended."""
        if self._transport and not (self.closed or self._leaving):
            self._flush()
            # h2 would send nothing after a GOAWAY of its own.
            frame = GoAwayFrame(last_stream_id=self._h2.highest_inbound_stream_id)
            self._transport.write(frame.serialize())
        self._leaving = True
        self._flush_soon()

    def data_received(self, data: bytes) -> None:
        touched: dict[Stream, None] = {}
        try:
            for event in self._h2.receive_data(data):
                if stream := self._take(event):
                    touched[stream] = None
        except ProtocolError as error:
            self.error = str(error) or type(error).__name__
            self.close()
        for stream in touched:
            if not stream.closed:
                stream.pass_on()
        self._flush_soon()

    def _take(self, event: Any) -> Stream | None:
        """Returns the stream to which the event has added something."""
        stream = self._streams.get(getattr(event, "stream_id", 0))
        match event:
            case events.RequestReceived() if self._on_call and not self._leaving:
                stream = self._streams[event.stream_id] = Stream(self, event.stream_id)
                stream.take_headers(self._on_call(stream, list(event.headers)))
            case events.ResponseReceived() if stream:
                stream.take_headers(list(event.headers))
            case events.DataReceived():
                with suppress(ProtocolError):  # A GOAWAY may have come behind it.
                    size = event.flow_controlled_length
                    self._h2.acknowledge_received_data(size, event.stream_id)
                if stream:
                    stream.take_data(event.data)
            case events.TrailersReceived() if stream:
                stream.take_end(list(event.headers))
            case events.StreamEnded() if stream:
                stream.take_end(None)
            case events.StreamReset() if stream:
                stream.lose()
            case events.ConnectionTerminated():
                self.close()
            case events.RemoteSettingsChanged() | events.WindowUpdated():
                self.greeted.set()
                self._unblock()
                return None
        return stream

    def write(self, stream: Stream) -> None:
        self._blocked.pop(stream, None)
        if self.closed:
            asyncio.get_running_loop().call_soon(stream.lose)
            return
        if not stream.number:
            if self._h2.open_outbound_streams >= self._h2.remote_settings.max_concurrent_streams:
                self._blocked[stream] = None
                return
            stream.number = self._h2.get_next_available_stream_id()
            self._streams[stream.number] = stream
        try:
            if not stream.write_to(self._h2):
                self._blocked[stream] = None
        except ProtocolError:  # The other side has just closed it, or it has headers out of place.
            asyncio.get_running_loop().call_soon(stream.lose)
        self._flush_soon()

    def reset(self, stream: Stream, code: ErrorCodes) -> None:
        known = self._h2.streams.get(stream.number)
        if known and not (known.closed or self.closed):
            with suppress(ProtocolError):
                self._h2.reset_stream(stream.number, code)
        self._flush_soon()

    def forget(self, stream: Stream) -> None:
        self._streams.pop(stream.number, None)
        self._blocked.pop(stream, None)
        if self._blocked:
            asyncio.get_running_loop().call_soon(self._unblock)
        self._flush_soon()

    def _unblock(self) -> None:
        for stream in list(self._blocked):
            if not stream.closed:
                self.write(stream)

    def _flush_soon(self) -> None:
        if not self._flush_due:
            self._flush_due = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        if self._transport and not self.closed and (data := self._h2.data_to_send()):
            self._transport.write(data)
        if self._leaving and not self._streams:
            self.close()


def _opened(*, client: bool) -> H2Connection:
    """Returns a new connection with its settings sent.

    Headers pass unchecked: the node at the other end checks them, and it doubles the cost.
    """
    h2 = H2Connection(
        H2Configuration(
            client_side=client,
            validate_inbound_headers=False,
            validate_outbound_headers=False,
            normalize_inbound_headers=False,
            normalize_outbound_headers=False,
        )
    )
    limits = {
        SettingCodes.MAX_CONCURRENT_STREAMS: _MAX_STREAMS,
        SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW_BYTES,
    }
    h2.local_settings = Settings(client, limits)
    h2.initiate_connection()
    h2.increment_flow_control_window(_WINDOW_BYTES)
    return h2


def _decompressed(message: bytes) -> bytes:
    """Unpacks gzip or deflate, so that the trace can read it. It travels on uncompressed."""
    unpacker = zlib.decompressobj(_ANY_ZLIB_HEADER)
    with suppress(zlib.error):
        plain = unpacker.decompress(message, MAX_CARRIED_BYTES)
        if unpacker.eof:
            return plain
    raise ProtocolError("a message that is too large, or compressed with neither gzip nor deflate")
