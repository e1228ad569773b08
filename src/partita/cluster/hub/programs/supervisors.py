"""Holds the hub's connection to the supervisor in one seat's container.

That container runs code that is not trusted, so every answer is checked and has a deadline.
"""

import asyncio
import os
import socket
from collections import deque
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from partita.cluster.supervisor import protocol
from partita.cluster.supervisor.protocol import Packet

TIMEOUT_S = 60
Answer = tuple[Packet, list[socket.socket]]


class Refused(OSError):
    """The supervisor tried what it was asked, and failed."""


class Supervisor:
    def __init__(self, folder: str) -> None:
        """Listens in the seat's folder, and takes the first connection only."""
        self.on_end: dict[int, Callable[[Packet | None], None]] = {}
        """By slot: hears how its boot ended, or None if the supervisor has gone."""
        self._loop = asyncio.get_running_loop()
        self._numbers = count()
        self._answers: dict[int, asyncio.Future[Answer | None]] = {}
        self._outbox: deque[tuple[Packet, list[int]]] = deque()
        self._connection: socket.socket | None = None
        self._gone = False
        self._listener = protocol.new_socket()
        (path := Path(folder, protocol.SOCKET_NAME)).unlink(missing_ok=True)
        self._listener.bind(str(path))
        self._listener.listen()
        self._loop.add_reader(self._listener, self._accept)

    def tell(self, do: str, slot: int, descriptors: Sequence[int] = (), **fields: Any) -> None:
        """Sends a request, after all earlier ones. The descriptors stay the caller's."""
        if not self._gone:
            self._outbox.append(({"do": do, "slot": slot, **fields}, [*map(os.dup, descriptors)]))
            self._flush()

    async def ask(
        self, do: str, slot: int, descriptors: Sequence[int] = (), **fields: Any
    ) -> Answer:
        """Sends a request and returns its answer.

        Raises Refused, or ConnectionError if the supervisor has gone.
        """
        number = next(self._numbers)
        future: asyncio.Future[Answer | None] = self._loop.create_future()
        self._answers[number] = future
        timer = self._loop.call_later(TIMEOUT_S, self.give_up)
        try:
            self.tell(do, slot, descriptors, id=number, **fields)
            answer = None if self._gone else await future
        finally:
            timer.cancel()
            del self._answers[number]
        if answer is None:
            raise gone()
        packet, _ = answer
        if "error" in packet:
            code = packet.get("errno")
            raise Refused(code if isinstance(code, int) else 0, str(packet["error"])[:500])
        return answer

    def give_up(self) -> None:
        """Closes the connection, on which the supervisor ends, and its container with it."""
        self._gone = True
        if self._connection:
            self._loop.remove_reader(self._connection)
            self._loop.remove_writer(self._connection)
            self._connection.close()
            self._connection = None
        while self._outbox:
            self._drop_first()
        for future in self._answers.values():
            if not future.done():
                future.set_result(None)
        while self.on_end:
            _, ended = self.on_end.popitem()
            ended(None)

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        self._loop.remove_reader(self._listener)
        self._listener.close()
        if self._gone:
            connection.close()
            return
        connection.setblocking(False)
        self._connection = connection
        self._loop.add_reader(connection, self._read, connection)
        self._flush()

    def _flush(self) -> None:
        if not self._connection:
            return
        try:
            while self._outbox:
                protocol.send(self._connection, *self._outbox[0])
                self._drop_first()
        except BlockingIOError:
            self._loop.add_writer(self._connection, self._flush)
        except OSError:
            self.give_up()
        else:
            self._loop.remove_writer(self._connection)

    def _drop_first(self) -> None:
        _, descriptors = self._outbox.popleft()
        for descriptor in descriptors:
            os.close(descriptor)

    def _read(self, connection: socket.socket) -> None:
        try:
            packet, descriptors = protocol.receive(connection)
            sockets = _tcp_sockets(descriptors)
        except BlockingIOError:
            return
        except OSError:
            self.give_up()
            return
        number, slot = packet.get("id"), packet.get("ended")
        if isinstance(number, int) and (future := self._answers.get(number)) and not future.done():
            future.set_result((packet, sockets))
            return
        for each in sockets:  # Whoever asked has been cancelled.
            each.close()
        if isinstance(slot, int) and slot in self.on_end:
            self.on_end.pop(slot)(packet)


def gone() -> ConnectionError:
    return ConnectionError("a node's container has stopped, or no longer answers")


def _tcp_sockets(descriptors: list[int]) -> list[socket.socket]:
    """Takes the descriptors over. Raises OSError unless each is a TCP socket."""
    sockets: list[socket.socket] = []
    try:
        for descriptor in descriptors:
            sockets.append(each := socket.socket(fileno=descriptor))
            if each.proto != socket.IPPROTO_TCP or each.type != socket.SOCK_STREAM:
                raise ConnectionError("that is no TCP socket")
            each.setblocking(False)
    except OSError:
        for each in sockets:
            each.close()
        for descriptor in descriptors[len(sockets) :]:
            os.close(descriptor)
        raise
    return sockets
