"""Limits how many calls retrying clients keep open at one node of an ordinary program."""

from collections import defaultdict
from typing import NamedTuple

from google.protobuf.message import Message

from partita.engine.client import Client

MOST_OPEN = 6
"""The usual pool of ten threads then has some left for the peers' calls."""
_REPEAT_AFTER_S = 2.0
_EXTRA_AFTER_S = 3.0
_EXTRA_DURING_FAULTS_S = 10.0


class Try(NamedTuple):
    request: Message
    began_s: float


class OpenTries:
    """Counts the tries that are open at each node, so that clients do not use up its threads.

    A call that waits holds one of the program's threads, even once its client has moved on. A right
    program may leave an old try open for ever, so a full node still gets one now and then.
    """

    def __init__(self, client: Client, clients: int) -> None:
        self._client = client
        self._most = max(MOST_OPEN, clients)
        self._open: defaultdict[int, list[Try]] = defaultdict(list)

    def has_room(self, node: int, request: Message) -> bool:
        """Returns True if this request may be tried at this node now. At a `Node` it always may."""
        if not self._client.of_program:
            return True
        tries, now_s = self._open[node], self._client.now()
        if any(t.request is request and now_s - t.began_s < _REPEAT_AFTER_S for t in tries):
            return False
        if len(tries) < self._most:
            return True
        wait_s = _EXTRA_DURING_FAULTS_S if self._client.more_to_come else _EXTRA_AFTER_S
        return now_s - tries[-1].began_s >= wait_s

    def add(self, node: int, request: Message) -> Try:
        """Notes a try that begins. Pass the result to `remove` when the call ends."""
        entry = Try(request, self._client.now())
        self._open[node].append(entry)
        return entry

    def remove(self, node: int, entry: Try) -> None:
        self._open[node].remove(entry)
