"""Starts a node in its role."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import commit_pb2_grpc
import grpc
import voting_pb2_grpc

from .coordinator import Coordinator
from .participant import Participant

server = grpc.server(ThreadPoolExecutor(max_workers=50))
if os.environ["ROLE"] == "coordinator":
    node = Coordinator()
    voting_pb2_grpc.add_CoordinatorServicer_to_server(node, server)
else:
    node = Participant()
    voting_pb2_grpc.add_ParticipantServicer_to_server(node, server)
    Thread(target=node.resolve_doubts, daemon=True).start()
commit_pb2_grpc.add_TransactionsServicer_to_server(node, server)
server.add_insecure_port("[::]:" + os.environ["PORT"])
server.start()
server.wait_for_termination()
