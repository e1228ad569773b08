"""Carries out the hub's requests one at a time, as process 1 of a seat's container.

It has no threads, since it changes its effective user id to send a signal.
"""

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress

from partita.cluster.supervisor import protocol, usage
from partita.cluster.supervisor.boot import Boot, Limits
from partita.cluster.supervisor.folders import RunFolder
from partita.cluster.supervisor.protocol import Packet

_MEASURE_EVERY_S = 0.25
_BACKLOG = 128


class Supervisor:
    def __init__(self, hub: socket.socket, first_uid: int, limits: Limits) -> None:
        self._hub, self._first_uid, self._limits = hub, first_uid, limits
        self._folders: dict[int, RunFolder] = {}
        self._boots: dict[int, Boot] = {}

    def serve(self) -> None:
        """Answers requests and watches the processes.

        Raises ConnectionError when the hub has gone.
        """
        woken, wake = socket.socketpair()
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        measure_at_s = 0.0
        while True:
            timeout_s = _MEASURE_EVERY_S if self._boots else None
            ready, _, _ = select.select([self._hub, woken], [], [], timeout_s)
            if self._hub in ready:
                self._answer(*protocol.receive(self._hub))
            if woken in ready:
                woken.recv(4096)
                self._reap()
            if time.monotonic() > measure_at_s:
                self._measure()
                measure_at_s = time.monotonic() + _MEASURE_EVERY_S

    def _answer(self, request: Packet, descriptors: list[int]) -> None:
        sockets: list[socket.socket] = []
        try:
            answer = self._carry_out(request, descriptors, sockets)
        except OSError as error:
            answer = {"errno": error.errno or 0, "error": error.strerror or str(error)[:500]}
        except (ValueError, RecursionError) as error:
            answer = {"errno": 0, "error": str(error)[:500]}
        if "id" in request:
            passed = [] if "error" in answer else [each.fileno() for each in sockets]
            protocol.send(self._hub, {"id": request["id"], **answer}, passed)
        if request["do"] == "start" and "error" in answer:  # The hub may have stopped waiting.
            protocol.send(self._hub, {"ended": request["slot"]})
        # Any other error ends the supervisor, which closes these too.
        for descriptor in (*descriptors, *map(socket.socket.detach, sockets)):
            os.close(descriptor)

    def _carry_out(
        self, request: Packet, descriptors: list[int], sockets: list[socket.socket]
    ) -> Packet:
        """Appends to `sockets` those that go to the hub with the answer."""
        slot = request["slot"]
        uid = self._first_uid + slot
        match request["do"]:
            case "listen":
                for port in request["ports"]:
                    address = protocol.LOOPBACK, port
                    sockets.append(socket.create_server(address, backlog=_BACKLOG))
            case "open":
                self._folders[slot] = RunFolder(slot, uid)
                self._folders[slot].create()
            case "start":
                with os.fdopen(descriptors[0], "rb", closefd=False) as file:
                    launch = json.load(file)
                folder = self._folders[slot]
                self._boots[slot] = Boot(uid, folder, launch, descriptors[1:], self._limits)
            case "signal" if slot in self._boots:
                self._boots[slot].send_signal(request["number"])
            case "sockets":
                sockets.append(socket.socket(socket.AF_INET))
                with suppress(OSError):  # The kernel may have no IPv6.
                    sockets.append(socket.socket(socket.AF_INET6))
            case "ports":
                return {"ports": usage.listening_ports(uid)[:100]}
            case "close" if slot in self._folders:
                self._folders.pop(slot).remove()
        return {}

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status, used = os.wait4(-1, os.WNOHANG)
                if not pid:
                    break
                for boot in self._boots.values():
                    if boot.process.pid == pid and boot.process.returncode is None:
                        boot.first_process_ended(status, used.ru_maxrss << 10)
        if any(boot.process.returncode is not None for boot in self._boots.values()):
            self._measure()

    def _measure(self) -> None:
        """Enforces the memory limit, and reports each boot whose last process has gone."""
        used = usage.memory_by_user()
        for slot, boot in list(self._boots.items()):
            if boot.process.returncode is None:
                boot.check_memory(used[boot.uid])
            elif boot.uid not in used:
                protocol.send(self._hub, {"ended": slot, **self._boots.pop(slot).finish()})


def main(settings: Packet) -> None:
    os.umask(0o022)
    hub = protocol.new_socket()
    while hub.connect_ex(f"{protocol.HUB_FOLDER}/{protocol.SOCKET_NAME}"):
        time.sleep(0.05)
    with suppress(ConnectionError):
        Supervisor(hub, settings["first_uid"], Limits(*settings["limits"])).serve()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
