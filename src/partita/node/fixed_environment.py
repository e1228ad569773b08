"""Fixes what a node can learn of its machine: user, host, variables, locale and time zone.

The answers are fixed, so that a solution behaves alike on its author's machine and in grading.
"""

import gc
import locale
import logging
import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any
from weakref import WeakValueDictionary

from partita.node import ambient, file_calls, files, isolation, streams
from partita.node.base import Node
from partita.node.program import FOLDER

_USER, _HOST, _LOCALE = "partita", "localhost", "C.UTF-8"
_VARIABLES = {
    **dict.fromkeys(("USER", "LOGNAME", "USERNAME"), _USER),
    **dict.fromkeys(("HOME", "USERPROFILE"), files.HOME),
    **dict.fromkeys(("HOSTNAME", "COMPUTERNAME"), _HOST),
    **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), "/tmp"),
    "PWD": FOLDER,
    "LANG": _LOCALE,
    "TZ": "UTC",
    "SHELL": "/bin/sh",
    "TERM": "dumb",
    "PATH": os.environ.get("PATH", os.defpath),
}

_LEVELS, _LEVEL_NAMES = logging.getLevelNamesMapping(), dict(vars(logging)["_levelToName"])

_RandomNames = vars(tempfile)["_RandomNameSequence"]
"""A new one is seeded from the running node's own randomness."""

_environments: dict[ambient.RunningNode, dict[Any, Any]] = {}


def install() -> None:
    """Changes the standard library for the whole process."""
    ambient.install()
    streams.install()
    file_calls.install()
    sys.argv[:] = ["solution.py"]
    os.environ["TZ"] = "UTC"
    if sys.platform != "win32":
        time.tzset()
    _install_environment()
    ambient.replace(tempfile, "_get_candidate_names", lambda runtime: _RandomNames())
    for owner, name, answer in (
        (os, "getlogin", _USER),
        (socket, "gethostname", _HOST),
        (socket, "getfqdn", _HOST),
        (locale, "setlocale", _LOCALE),
        (locale, "getlocale", ("C", "UTF-8")),
        (locale, "getencoding", "utf-8"),
        (locale, "getpreferredencoding", "utf-8"),
    ):
        _fix_answer(owner, name, answer)
    for name in ("get_objects", "get_referrers"):
        ambient.replace(gc, name, _refuse_other_nodes)
    type.__setattr__(Node, "__subclasses__", classmethod(_own_subclasses))


def reset() -> None:
    """Undoes all that nodes have done to the process, between two runs or boots."""
    files.reset()
    isolation.reset()
    streams.reset()
    _environments.clear()


def prepare(library: str) -> None:
    """Patches a library as needed, when a boot first imports it."""
    if library == "logging":
        _isolate_logging()
    elif library in _ADAPTERS:
        _adapt(_ADAPTERS[library])


@cache
def _adapt(adapter: Callable[[], None]) -> None:
    """Runs a library's patch once, outside any node.

    Only the first run imports the library, so that must not count as any node's doing.
    """
    with ambient.outside_any_node():
        adapter()


def _adapt_metrics() -> None:
    from partita.node import default_registry

    default_registry.install()


def _adapt_platform() -> None:
    """Fixes the answers for which `platform` would start other programs.

    The simulator does not allow that.
    """
    import platform

    _fix_answer(platform, "node", _HOST)
    _fix_answer(platform, "_syscmd_file", "")
    _fix_answer(vars(platform)["_Processor"], "get", "")


def _adapt_pwd() -> None:
    if sys.platform != "win32":
        import pwd

        entry = pwd.struct_passwd((_USER, "x", os.getuid(), os.getgid(), "", files.HOME, "/bin/sh"))
        for name in ("getpwuid", "getpwnam"):
            _fix_answer(pwd, name, entry)


def _adapt_uuid() -> None:
    """Gives each node a fixed hardware address. Finding the real one may start a program."""
    import uuid

    ambient.replace(uuid, "getnode", lambda runtime: 1 << 40 | runtime.view.id)
    vars(uuid)["_generate_time_safe"] = None


_ADAPTERS = {
    "prometheus_client": _adapt_metrics,
    "platform": _adapt_platform,
    "pwd": _adapt_pwd,
    "uuid": _adapt_uuid,
    "sqlite3": file_calls.redirect_sqlite,
    "dbm": file_calls.redirect_dbm,
    "shelve": file_calls.redirect_dbm,
}


def _isolate_logging() -> None:
    root = logging.root
    for target, name, value in (
        (root, "handlers", []),
        (root, "filters", []),
        (root, "level", logging.WARNING),
        (root, "_cache", {}),
        (root.manager, "loggerDict", {}),
        (root.manager, "_disable", logging.NOTSET),
        (logging, "_loggerClass", logging.Logger),
        (logging, "_logRecordFactory", logging.LogRecord),
        (logging, "_handlers", WeakValueDictionary()),
        (logging, "_handlerList", []),
        (logging, "_levelToName", dict(_LEVEL_NAMES)),
        (logging, "_nameToLevel", dict(_LEVELS)),
        (logging, "_startTime", time.time_ns() if sys.version_info >= (3, 13) else time.time()),
    ):
        isolation.assign(target, name, value)


def _fix_answer(owner: Any, name: str, answer: object) -> None:
    ambient.replace(owner, name, lambda runtime, *args, **keywords: answer)


def _install_environment() -> None:
    """Partita's own variables stay, since they mark a node's child processes for removal."""
    environ: Any = os.environ
    own = {name: value for name, value in environ.items() if name.startswith("PARTITA_")}

    @lru_cache(maxsize=256)
    def encoded(*pairs: tuple[str, str]) -> dict[Any, Any]:
        return {environ.encodekey(name): environ.encodevalue(value) for name, value in pairs}

    start = encoded(*(own | _VARIABLES).items())

    def variables(mapping: object) -> Any:
        if (runtime := ambient.current) is None:
            return vars(mapping)["_data"]
        if runtime not in _environments:
            _environments[runtime] = start | encoded(*runtime.variables.items())
        return _environments[runtime]

    per_node = type("_Environ", (type(environ),), {"_data": property(variables)})
    for name in ("environ", "environb"):
        if hasattr(os, name):
            getattr(os, name).__class__ = per_node


def _refuse_other_nodes(runtime: ambient.RunningNode, *args: Any, **keywords: Any) -> None:
    raise RuntimeError("this would find the objects of other nodes. Send them a message instead")


def _own_subclasses(kind: type) -> list[type]:
    """Returns a class's subclasses, without those of other nodes and boots."""
    found: list[type] = type.__subclasses__(kind)
    if ambient.current is None or kind is not Node:
        return found
    modules = list(ambient.current.loader.modules.values())
    return [each for each in found if any(getattr(m, each.__name__, None) is each for m in modules)]
