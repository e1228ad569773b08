"""All-to-all ping-pong on simloom. Usage: on_simloom.py DELIVERIES

Datagram callbacks are its cheapest path: no task wakes for a message. The event log and the choice
tape are always recorded. simloom draws a delay from 64 even steps and keeps each link in order.
"""

import asyncio
import json
import sys
import time

import simloom

NODES = [(f"10.0.0.{number}", 9000) for number in range(1, 6)]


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

    async def scenario(world: simloom.World) -> None:
        world.net.set_latency(0.001, 0.020)
        bound = asyncio.Barrier(len(NODES))
        await asyncio.gather(*(world.host(own[0]).spawn(boot(own, bound)) for own in NODES))
        await done.wait()

    # By default simloom runs a full garbage collection every 1,009 steps, which is not recording.
    simloom.run(scenario, seed=0, gc_interval=0)
    return delivered


if __name__ == "__main__":
    start = time.process_time()
    deliveries = simulate(int(sys.argv[1]))
    print(json.dumps({"deliveries": deliveries, "cpu_s": time.process_time() - start}))
