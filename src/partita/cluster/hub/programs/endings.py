"""Says why a node of a program did not start, or ended, in its own words where it left some."""

from __future__ import annotations

import re
import signal
from typing import TYPE_CHECKING

from partita.cluster.last_words import cause_in, own_line
from partita.engine.launch import Launch
from partita.model.setup import Setup
from partita.model.trace import Blame

if TYPE_CHECKING:
    from partita.cluster.hub.programs.node import Node

_FROM_OUTSIDE = (-signal.SIGTERM, -9)
_MISSING_VARIABLE = re.compile(r"^KeyError: '(\w+)'$")
_NO_BINDING = re.compile(r"failed to bind|address already in use|assign requested address", re.I)


def blame_exit(
    setup: Setup, node: Node, launch: Launch, status: int, words: str, started: bool
) -> Blame | None:
    """Returns None if the program is not known to be at fault."""
    if status in _FROM_OUTSIDE:
        return None
    ending = f"with status {status}"
    if status < 0:
        ending = f"by the signal {signal.strsignal(-status) or -status}"
    cause, frames = cause_in(words), own_line(setup.solution, words)
    if started:
        return Blame("exit", f"the node's process ended {ending}: {cause}", frames)
    message = f"node {node.life.node} ended {ending} before its port answered: {cause}"
    if (missing := _MISSING_VARIABLE.match(cause)) and "environ" in words:
        given = ", ".join(name for name in launch.env if name != "PYTHONUNBUFFERED")
        message += (
            f". No variable {missing[1]} is set, only {given}. Add it under `env:` in partita.yaml"
        )
    elif _NO_BINDING.search(words):
        message += (
            f". It must listen on PORT, here {node.place.port}. "
            f"ADDRESS, here {node.place.address}, is only for the other nodes to call"
        )
    elif not status:
        message += ". A server has to keep running, as with `server.wait_for_termination()`"
    return Blame("load-error", message, frames)


def blame_silence(node: Node, ports: list[int], waited_s: float, words: str) -> Blame:
    """For a process that runs, but whose port does not answer."""
    name, port = f"node {node.life.node}", node.place.port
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
