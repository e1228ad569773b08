"""The baseline for checked runs: the same Ricart–Agrawala on stock asyncio with a virtual clock.

Each node gets a fresh module, each message a protobuf round trip and a random delay, and each
client the same pauses. There is no trace, no fault, no watchdog and no checker.
"""

import asyncio
import random
from types import CodeType
from typing import Any

from google.protobuf.message import Message


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._now, self._selector = 0.0, self

    def time(self) -> float:
        return self._now

    def select(self, timeout: float) -> None:
        self._now += timeout

    def _process_events(self, events: None) -> None:
        pass


def run(code: CodeType, seed: int, size: int, entries: int) -> None:
    loop, rng = VirtualLoop(), random.Random(seed)
    nodes: dict[int, Any] = {}

    def deliver(sender: int, to: int, kind: type[Message], data: bytes) -> None:
        getattr(nodes[to], f"on_{kind.__name__.lower()}")(sender, kind.FromString(data))

    def boot(own: int) -> Any:
        def send(to: int, message: Message) -> None:
            data = message.SerializeToString()
            loop.call_later(rng.uniform(0.001, 0.01), deliver, own, to, type(message), data)

        def broadcast(message: Message) -> None:
            for peer in node.peers:
                send(peer, message)

        exec(code, module := dict[str, Any]())
        node = module["RicartAgrawala"]()
        node.id, node.peers = own, [peer for peer in range(1, size + 1) if peer != own]
        node.send, node.broadcast = send, broadcast
        return node

    async def client(node: Any) -> None:
        for _ in range(entries):
            await asyncio.sleep(rng.uniform(0, 0.02))
            await node.acquire(None)
            await asyncio.sleep(rng.uniform(0.001, 0.01))
            node.release(None)

    async def main() -> None:
        nodes.update({own: boot(own) for own in range(1, size + 1)})
        await asyncio.gather(*map(client, nodes.values()))

    loop.run_until_complete(main())
    loop.close()
