"""A right submission, model-written. Canvas has renamed it, since it was uploaded twice."""

import asyncio
import sys
import uuid

import grpc
import kv_pb2
import kv_pb2_grpc
import peers_pb2_grpc
from peers_pb2 import Version

ARGS = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))


def order(version):
    return version.number, version.nonce


class Server:
    def __init__(self):
        channels = map(grpc.aio.insecure_channel, ARGS["--others"].split(","))
        self.peers = [peers_pb2_grpc.PeerStub(channel) for channel in channels]
        self.data = {}

    async def Merge(self, version, context=None):
        self.data[version.key] = max(self.data.get(version.key, version), version, key=order)
        return self.data[version.key]

    async def quorum(self, version):
        async def ask(peer):
            while True:
                try:
                    return await peer.Merge(version, wait_for_ready=True)
                except grpc.RpcError:
                    await asyncio.sleep(0.2)

        seen = [await self.Merge(version)]
        tasks = [asyncio.create_task(ask(peer)) for peer in self.peers]
        try:
            for answer in asyncio.as_completed(tasks):
                seen.append(await answer)
                if len(seen) > (len(tasks) + 1) // 2:
                    return max(seen, key=order)
        finally:
            for task in tasks:
                task.cancel()

    async def Read(self, request, context):
        newest = await self.quorum(Version(key=request.key))
        await self.quorum(newest)
        return kv_pb2.ReadReply(found=bool(newest.number), value=newest.value)

    async def Write(self, request, context):
        number = (await self.quorum(Version(key=request.key))).number + 1
        nonce = uuid.uuid4().hex
        await self.quorum(Version(key=request.key, number=number, nonce=nonce, value=request.value))
        return kv_pb2.WriteReply()


async def main():
    server, node = grpc.aio.server(), Server()
    kv_pb2_grpc.add_KeyValueServicer_to_server(node, server)
    peers_pb2_grpc.add_PeerServicer_to_server(node, server)
    server.add_insecure_port("0.0.0.0:" + ARGS["--listen"])
    await server.start()
    await server.wait_for_termination()


asyncio.run(main())
