"""Serves any `Node` as an ordinary gRPC program, so that every lab's checkers meet one.

Its sends wait in a queue for each peer where links are FIFO, and race each other elsewhere.
Handlers begin a random moment after their calls, as threads do. Model-written.
"""

import asyncio
import json
import os
import pickle
import random
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import grpc
from google.protobuf.json_format import MessageToJson

from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.topology import View
from partita.node.contract import contract_of
from partita.node.program import Program
from partita.node.runtime import Runtime

API, SOLUTION, FIFO, OVERLAY, TEXT_PARAMS = pickle.loads(Path("wrapped.pickle").read_bytes())
CONTRACT, ME = contract_of(API), int(os.environ["NODE_ID"])
DISK = Path(os.environ["DATA_DIR"], "disk")


def listed(variable):
    return [entry.split("=") for entry in os.environ[variable].split(",") if entry]


def ids(variable):
    return tuple(int(entry[0]) for entry in listed(variable))


def parameters():
    for variable, text in os.environ.items():
        if variable.startswith("PARAM_"):
            name, value = variable.removeprefix("PARAM_").lower(), text
            if name not in TEXT_PARAMS:
                with suppress(ValueError):
                    value = None if text in ("", "None") else json.loads(text)
            yield name, value


class Server(grpc.GenericRpcHandler):
    """It is the runtime's outlet too."""

    def __init__(self):
        self.loop, self.numbers = asyncio.get_running_loop(), count(1)
        self.open, self.tasks, self.turns = {}, set(), defaultdict(asyncio.Lock)
        self.channels = {int(n): grpc.aio.insecure_channel(a) for n, a in listed("ADDRESSES")}
        self.disk = pickle.loads(DISK.read_bytes()) if DISK.exists() else {}
        roles = {int(node): role for node, role in listed("ROLES")}
        view = View(ME, ids("NODES"), ids("PEERS"), ids("INCOMING"), roles, (), {}, OVERLAY)
        params, seed = dict(parameters()), random.getrandbits(32)
        boot = Boot(API, SOLUTION, view, params, dict(self.disk), 0, seed, 0, Clock(), False)
        self.runtime = Runtime(boot, Program(SOLUTION), CONTRACT, self, self.loop, time.time)

    def service(self, details):
        return grpc.unary_unary_rpc_method_handler(partial(self.serve, details.method))

    async def serve(self, path, data, context):
        service, name = path[1:].split("/")
        await asyncio.sleep(random.uniform(0, 0.003))
        number = next(self.numbers)
        if service == API.client_service:
            self.open[number] = answer = self.loop.create_future()
            self.runtime.invoke(number, name, data)
            return await asyncio.shield(answer)
        rpc = next(each for each in CONTRACT.peer_rpcs.values() if each.name == name)
        sender = int(dict(context.invocation_metadata())["partita-sender"])
        if rpc.one_way:
            self.runtime.deliver(sender, rpc.request_name, data, 0)
            return b""
        self.open[number] = answer = self.loop.create_future()
        self.runtime.deliver(sender, rpc.request_name, data, number)
        return await asyncio.shield(answer)

    def send(self, to, type, data, call, where):
        if call < 0 and to != ME:
            self.returned(-call, data)
        elif to == ME:
            self.loop.call_soon(self.runtime.deliver, ME, type, data, call)
        elif to in self.channels:
            self.tasks.add(task := self.loop.create_task(self.post(to, type, data, call)))
            task.add_done_callback(self.tasks.remove)

    async def post(self, to, type, data, call):
        rpc = CONTRACT.peer_rpcs[type]
        method = self.channels[to].unary_unary(f"/{API.peer_service}/{rpc.name}")
        with suppress(grpc.RpcError):
            async with self.turns[to] if FIFO else asyncio.Lock():
                under_way = method(data)
                if not call:
                    await under_way
            if call:
                self.runtime.deliver(to, rpc.response.__name__, await under_way, -call)

    def report(self, type, data):
        message = CONTRACT.reports[type].FromString(data)
        print("REPORT", type, MessageToJson(message, indent=None))

    def returned(self, call, data):
        self.open.pop(call).set_result(data)

    def write(self, changes):
        self.disk = {key: value for key, value in (self.disk | changes).items() if value}
        new = DISK.with_suffix(".new")
        new.write_bytes(pickle.dumps(self.disk))
        new.replace(DISK)

    def log(self, text):
        print(text)

    def fail(self, blame):
        print(*blame.frames[-1:], blame.message)
        os._exit(1)

    def doubt(self, blame):
        """Only a failure counts here."""


async def main():
    node = Server()
    node.runtime.load()
    server = grpc.aio.server(handlers=[node])
    server.add_insecure_port(f"localhost:{os.environ['PORT']}")
    await server.start()
    node.runtime.start()
    await server.wait_for_termination()


asyncio.run(main())
