"""A central lock behind a course's own API: argparse, print, and a channel for each call."""

import argparse
import threading
import time
import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import grpc
import printer_pb2
import printer_pb2_grpc


def say(text):
    print(f"[{datetime.now().strftime('%H:%M:%S')}] {text}", flush=True)


class Master(printer_pb2_grpc.MasterServicer):
    def __init__(self):
        self.lock = threading.Lock()
        self.holder = None
        self.queue = deque()

    def Enter(self, request, context):
        code = str(uuid.uuid4())
        turn = threading.Event()
        with self.lock:
            if self.holder is None:
                self.holder = code
                turn.set()
            else:
                self.queue.append((code, turn))
        turn.wait()
        say(f"granted to {request.owner}")
        return printer_pb2.Receipt(code=code)

    def Leave(self, request, context):
        with self.lock:
            if request.code != self.holder:
                return printer_pb2.Status(ok=False)
            if self.queue:
                self.holder, turn = self.queue.popleft()
                turn.set()
            else:
                self.holder = None
        return printer_pb2.Status(ok=True)


class Printer(printer_pb2_grpc.PrinterServicer):
    def __init__(self, master):
        self.master = master

    def Reserve(self, request, context):
        with grpc.insecure_channel(self.master) as channel:
            grpc.channel_ready_future(channel).result()
            return printer_pb2_grpc.MasterStub(channel).Enter(request)

    def Finish(self, request, context):
        with grpc.insecure_channel(self.master) as channel:
            return printer_pb2_grpc.MasterStub(channel).Leave(request)


def main():
    parser = argparse.ArgumentParser(description="Printer lock")
    parser.add_argument("--id", type=int, required=True)
    parser.add_argument("--port", type=int, default=50051)
    parser.add_argument("--master", required=True)
    args = parser.parse_args()

    server = grpc.server(ThreadPoolExecutor(max_workers=10))
    printer_pb2_grpc.add_PrinterServicer_to_server(Printer(args.master), server)
    printer_pb2_grpc.add_MasterServicer_to_server(Master(), server)
    server.add_insecure_port(f"localhost:{args.port}")
    server.start()
    say(f"node {args.id} listening on {args.port}")
    try:
        while True:
            time.sleep(86400)
    except KeyboardInterrupt:
        server.stop(0)


if __name__ == "__main__":
    main()
