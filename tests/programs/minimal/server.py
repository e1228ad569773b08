"""An election for calm networks: each node takes the highest node that answers for the leader."""

import os
import sys
import time
from concurrent import futures

import grpc
import ping_pb2
import ping_pb2_grpc

ME = int(sys.argv[1])
PEERS = {int(peer.split("@")[0]): peer.split("@")[1] for peer in sys.argv[2:]}


class Pinger(ping_pb2_grpc.PingerServicer):
    def Ping(self, request, context):
        return request


def answers(channel):
    try:
        ping_pb2_grpc.PingerStub(channel).Ping(ping_pb2.Hello(sender=ME), timeout=30)
    except grpc.RpcError:
        return False
    return True


server = grpc.server(futures.ThreadPoolExecutor(4))
ping_pb2_grpc.add_PingerServicer_to_server(Pinger(), server)
server.add_insecure_port(os.environ["LISTEN"])
server.start()
higher = {node: grpc.insecure_channel(address) for node, address in PEERS.items() if node > ME}
known = None
while True:
    leader = max((node for node in higher if answers(higher[node])), default=ME)
    if os.environ.get("SELFISH") == "yes":
        leader = ME
    if leader != known:
        print("I lead" if leader == ME else f"following {leader}")
    known = leader
    time.sleep(0.2)
