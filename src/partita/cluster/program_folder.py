"""Gets an ordinary program's folder ready to run as processes."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic

from partita.cluster.interpreters import executable
from partita.cluster.local_deployment import search_path, tools_folder
from partita.cluster.machines import BuildFailed, Guard
from partita.engine.generated import with_generated
from partita.model.limits import MAX_BUILD_S
from partita.model.setup import Solution
from partita.model.trace import Blame

_KEPT_BYTES = 1 << 20
_SHOWN_LINES = 12
_NOT_FOUND = 127
_TICK_S = 2
# A link would not do: a virtual environment is found from the path that Python is started by.
_PYTHON = """#!/bin/sh
exec {python} "$@"
"""
# grpcio-tools adds an import path of its own, after which protoc no longer defaults to `.`.
_PROTOC = """#!/bin/sh
case " $*" in *" -I"* | *" --proto_path"*) ;; *) set -- -I. "$@" ;; esac
exec {python} -m grpc_tools.protoc "$@"
"""


def prepare(
    solution: Solution,
    folder: Path,
    guard: Guard,
    say: Callable[[str], None],
    claim: Mapping[str, str] | None = None,
) -> None:
    """Writes the program's files into a new folder, and builds it there. Raises BuildFailed.

    The build inherits the variables of `claim`, so that it is ended with its cluster.
    """
    assert solution.program
    files = with_generated(solution).files
    folder.mkdir()
    try:
        for name, data in files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o755 if name in solution.executables else 0o644)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise BuildFailed(Blame("load-error", f"{name} is both a file and a folder.")) from None
    if guard.user is not None:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, guard.user, guard.user)
    python = executable(solution.python, say)
    _write_tools(tools_folder(folder), python)
    env = {**os.environ, **(claim or {}), **guard.environment, "PATH": search_path(folder, python)}
    if solution.program.build:
        _build(solution, folder, env, guard, say)
    if any(name.endswith(".py") for name in files):
        # Each node runs in a copy, whose files have new times. So the check goes by hash.
        compile_all = [python, "-P", "-m", "compileall", "-qq", "--invalidation-mode=checked-hash"]
        _run([*compile_all, "."], folder, env, guard, lambda seconds: None)


def _write_tools(tools: Path, python: str) -> None:
    """Writes scripts named `python` and `python3`, and `protoc` if the machine has none.

    The interpreter itself may have only a name like `python3.11`, beside another `python3`.
    """
    scripts = {"python": _PYTHON, "python3": _PYTHON}
    if not shutil.which("protoc"):
        scripts["protoc"] = _PROTOC
    tools.mkdir(exist_ok=True)
    tools.chmod(0o755)
    for name, script in scripts.items():
        (tools / name).write_text(script.format(python=shlex.quote(python)), encoding="utf-8")
        (tools / name).chmod(0o755)


def _build(
    solution: Solution, folder: Path, env: dict[str, str], guard: Guard, say: Callable[[str], None]
) -> None:
    assert solution.program
    say("Building the program")
    status, output = _run(
        ["sh", "-ec", solution.program.build],
        folder,
        env,
        guard,
        lambda seconds: say(f"Building the program ({seconds:.0f}s)"),
    )
    if status != 0:
        raise BuildFailed(_blame(solution, status, output.replace(f"{folder}/", "")))


def _run(
    command: list[str],
    folder: Path,
    env: dict[str, str],
    guard: Guard,
    tick: Callable[[float], None],
) -> tuple[int | None, str]:
    """Returns the exit status, or None if it took too long, and the output."""
    begun_s, status = monotonic(), None
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **{**guard.process_options, "cwd": folder},
        )
        try:
            while status is None and monotonic() - begun_s < MAX_BUILD_S:
                try:
                    status = child.wait(_TICK_S)
                except subprocess.TimeoutExpired:
                    tick(monotonic() - begun_s)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        log.seek(0)
        return status, log.read(_KEPT_BYTES).decode(errors="replace")


def _blame(solution: Solution, status: int | None, output: str) -> Blame:
    from partita.cluster.solution_build import first_error, output_lines  # Slow to import.

    lines = output_lines(output)
    if status is None:
        headline = f"the build took over {MAX_BUILD_S}s."
    elif found := first_error(solution, lines):
        return found
    else:
        headline = f"the build ended with status {status}."
        if status == _NOT_FOUND and re.search("not found", output):
            headline += " It needs a tool that this machine lacks: install it, or name an `image`."
    return Blame("load-error", "\n".join([headline, *lines[-_SHOWN_LINES:]]))
