"""LCR with the lab's messages, on grpc.aio."""

import argparse
import asyncio
import json

import election_pb2_grpc
import grpc
import lcr_pb2
import lcr_pb2_grpc
from google.protobuf.empty_pb2 import Empty


class Ring(election_pb2_grpc.ElectionServicer, lcr_pb2_grpc.LcrServicer):
    def __init__(self, my_id: int, channel: grpc.aio.Channel):
        self.id = my_id
        self.next = lcr_pb2_grpc.LcrStub(channel)
        self.awake = False
        self.tasks: set[asyncio.Task] = set()

    def spawn(self, coroutine):
        task = asyncio.create_task(coroutine)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def nominate(self, candidate: int):
        await self.next.OnCandidate(lcr_pb2.Candidate(id=candidate), wait_for_ready=True)

    async def wake(self):
        if not self.awake:
            self.awake = True
            await self.nominate(self.id)

    async def announce(self, winner: int):
        print("REPORT Leader", json.dumps({"id": winner}))
        await self.next.OnElected(lcr_pb2.Elected(id=winner), wait_for_ready=True)

    async def Elect(self, request, context):
        self.spawn(self.wake())
        return Empty()

    async def OnCandidate(self, request, context):
        if request.id > self.id:
            self.awake = True
            self.spawn(self.nominate(request.id))
        elif request.id < self.id:
            self.spawn(self.wake())
        else:
            self.spawn(self.announce(self.id))
        return Empty()

    async def OnElected(self, request, context):
        if request.id != self.id:
            self.spawn(self.announce(request.id))
        return Empty()


async def main(args):
    async with grpc.aio.insecure_channel(args.next) as channel:
        ring = Ring(args.id, channel)
        server = grpc.aio.server()
        election_pb2_grpc.add_ElectionServicer_to_server(ring, server)
        lcr_pb2_grpc.add_LcrServicer_to_server(ring, server)
        server.add_insecure_port(f"127.0.0.1:{args.port}")
        await server.start()
        await server.wait_for_termination()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--id", type=int)
    parser.add_argument("--port", type=int)
    parser.add_argument("--next")
    asyncio.run(main(parser.parse_args()))
