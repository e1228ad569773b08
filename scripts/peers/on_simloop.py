"""All-to-all ping-pong on simloop. Usage: on_simloop.py DELIVERIES

Datagram callbacks are its cheapest path: no task wakes for a message. The trace is always recorded.
"""

import asyncio
import json
import sys
import time
from contextlib import closing

import simloop

NODES = [(f"n{number}", 9000) for number in range(5)]


def simulate(target: int) -> int:
    delivered, done = 0, asyncio.Event()

    class Node(asyncio.DatagramProtocol):
        transport: asyncio.DatagramTransport

        def datagram_received(self, data: bytes, addr: tuple[str, int]) -> None:
            nonlocal delivered
            delivered += 1
            if delivered < target:
                self.transport.sendto(data, addr)
            else:
                done.set()

    async def boot(own: tuple[str, int], bound: asyncio.Barrier) -> None:
        loop, node = asyncio.get_running_loop(), Node()
        node.transport, _ = await loop.create_datagram_endpoint(lambda: node, local_addr=own)
        await bound.wait()
        for peer in NODES:
            if peer != own:
                node.transport.sendto(b"ping", peer)

    async def scenario(net: simloop.SimNetwork) -> None:
        net.set_defaults(latency=(0.001, 0.020))
        bound = asyncio.Barrier(len(NODES))
        await asyncio.gather(*(net.host(own[0]).create_task(boot(own, bound)) for own in NODES))
        await done.wait()

    with closing(simloop.SimLoop(seed=0)) as loop:
        loop.run_until_complete(scenario(loop.net))
    return delivered


if __name__ == "__main__":
    start = time.process_time()
    deliveries = simulate(int(sys.argv[1]))
    print(json.dumps({"deliveries": deliveries, "cpu_s": time.process_time() - start}))
