"""Messages a second through the hub, beside a plain unary byte relay.

On both sides four processes on loopback each keep 64 small messages in flight to the next. The
hub's side is a whole run on the process backend: it also draws delays, records the trace and
sends it to the harness. The relay passes each call on and does nothing else.
"""

import argparse
import asyncio
import subprocess
import sys
from contextlib import ExitStack
from statistics import median
from time import monotonic
from typing import Any

import grpc

from partita.engine.scenario_file import parse_scenario
from partita.model.choices import Schedule
from partita.model.setup import Solution
from partita.model.trace import Deliver, Failure
from partita.node.channel import OPTIONS
from partita.problems import find
from partita.runner.cluster import ClusterRunner
from partita.runner.trial import Trial

NODES, WINDOW, SECONDS = 4, 64, 6
FLOOD = f"""
import asyncio
from partita import Node
from partita.v1.mutex.ricart_agrawala_pb2 import Reply, Request

class Flood(Node):
    async def acquire(self, request):
        self.left, self.done = 1000, asyncio.Event()
        for _ in range({WINDOW}):
            self.send(self.id % {NODES} + 1, Request(timestamp=1))
        await self.done.wait()

    def release(self, request): pass

    def on_request(self, sender, message):
        self.send(sender, Reply())

    def on_reply(self, sender, message):
        self.left -= 1
        if self.left >= {WINDOW}:
            self.send(sender, Request(timestamp=1))
        elif not self.left:
            self.done.set()
"""


def hub_rate() -> float:
    data = {"algorithm": "ricart-agrawala", "nodes": NODES, "duration": SECONDS}
    data |= {"network": {"delay": "0s..1ms"}, "workload": {"think": 0, "hold": 0}}
    flood = Solution("/bench", "solution.py", {"solution.py": FLOOD.encode()})
    with ClusterRunner("process", range(1, NODES + 1), lambda text: None) as runner:
        events = runner.run(Trial(parse_scenario(data, find), Schedule()), flood).events
    assert not any(isinstance(event, Failure) for event in events)
    return sum(isinstance(e, Deliver) and 1 <= e.time < SECONDS for e in events) / (SECONDS - 1)


def relay_rate() -> float:
    with ExitStack() as stack:

        def spawn(role: str) -> Any:
            command = [sys.executable, "-m", "scripts.bench_hub", "--role", role]
            child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(child)
            stack.callback(child.kill)
            return child

        relay, nodes = spawn("relay"), [spawn("node") for _ in range(NODES)]
        hub, *ports = (child.stdout.readline().strip() for child in (relay, *nodes))
        for index, node in enumerate(nodes):
            print(hub, ports[(index + 1) % NODES], file=node.stdin, flush=True)
        return sum(int(node.stdout.readline()) for node in nodes) / (SECONDS - 1)


async def play(role: str) -> None:
    calls: dict[str, Any] = {}

    def call_of(port: str) -> Any:
        if port not in calls:
            calls[port] = grpc.aio.insecure_channel(f"127.0.0.1:{port}", OPTIONS).unary_unary(
                "/b/b"
            )
        return calls[port]

    async def handle(data: bytes, context: Any) -> bytes:
        return bytes(await call_of(data.decode())(data)) if role == "relay" else b""

    methods: Any = {"b": grpc.unary_unary_rpc_method_handler(handle)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("b", methods)])
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    await server.start()
    if role == "node":
        hub, peer = (await asyncio.to_thread(input)).split()
        began_s = monotonic()

        async def send() -> int:
            count = 0
            while (elapsed_s := monotonic() - began_s) < SECONDS:
                await call_of(hub)(peer.encode(), wait_for_ready=True)
                count += elapsed_s >= 1
            return count

        print(sum(await asyncio.gather(*(send() for _ in range(WINDOW)))), flush=True)
    await asyncio.sleep(10 * SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--role", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.role:
        return asyncio.run(play(options.role))
    rounds = [(relay_rate(), hub_rate()) for _ in range(options.rounds)]
    relay, hub = map(median, zip(*rounds, strict=True))
    print(f"unary relay  {relay:8,.0f} messages/s")
    return print(f"hub          {hub:8,.0f} messages/s  {hub / relay:.1f}× (target: 3×)")


if __name__ == "__main__":
    main()
