"""What a simulated program gets in place of the operating system and of grpcio's core."""

import atexit
import builtins
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import ModuleType
from typing import Any

import grpc
import grpc.experimental

from partita.node import ambient
from partita.sim.programs import (
    aio_library,
    executors,
    grpc_client,
    grpc_futures,
    grpc_server,
    threads,
)
from partita.sim.programs.kernel import current_kernel
from partita.sim.programs.stand_ins import overlay, private_copy


def install() -> None:
    """Changes libraries for the whole process, so only a program's worker calls it."""
    aio_library.install()
    ambient.replace(grpc, "server", grpc_server.Server)
    ambient.replace(grpc, "insecure_channel", grpc_client.Channel)
    ambient.replace(grpc, "channel_ready_future", grpc_client.ChannelReadyFuture)
    ambient.replace(grpc, "secure_channel", lambda process, *args, **options: process.escape("TLS"))
    for name in ("unary_unary", "unary_stream", "stream_unary", "stream_stream"):
        ambient.replace(grpc.experimental, name, partial(_escape, f"grpc.experimental.{name}"))
    for name in ("protos", "services", "protos_and_services"):
        ambient.replace(grpc, name, partial(_escape, f"grpc.{name}"))
    vars(builtins.__import__("grpc._channel")._channel).update(grpc_futures.PRIVATE_CLASSES)
    ambient.replace(os, "getpid", lambda process: 1_000 + process.view.id % 30_000)
    ambient.replace(os, "cpu_count", lambda process: 2)
    ambient.replace(os, "kill", lambda process, *args: process.escape("a signal"))
    ambient.replace(socket, "gethostbyname", lambda process, name: "127.0.0.1")
    for name in ("getaddrinfo", "gethostbyname_ex", "gethostbyaddr"):
        ambient.replace(socket, name, lambda process, *args, **options: process.escape("a socket"))
    ambient.replace(signal, "signal", lambda process, number, handler: signal.SIG_DFL)
    for name in {"alarm", "setitimer", "raise_signal", "sigwait"}.intersection(dir(signal)):
        ambient.replace(signal, name, lambda process, *args: process.escape("a signal"))


def _escape(what: str, process: ambient.RunningNode, *args: Any, **options: Any) -> None:
    process.escape(what)


@contextmanager
def outside_any_node() -> Iterator[None]:
    """For what happens once in a worker, and so must not count as any node's doing."""
    node, ambient.current = ambient.current, None
    try:
        yield
    finally:
        ambient.current = node


@cache
def stand_ins() -> dict[str, ModuleType]:
    """The modules that a program imports in place of the standard ones."""
    modules = {"threading": threads.module(), **executors.modules()}

    def importer(name: str, *args: Any) -> ModuleType:
        if name == "_queue":  # Its queue waits in C.
            raise ImportError(name)
        return modules.get(name) or builtins.__import__(name, *args)

    return modules | {
        "queue": private_copy("queue", importer),
        "sched": private_copy("sched", importer),
        "signal": overlay(signal, pause=lambda: current_kernel().wait("a signal")),
        "atexit": overlay(atexit, register=_at_exit, unregister=_not_at_exit),
    }


def _at_exit(function: Any, *args: Any, **keywords: Any) -> Any:
    process: Any = ambient.current
    process.at_exit.append((function, args, keywords))
    return function


def _not_at_exit(function: Any) -> None:
    process: Any = ambient.current
    process.at_exit[:] = [each for each in process.at_exit if each[0] != function]
