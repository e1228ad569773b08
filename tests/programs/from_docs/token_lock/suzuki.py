"""Suzuki-Kasami over long-lived streams: sys.argv, globals, queues and a signal handler."""

import queue
import signal
import sys
import threading
from concurrent import futures

import grpc
import mutex_pb2_grpc
import suzuki_pb2
import suzuki_pb2_grpc
from google.protobuf import empty_pb2

me = int(sys.argv[1])
addresses = sys.argv[2:]
n = len(addresses)

lock = threading.RLock()
arrived = threading.Semaphore(0)
outbox = {i: queue.Queue() for i in range(n) if i != me}
requested = [0] * n
token = suzuki_pb2.Token(served=[0] * n) if me == 0 else None
inside = False


def pump(i):
    stub = suzuki_pb2_grpc.LinkStub(grpc.insecure_channel(addresses[i]))
    stub.Talk(iter(outbox[i].get, None), wait_for_ready=True)


def pass_token():
    global token
    for i in range(n):
        if requested[i] == token.served[i] + 1 and i not in token.queue:
            token.queue.append(i)
    if token.queue:
        successor = token.queue.pop(0)
        print("token goes to", successor)
        outbox[successor].put(suzuki_pb2.Envelope(sender=me, token=token))
        token = None


class Link(suzuki_pb2_grpc.LinkServicer):
    def Talk(self, request_iterator, context):
        global token, inside
        for envelope in request_iterator:
            with lock:
                if envelope.WhichOneof("body") == "token":
                    token = envelope.token
                    inside = True
                    arrived.release()
                else:
                    requested[envelope.sender] = max(requested[envelope.sender], envelope.request)
                    if token is not None and not inside:
                        pass_token()
        return empty_pb2.Empty()


class Mutex(mutex_pb2_grpc.MutexServicer):
    def Acquire(self, request, context):
        global inside
        with lock:
            if token is not None:
                inside = True
                return empty_pb2.Empty()
            requested[me] += 1
            for box in outbox.values():
                box.put(suzuki_pb2.Envelope(sender=me, request=requested[me]))
        arrived.acquire()
        return empty_pb2.Empty()

    def Release(self, request, context):
        global inside
        with lock:
            inside = False
            token.served[me] = requested[me]
            pass_token()
        return empty_pb2.Empty()


server = grpc.server(futures.ThreadPoolExecutor(max_workers=n + 4))
suzuki_pb2_grpc.add_LinkServicer_to_server(Link(), server)
mutex_pb2_grpc.add_MutexServicer_to_server(Mutex(), server)
server.add_insecure_port("0.0.0.0:" + addresses[me].split(":")[-1])
server.start()
for peer in outbox:
    threading.Thread(target=pump, args=(peer,), daemon=True).start()
signal.signal(signal.SIGTERM, lambda *_: server.stop(1))
server.wait_for_termination()
