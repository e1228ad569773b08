"""Turns a store's Get, Put and Cas into etcd's calls. Any error leaves the outcome unknown."""

from etcd_pb2 import Compare, PutRequest, RangeRequest, TxnRequest
from etcd_pb2_grpc import KVStub

# A write at a member without a majority hangs, and clients keep only a few calls open at one node.
WRITE_TIMEOUT_S = 2


def value_in(found):
    """A key that nobody has written holds the empty string."""
    return found.kvs[0].value.decode() if found.kvs else ""


def get(node, request, serializable=False):
    read = RangeRequest(key=request.key.encode(), serializable=serializable)
    return {"value": value_in(KVStub(node.channel).Range(read))}


def put(node, request):
    write = PutRequest(key=request.key.encode(), value=request.value.encode())
    KVStub(node.channel).Put(write, timeout=WRITE_TIMEOUT_S)


def cas(node, request):
    key = request.key.encode()
    if request.expected:
        compare = Compare(key=key, target=Compare.VALUE, value=request.expected.encode())
    else:
        compare = Compare(key=key, target=Compare.VERSION, version=0)
    swap = TxnRequest(
        compare=[compare],
        success=[{"request_put": {"key": key, "value": request.value.encode()}}],
        failure=[{"request_range": {"key": key}}],
    )
    done = KVStub(node.channel).Txn(swap, timeout=WRITE_TIMEOUT_S)
    if done.succeeded:
        return {"swapped": True}
    return {"value": value_in(done.responses[0].response_range)}
