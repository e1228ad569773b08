"""A lock that the lowest id hands out, over one stream a node, on grpc.aio. Model-written."""

import asyncio
import os

import grpc
import mutex_pb2_grpc
import peer_pb2
import peer_pb2_grpc
from google.protobuf.empty_pb2 import Empty

PORT = os.environ["PORT"]
ADDRESSES = {
    int(node): address
    for node, address in (entry.split("=") for entry in os.environ["PEERS"].split(","))
} | {int(os.environ["NODE_ID"]): f"localhost:{PORT}"}


class Lock:
    def __init__(self):
        self.held = asyncio.Lock()
        self.stream = None

    async def Attach(self, wishes, context):
        async for wish in wishes:
            if wish.wants:
                await self.held.acquire()
                yield peer_pb2.Grant()
            else:
                self.held.release()

    async def Acquire(self, request, context):
        if self.stream is None:
            self.channel = grpc.aio.insecure_channel(ADDRESSES[min(ADDRESSES)])
            self.stream = peer_pb2_grpc.CoordinatorStub(self.channel).Attach(wait_for_ready=True)
        await self.stream.write(peer_pb2.Wish(wants=True))
        await self.stream.read()
        return Empty()

    async def Release(self, request, context):
        await self.stream.write(peer_pb2.Wish(wants=False))
        return Empty()


async def main():
    lock, server = Lock(), grpc.aio.server()
    mutex_pb2_grpc.add_MutexServicer_to_server(lock, server)
    peer_pb2_grpc.add_CoordinatorServicer_to_server(lock, server)
    server.add_insecure_port(f"[::]:{PORT}")
    await server.start()
    await server.wait_for_termination()


asyncio.run(main())
