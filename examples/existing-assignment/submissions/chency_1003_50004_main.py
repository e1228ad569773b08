"""An unfinished submission under another file name, model-written."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import kv_pb2_grpc

server = grpc.server(ThreadPoolExecutor(10))
kv_pb2_grpc.add_KeyValueServicer_to_server(kv_pb2_grpc.KeyValueServicer(), server)
server.add_insecure_port(f"0.0.0.0:{sys.argv[4]}")
server.start()
server.wait_for_termination()
