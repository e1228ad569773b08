"""Takes a program out of the simulator before it reaches anything real.

Python's audit events tell of most such calls, however the program has got at them.
"""

import os
import signal
import socket
import sys
import threading
from traceback import walk_stack
from typing import Any

from partita.node import ambient, files
from partita.node.isolation import PACKAGE
from partita.sim.programs import disk

_PROCESS, _SIGNAL, _SOCKET = "another process", "a signal", "a socket"
_EVENTS = {
    **dict.fromkeys(("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"), _PROCESS),
    **dict.fromkeys(("os.startfile", "os.system", "subprocess.Popen", "webbrowser.open"), _PROCESS),
    **dict.fromkeys(("os.kill", "os.killpg", "signal.pthread_kill"), _SIGNAL),
    **dict.fromkeys(("socket.__new__", "socket.getaddrinfo", "socket.gethostbyaddr"), _SOCKET),
    **dict.fromkeys(("socket.gethostbyname", "socket.getnameinfo", "syslog.syslog"), _SOCKET),
    **dict.fromkeys(("fcntl.flock", "fcntl.lockf", "os.lockf"), "a lock on a file"),
    **dict.fromkeys(("fcntl.fcntl", "fcntl.ioctl"), "fcntl"),
    **dict.fromkeys(("resource.prlimit", "resource.setrlimit"), "a resource limit"),
    **dict.fromkeys(("_thread.start_new_thread", "_thread.start_joinable_thread"), "a thread"),
    "ctypes.dlopen": "a C library",
    "mmap.__new__": "mmap",
    "sqlite3.connect": "sqlite3",
}
_WATCHED = frozenset((*_EVENTS, *disk.AUDIT_EVENTS))
_UNAUDITED: dict[Any, tuple[str, ...]] = {
    os: (
        *("abort", "closerange", "dup", "dup2", "fchdir", "mkfifo", "mknod", "nice", "openpty"),
        *("pipe", "pipe2", "sendfile", "setsid", "wait", "waitpid"),
    ),
    signal: ("alarm", "raise_signal", "setitimer", "sigtimedwait", "sigwait", "sigwaitinfo"),
    socket: ("socketpair",),
    sys: ("addaudithook", "setprofile"),
}
_MAIN_THREAD = threading.main_thread().ident


def install() -> None:
    sys.dont_write_bytecode = True  # A library may import another while a node runs.
    sys.addaudithook(_hear)
    for module, names in _UNAUDITED.items():
        for name in names:
            if hasattr(module, name):
                ambient.replace(module, name, ambient.escaping(f"{module.__name__}.{name}"))


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _WATCHED or threading.get_ident() != _MAIN_THREAD:
        return
    if event == "open" and not disk.changes_a_file(arguments[2]):
        return
    process: Any = ambient.current
    if process is None or process.kernel.current is None:
        _refuse_finalizer()
    elif (own := files.of_current_node()) is None:
        return  # The simulator itself is at work.
    elif event in _EVENTS:
        process.escape(_EVENTS[event])
    elif isinstance(own, disk.ProgramFiles):
        own.before_change(event, arguments)


def _refuse_finalizer() -> None:
    """Stops a `__del__` that runs after its process, when paths are the machine's again."""
    for frame, _ in walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__", "")
        if module.startswith(PACKAGE) or module in ("tempfile", "weakref"):
            raise OSError("the node's process has ended")
