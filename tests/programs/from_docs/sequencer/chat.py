"""Totally ordered multicast on grpc.aio: every node follows the sequencer's stream."""

import asyncio
import os

import multicast_pb2
import multicast_pb2_grpc
import room_pb2
import room_pb2_grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToJson
from grpc import aio


class Room(room_pb2_grpc.RoomServicer):
    def __init__(self):
        self.history = []
        self.followers = []

    async def Post(self, request, context):
        self.history.append(request)
        for follower in self.followers:
            follower.put_nowait(request)
        return Empty()

    async def Follow(self, request, context):
        lines = asyncio.Queue()
        for line in self.history:
            lines.put_nowait(line)
        self.followers.append(lines)
        while True:
            yield await lines.get()


class Group(multicast_pb2_grpc.GroupServicer):
    def __init__(self, room):
        self.room = room

    async def Multicast(self, request, context):
        line = room_pb2.Line(author=int(os.environ["NODE_ID"]), text=request.text)
        return await self.room.Post(line, wait_for_ready=True)


async def deliver(room):
    async for line in room.Follow(Empty(), wait_for_ready=True):
        delivery = multicast_pb2.Delivery(origin=line.author, text=line.text)
        print(f"REPORT Delivery {MessageToJson(delivery, indent=None)}")


async def serve():
    room = room_pb2_grpc.RoomStub(aio.insecure_channel(os.environ["SEQUENCER"]))
    server = aio.server()
    room_pb2_grpc.add_RoomServicer_to_server(Room(), server)
    multicast_pb2_grpc.add_GroupServicer_to_server(Group(room), server)
    server.add_insecure_port(f"[::]:{os.environ['PORT']}")
    await server.start()
    await asyncio.gather(deliver(room), server.wait_for_termination())


asyncio.run(serve())
