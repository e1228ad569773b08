# ruff: noqa: F821
# Model-written. It takes the place of the Python starter's class.
class Node(mutex_pb2_grpc.MutexServicer, lamport_mutex_pb2_grpc.LamportMutexServicer):
    def __init__(self):
        self.lock = threading.Condition()
        self.outbox = {peer: ThreadPoolExecutor(max_workers=1) for peer in PEERS}
        self.clock, self.queue, self.acks = 0, {}, set()

    def start(self):
        pass

    def is_my_turn(self):
        first = min(self.queue, key=lambda node: (self.queue[node], node))
        return first == NODE_ID and self.acks == set(PEERS)

    def Acquire(self, request, context):
        with self.lock:
            self.clock += 1
            self.queue[NODE_ID], self.acks = self.clock, set()
            message = lamport_mutex_pb2.Request(timestamp=self.clock)
            for peer in PEERS:
                self.outbox[peer].submit(STUBS[peer].OnRequest, message)
            self.lock.wait_for(self.is_my_turn)
        return empty_pb2.Empty()

    def Release(self, request, context):
        with self.lock:
            del self.queue[NODE_ID]
            message = lamport_mutex_pb2.Release(timestamp=self.clock)
            for peer in PEERS:
                self.outbox[peer].submit(STUBS[peer].OnRelease, message)
        return empty_pb2.Empty()

    def OnRequest(self, request, context):
        sender = sender_of(context)
        with self.lock:
            self.clock = max(self.clock, request.timestamp) + 1
            self.queue[sender] = request.timestamp
            message = lamport_mutex_pb2.Ack(timestamp=self.clock)
            self.outbox[sender].submit(STUBS[sender].OnAck, message)
        return empty_pb2.Empty()

    def OnAck(self, request, context):
        with self.lock:
            self.clock = max(self.clock, request.timestamp) + 1
            self.acks.add(sender_of(context))
            self.lock.notify_all()
        return empty_pb2.Empty()

    def OnRelease(self, request, context):
        with self.lock:
            self.clock = max(self.clock, request.timestamp) + 1
            del self.queue[sender_of(context)]
            self.lock.notify_all()
        return empty_pb2.Empty()
