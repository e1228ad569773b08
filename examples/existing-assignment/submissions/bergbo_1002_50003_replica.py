"""A wrong submission, model-written. It passes each write on, and reads its own copy."""

import argparse
from concurrent.futures import ThreadPoolExecutor

import grpc
import kv_pb2
import kv_pb2_grpc

parser = argparse.ArgumentParser()
for flag in ("--id", "--listen", "--others"):
    parser.add_argument(flag)
args = parser.parse_args()
others = [kv_pb2_grpc.KeyValueStub(grpc.insecure_channel(a)) for a in args.others.split(",")]
data = {}


class Store(kv_pb2_grpc.KeyValueServicer):
    def Read(self, request, context):
        print(f"read {request.key}: {data.get(request.key)}")
        return kv_pb2.ReadReply(found=request.key in data, value=data.get(request.key))

    def Write(self, request, context):
        print(f"write {request.key}: {request.value}")
        data[request.key] = request.value
        if "copy" not in dict(context.invocation_metadata()):
            for other in others:
                try:
                    other.Write(request, metadata=[("copy", "yes")], timeout=0.5)
                except grpc.RpcError:
                    print("a replica did not answer")
        return kv_pb2.WriteReply()


server = grpc.server(ThreadPoolExecutor(50))
kv_pb2_grpc.add_KeyValueServicer_to_server(Store(), server)
server.add_insecure_port(f"0.0.0.0:{args.listen}")
server.start()
server.wait_for_termination()
