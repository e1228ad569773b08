"""All-to-all ping-pong on seedloop. Usage: on_seedloop.py DELIVERIES

seedloop's delay is always uniform in 1 to 20 ms, and its timeline is always recorded.
"""

import asyncio
import json
import sys
import time

import seedloop

NODES = range(5)


def simulate(target: int) -> int:
    delivered, done = 0, asyncio.Event()

    class Node:
        def __init__(self, endpoint: seedloop.Endpoint) -> None:
            self.endpoint = endpoint

        async def run(self) -> None:
            nonlocal delivered
            send, recv = self.endpoint.send, self.endpoint.recv
            for peer in NODES:
                if peer != self.endpoint.address:
                    await send(peer, b"ping")
            while delivered < target:
                sender, message = await recv()
                delivered += 1
                await send(sender, message)
            done.set()

    async def scenario(world: seedloop.World) -> None:
        world.start(*(Node(world.net.bind(own)) for own in NODES))
        # Cheaper than world.run_until, which calls its predicate after every step.
        await done.wait()

    seedloop.replay(scenario, seed=0)
    return delivered


if __name__ == "__main__":
    start = time.process_time()
    deliveries = simulate(int(sys.argv[1]))
    print(json.dumps({"deliveries": deliveries, "cpu_s": time.process_time() - start}))
