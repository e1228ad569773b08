"""A toy system: each node sends its name to its peers over UDP and TCP, on two networks.

Over HTTP it tells what it has heard, and keeps a store that no other node knows of.
"""

import json
import os
import socket
import socketserver
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NAME, PORT = socket.gethostname(), 7001
heard, store = Counter(), {}


def count_boot(folder):
    with Path(folder, f"boots-{NAME}").open("a+", encoding="utf-8") as file:
        file.write(".")
        file.seek(0)
        return len(file.read())


class Datagrams(socketserver.BaseRequestHandler):
    def handle(self):
        heard[f"udp {self.request[0].decode()}"] += 1


class Stream(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            for line in self.rfile:
                heard[f"tcp {line.decode().strip()}"] += 1


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/exit":
            print("told to end", flush=True)
            os._exit(7)
        if self.path == "/stats":
            self.answer(f'# TYPE heard_total counter\nheard_total{{node="own"}} {heard.total()}\n')
        elif self.path == "/":
            self.answer(json.dumps({"heard": dict(heard), **FACTS}))
        elif self.path.startswith("/keys/"):
            self.answer(store.get(self.path, ""))
        else:
            self.send_error(404)

    def do_PUT(self):
        store[self.path] = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.answer("")

    def answer(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def chatter(host, network, kind):
    while True:
        with suppress(OSError), socket.socket(type=kind) as out:
            out.settimeout(0.5)
            out.connect((host, PORT))
            while True:
                out.send(f"{network} {NAME}{chr(10) * (kind == socket.SOCK_STREAM)}".encode())
                time.sleep(0.05)
        time.sleep(0.05)


FACTS = {
    "boots": [count_boot(folder) for folder in ("/tmp", "/volume", "/bound", "/shared")],
    "greeting": Path("/conf/greeting").read_text(encoding="utf-8").strip() + os.environ["SUFFIX"],
    "seed": Path("/bound/seed").read_text(encoding="utf-8").strip(),
}
socketserver.ThreadingTCPServer.allow_reuse_address = True
for server in (
    socketserver.UDPServer(("", PORT), Datagrams),
    socketserver.ThreadingTCPServer(("", PORT), Stream),
):
    threading.Thread(target=server.serve_forever).start()
for peer in os.environ["PEERS"].split():
    for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
        threading.Thread(target=chatter, args=(*peer.split("@"), kind)).start()
print(f"{NAME} is up", flush=True)
ThreadingHTTPServer((os.environ.get("HTTP_ADDRESS", ""), 8000), Pages).serve_forever()
