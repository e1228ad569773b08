"""Calls by a user who, if the node crashes, waits until it is back."""

from collections import Counter
from typing import Any

from google.protobuf.message import Message

from partita.kit import Client, Fault, NodeDown


class Comebacks:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._restarts = Counter[int | None]()
        client.watch(self._hear)

    def _hear(self, fault: Fault) -> None:
        self._restarts[fault.node] += fault.kind == "restart"

    async def call(self, node: int, rpc: str, request: Message) -> Any:
        """None if the node was down. If it never restarts, this waits until time is up."""
        client, before = self._client, self._restarts[node]
        try:
            return await client.call(node, rpc, request)
        except NodeDown:
            await client.until(lambda: self._restarts[node] > before or client.time_is_up)
            return None
