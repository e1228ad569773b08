"""Says why a node of a program did not start, or ended, in its own words where it left some."""

import re
import signal

from partita.cluster.exit_cause import cause_in, own_line
from partita.engine.launch import Launch, Place
from partita.model.setup import Solution
from partita.model.trace import Blame

_MISSING_VARIABLE = re.compile(r"^KeyError: '(\w+)'$")
_NO_BINDING = re.compile(r"failed to bind|address already in use|assign requested address", re.I)


def blame_exit(solution: Solution, status: int, words: str) -> Blame:
    """Explains the end of a process that had been serving."""
    message = f"the node's process ended {_ending(status)}: {cause_in(words)}"
    return Blame("exit", message, own_line(solution, words))


def _ending(status: int) -> str:
    if status < 0:
        return f"by a signal ({signal.strsignal(-status) or -status})"
    return f"with status {status}"


def blame_early_exit(
    solution: Solution, node: int, place: Place, launch: Launch, status: int, words: str
) -> Blame:
    """Explains the end of a process whose port had not yet answered."""
    cause = cause_in(words)
    message = f"node {node} ended {_ending(status)} before its port answered: {cause}"
    if (missing := _MISSING_VARIABLE.match(cause)) and "environ" in words:
        given = ", ".join(name for name in launch.env if name != "PYTHONUNBUFFERED")
        message += (
            f". No variable {missing[1]} is set, only {given}. Add it under `env:` in partita.yaml"
        )
    elif _NO_BINDING.search(words):
        message += (
            f". It must listen on PORT, here {place.port}. "
            f"ADDRESS, here {place.address}, is only for the other nodes to call"
        )
    elif not status:
        message += ". A server has to keep running, as with `server.wait_for_termination()`"
    return Blame("load-error", message, own_line(solution, words))


def blame_silence(node: int, port: int, ports: list[int], waited_s: float, words: str) -> Blame:
    """Explains why the port of a running process does not answer."""
    name = f"node {node}"
    if port in ports:
        message = f"{name} has port {port} open, but no gRPC server without TLS answers there"
    elif ports:
        message = (
            f"{name} listens on port {', '.join(map(str, sorted(ports)[:5]))}, but must listen on "
            f"{port}, which it gets as the variable PORT, or as {{port}} in its command"
        )
    else:
        message = f"{name} still does not listen on its PORT, {port}, after {waited_s:.0f}s"
    if words:
        message += f". Its last line was: {words.splitlines()[-1][:300]}"
    return Blame("load-error", message)
