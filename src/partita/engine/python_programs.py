"""Tells from `partita.yaml` alone whether a program is worth trying in the simulator."""

import re
import shlex
from collections.abc import Mapping

from partita.model.program import Program

_PYTHON = r"(?:\S*/)?python[\d.]*"
_NAMES_PYTHON = re.compile(rf"(?:^|\s)(?:{_PYTHON}|\S+\.py)(?:\s|$)")
_PROTOC = re.compile(rf"(?:protoc|{_PYTHON} -m grpc_tools\.protoc) [^|;<>`$]*")
_PIP = re.compile(rf"(?:pip3?|{_PYTHON} -m pip) install ([^|;`$]*)")
_PIP_FLAG = re.compile(r"-[qU]+|--(?:quiet|upgrade|user|no-cache-dir|break-system-packages)")
_INSTALLED = re.compile(r"(?:grpcio(?:[-_]tools)?|protobuf|pip)\s*(?:[<>=~!].*)?", re.IGNORECASE)


def starts_python(program: Program) -> bool:
    return any(map(_NAMES_PYTHON.search, program.command))


def only_prepares_grpc(build: str, files: Mapping[str, bytes]) -> bool:
    """Whether a build does nothing but run protoc and install gRPC. The simulator has both."""
    commands = _lines(build.replace("\\\n", " ").replace("&&", "\n"))
    return all(_PROTOC.fullmatch(each) or _installs_only_grpc(each, files) for each in commands)


def _installs_only_grpc(command: str, files: Mapping[str, bytes]) -> bool:
    if not (found := _PIP.fullmatch(command)):
        return False
    try:
        words = iter(shlex.split(found[1]))
    except ValueError:
        return False
    packages = []
    for word in words:
        if word == "-r" and (listed := files.get(next(words, "").removeprefix("./"))) is not None:
            packages += _lines(listed.decode(errors="replace"))
        elif not _PIP_FLAG.fullmatch(word):
            packages.append(word)
    return all(map(_INSTALLED.fullmatch, packages))


def _lines(text: str) -> list[str]:
    """Returns the lines without comments, and leaves out the empty ones."""
    lines = (" ".join(line.partition("#")[0].split()) for line in text.splitlines())
    return [line for line in lines if line]
