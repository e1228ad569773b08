import kv_pb2
import kv_pb2_grpc


def get(node, request):
    reply = kv_pb2_grpc.KeyValueStub(node.channel).Read(kv_pb2.ReadRequest(key=request.key))
    return {"value": reply.value.decode(errors="replace") if reply.found else ""}


def put(node, request):
    write = kv_pb2.WriteRequest(key=request.key, value=request.value.encode())
    kv_pb2_grpc.KeyValueStub(node.channel).Write(write)
