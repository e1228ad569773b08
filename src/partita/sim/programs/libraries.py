"""Decides what a simulated program gets when it imports a module that is not its own."""

import builtins
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pool

from partita.node import ambient, files
from partita.sim.programs import system, threads
from partita.sim.programs.script import Script
from partita.sim.programs.stand_ins import overlay, private_copy, stand_in, with_placeholders

PACKAGES = {
    *sys.stdlib_module_names,
    *("cryptography", "google", "grpc", "grpc_health", "grpc_reflection", "partita"),
    *("prometheus_client", "typing_extensions", "yaml"),
}
_BEYOND_THE_SIMULATOR = {
    *("_queue", "_thread", "multiprocessing", "select", "selectors"),  # They wait in C.
    *("dbm", "shelve"),  # Their files are written in C, or stay locked.
    *("antigravity", "ctypes", "curses", "readline", "tkinter", "turtle"),
}
_USE_THREADING = ("logging", "logging.config", "logging.handlers", "grpc_health.v1.health")
"""They hold a lock while they write a file or call the program, or they start a thread."""


@cache
def library(script: Script, name: str, fromlist: tuple[str, ...]) -> ModuleType:
    """Returns what an import statement gives.

    A library that the simulator cannot hold may be imported, and the program escapes when it first
    uses it.
    """
    top = name.partition(".")[0]
    with files.real_paths(), ambient.outside_any_node():
        stand_ins = system.stand_ins()
        if name == "multiprocessing":
            return with_placeholders(stand_ins[name], fromlist)
        if name in stand_ins:
            return stand_ins[name if fromlist else top]
        if top in _BEYOND_THE_SIMULATOR or top not in PACKAGES:
            if not script.may_have_more_libraries and find_spec(top) is None:
                raise ModuleNotFoundError(f"No module named {top!r}", name=top)
            return with_placeholders(stand_in(name), fromlist) if fromlist else stand_in(top)
        if top in ("google", "partita"):
            module = _with_own_pool(script, name)
            for item in fromlist:
                if hasattr(module, "__path__") and find_spec(f"{name}.{item}"):
                    _with_own_pool(script, f"{name}.{item}")
            return module if fromlist else _with_own_pool(script, top)
        module = builtins.__import__(name, None, None, fromlist)
        for user in _USE_THREADING:
            if user in sys.modules:
                vars(sys.modules[user])["threading"] = _EitherThreading()
        if top in _ADAPTERS:
            _ADAPTERS[top]()
        return module if fromlist else stand_ins.get(top, module)


class _EitherThreading:
    """The simulated module in a program's threads, and the real one elsewhere."""

    def __getattr__(self, name: str) -> Any:
        process: Any = ambient.current
        simulated = process is not None and process.kernel.current
        return getattr(threads.module() if simulated else threading, name)


def _adapt_argparse() -> None:
    """Turns argparse's translations off, since their look-up takes longer than a run."""
    vars(sys.modules["argparse"]).update(
        _=lambda text: text, ngettext=lambda one, several, count: one if count == 1 else several
    )


def _adapt_metrics() -> None:
    """Turns the metrics server off, since nobody reads a simulated node's metrics."""
    nothing: Callable[..., None] = lambda *args, **keywords: None  # noqa: E731
    server = SimpleNamespace(shutdown=nothing, server_close=nothing, join=nothing)
    for module in ("prometheus_client", "prometheus_client.exposition"):
        for name in ("start_http_server", "start_wsgi_server"):
            vars(sys.modules[module])[name] = lambda *args, **keywords: (server, server)


_ADAPTERS = {"argparse": _adapt_argparse, "prometheus_client": _adapt_metrics}


def _with_own_pool(script: Script, name: str) -> ModuleType:
    """Imports a library's module. A generated one is copied into the program's pool."""
    key = f"<library>/{name}"
    if key in script.generated:
        return script.generated[key]
    parent, _, last = name.rpartition(".")
    if last.endswith(("_pb2", "_pb2_grpc")) and last != "descriptor_pb2":
        module = private_copy(name, partial(_import_for_generated, script))
    elif name == "google.protobuf.descriptor_pool":
        module = overlay(descriptor_pool, Default=lambda: script.pool)
    else:
        real = builtins.__import__(name, None, None, ("__name__",))
        module = overlay(real) if hasattr(real, "__path__") else real
        if last == "descriptor_pb2":  # Files with options of their own import it.
            script.pool.AddSerializedFile(real.DESCRIPTOR.serialized_pb)
    script.generated[key] = module
    if parent:
        setattr(_with_own_pool(script, parent), last, module)
    if name == "google.protobuf":
        _with_own_pool(script, "google.protobuf.descriptor_pool")
    return module


def _import_for_generated(
    script: Script,
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Any = (),
    level: int = 0,
) -> ModuleType:
    return library(script, name, tuple(fromlist or ()))
