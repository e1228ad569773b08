"""Gives a simulated program stand-ins for the operating system and for grpcio's core."""

import atexit
import builtins
import faulthandler
import gc
import ipaddress
import os
import queue
import signal
import socket
import sys
import time
import warnings
from functools import cache
from types import ModuleType
from typing import Any, NoReturn, Self

import grpc
import grpc.experimental
from google.protobuf import symbol_database

from partita.node import ambient
from partita.sim.programs import (
    aio_library,
    clock,
    escapes,
    executors,
    grpc_client,
    grpc_futures,
    grpc_server,
    threads,
)
from partita.sim.programs.kernel import current_kernel
from partita.sim.programs.stand_ins import overlay, private_copy, stand_in

_OWN_FRAMES = 100
"""The simulator's frames must not count towards a program's recursion limit."""
_LOOPBACK, _CORES = "127.0.0.1", 2
_WITHOUT_EFFECT: dict[Any, tuple[str, ...]] = {
    faulthandler: ("cancel_dump_traceback_later", "dump_traceback_later", "enable", "register"),
    gc: ("collect", "disable", "enable", "freeze", "set_debug", "set_threshold", "unfreeze"),
    os: ("putenv", "umask", "unsetenv"),
    signal: ("pthread_sigmask", "set_wakeup_fd", "siginterrupt"),
    sys: ("setswitchinterval",),
    time: ("tzset",),
    warnings: ("filterwarnings", "resetwarnings", "simplefilter"),
}
"""These would change the worker, and no program's results depend on them."""


def install() -> None:
    """Changes libraries for the whole process, so only a program's worker calls it."""
    aio_library.install()
    clock.install()
    executors.install()
    escapes.install()
    ambient.replace(grpc, "server", grpc_server.Server)
    ambient.replace(grpc, "insecure_channel", grpc_client.Channel)
    ambient.replace(grpc, "channel_ready_future", grpc_client.ChannelReadyFuture)
    ambient.replace(grpc, "secure_channel", ambient.escaping("TLS"))
    for name in ("unary_unary", "unary_stream", "stream_unary", "stream_stream"):
        ambient.replace(grpc.experimental, name, ambient.escaping(f"grpc.experimental.{name}"))
    for name in ("protos", "services", "protos_and_services"):
        ambient.replace(grpc, name, ambient.escaping(f"grpc.{name}"))
    vars(builtins.__import__("grpc._channel")._channel).update(grpc_futures.PRIVATE_CLASSES)
    ambient.replace(symbol_database, "Default", lambda process: _symbols(process.program))
    ambient.replace(os, "getpid", _process_id)
    ambient.replace(os, "getppid", lambda process: 1)
    ambient.replace(os, "cpu_count", lambda process: _CORES)
    ambient.replace(socket, "gethostbyname", _address_of)
    ambient.replace(signal, "signal", _set_handler)
    ambient.replace(signal, "getsignal", _handler_of)
    warnings.simplefilter("ignore")  # A library gives each only once, and so in one run.
    for module, names in _WITHOUT_EFFECT.items():
        for name in set(names).intersection(dir(module)):
            ambient.replace(module, name, lambda process, *args, **keywords: 0)
    set_limit = sys.setrecursionlimit
    set_limit(sys.getrecursionlimit() + _OWN_FRAMES)
    ambient.replace(
        sys,
        "setrecursionlimit",
        lambda process, limit: set_limit(max(sys.getrecursionlimit(), limit + _OWN_FRAMES)),
    )


@cache
def stand_ins() -> dict[str, ModuleType]:
    """The modules that a program imports in place of the standard ones."""
    modules = {"threading": threads.module(), **executors.modules()}

    def importer(name: str, *args: Any) -> ModuleType:
        if name == "_queue":  # Its queue waits in C.
            raise ImportError(name)
        return modules.get(name) or builtins.__import__(name, *args)

    own_queue = private_copy("queue", importer)
    vars(own_queue).update(Empty=queue.Empty, Full=queue.Full)  # Libraries catch these.
    return modules | {
        "queue": own_queue,
        "sched": private_copy("sched", importer),
        "signal": overlay(signal, pause=lambda: current_kernel().wait("a signal")),
        "atexit": overlay(atexit, register=_at_exit, unregister=_not_at_exit),
        "socket": overlay(socket, socket=_Socket),
        "multiprocessing": stand_in(
            "multiprocessing", cpu_count=lambda: _CORES, freeze_support=lambda: None
        ),
    }


@cache
def _symbols(script: Any) -> Any:
    return symbol_database.SymbolDatabase(pool=script.pool)


def _process_id(process: Any) -> int:
    return int(1_000 + process.view.id % 1_000 + 1_000 * process.incarnation.number)


def _set_handler(process: Any, number: int, handler: Any) -> Any:
    """Notes a signal's handler. No signal ever comes that a program could handle."""
    if threads.current_thread() is not process.main_thread:
        raise ValueError("signal only works in main thread of the main interpreter")
    if number in (getattr(signal, "SIGKILL", None), getattr(signal, "SIGSTOP", None)):
        raise OSError(22, "Invalid argument")
    before, process.signal_handlers[number] = _handler_of(process, number), handler
    return before


def _handler_of(process: Any, number: int) -> Any:
    usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
    return process.signal_handlers.get(number, usual)


def _at_exit(function: Any, /, *args: Any, **keywords: Any) -> Any:
    process: Any = ambient.current
    process.at_exit.append((function, args, keywords))
    return function


def _not_at_exit(function: Any) -> None:
    process: Any = ambient.current
    process.at_exit[:] = [(each, *rest) for each, *rest in process.at_exit if each != function]


def _address_of(process: Any, host: str) -> str:
    try:
        return _LOOPBACK if host == "localhost" else str(ipaddress.IPv4Address(host))
    except ValueError:
        process.escape(f"the address of the host {host[:100]!r}")
        raise


class _Socket:
    """A UDP socket that sends nothing. Programs connect one to learn their own address."""

    def __init__(self, family: int = socket.AF_INET, type: int = -1, *args: Any, **more: Any):
        if (family, type) != (socket.AF_INET, socket.SOCK_DGRAM):
            self._escape()

    def _escape(self) -> NoReturn:
        current_kernel().node.escape("a socket")

    def __getattr__(self, name: str) -> NoReturn:
        self._escape()

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        pass

    __exit__ = connect = settimeout = close

    def getsockname(self) -> tuple[str, int]:
        return _LOOPBACK, 49_152
