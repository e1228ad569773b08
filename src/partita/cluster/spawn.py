"""Starts one node of a program. It needs only the standard library."""

import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_MAX_COPIED_ENTRIES = 400
_MAX_COPIED_BYTES = 1 << 20


def make_folders(program: Path, homes: Sequence[Path]) -> None:
    """Fills each node's empty folder."""
    for home in homes:
        copy_folder(program, home / "work")
        (home / "data").mkdir()
        (home / "tmp").mkdir()


def copy_folder(source: Path, target: Path) -> None:
    """Gives a node a working folder of its own, so that no two nodes or runs share a file.

    Large files, and folders that do not fit what is left of a budget, are links. So is a link that
    leaves the folder.
    """
    target.mkdir(parents=True)
    left = _MAX_COPIED_ENTRIES
    sizes = {entry: _count_entries(entry) for entry in source.iterdir()}
    # The smallest first: a program may write into `data` or `logs`, but hardly into a library.
    for entry in sorted(sizes, key=lambda entry: (sizes[entry], entry)):
        if sizes[entry] <= left:
            left -= sizes[entry]
            shutil.copytree(entry, target / entry.name, symlinks=True, copy_function=_copy_or_link)
        elif entry.is_file() and entry.resolve().is_relative_to(source.resolve()):
            _copy_or_link(str(entry), str(target / entry.name))
        else:
            (target / entry.name).symlink_to(entry)


def _count_entries(folder: Path) -> int:
    """Returns more than the budget unless it is a real folder that fits, and can be read."""
    too_many = _MAX_COPIED_ENTRIES + 1
    if folder.is_symlink() or not folder.is_dir():
        return too_many
    count = 0
    errors: list[OSError] = []
    for _, folders, files in os.walk(folder, onerror=errors.append):
        if (count := count + len(folders) + len(files)) >= too_many:
            return too_many
    return too_many if errors else count


def _copy_or_link(source: str, target: str) -> None:
    if Path(source).stat().st_size <= _MAX_COPIED_BYTES and os.access(source, os.R_OK):
        shutil.copy2(source, target)
    else:
        Path(target).symlink_to(source)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Writes a node's own files, and never through a link to what all nodes share."""
    for name, text in files.items():
        for parent in reversed(Path(name).parents[:-1]):
            _make_own(folder / parent)
        (folder / name).unlink(missing_ok=True)
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)


def _make_own(folder: Path) -> None:
    """Makes a folder. One that is a link becomes a real one, with a link for each entry."""
    entries: list[Path] = []
    if folder.is_symlink():
        entries = list(folder.resolve().iterdir())
        folder.unlink()
    folder.mkdir(exist_ok=True)
    for entry in entries:
        (folder / entry.name).symlink_to(entry)


def call_as(user: int | None, function: Callable[..., None], *arguments: object) -> None:
    """Calls a function of this module with no more rights than that user has. Raises OSError.

    A program can put a link into any folder of its user's, at any moment. So root touches none.
    """
    if user is None:
        function(*arguments)
        return
    call = pickle.dumps((user, function.__name__, arguments))
    done = subprocess.run([sys.executable, "-I", "-S", __file__], input=call, capture_output=True)
    if done.returncode:
        raise OSError(None, done.stderr.decode(errors="replace").strip().rpartition("\n")[2])


def _serve_call() -> None:
    """Carries out a call from `call_as`.

    It starts as root, since the user may not be able to read this Python.
    """
    user, name, arguments = pickle.load(sys.stdin.buffer)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    globals()[name](*arguments)


def start(
    command: Sequence[str], env: Mapping[str, str], folder: Path, user: int | None = None
) -> tuple["subprocess.Popen[bytes]", int, int]:
    """Starts a process in a session of its own. Returns it, and the pipes of its two outputs.

    Raises OSError if the command cannot be run.
    """
    (out, out_end), (errors, errors_end) = os.pipe(), os.pipe()
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**env, "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=out_end,
            stderr=errors_end,
            start_new_session=True,
            user=user,
            group=user,
            extra_groups=None if user is None else [],
        )
    except BaseException:
        os.close(out)
        os.close(errors)
        raise
    finally:
        os.close(out_end)
        os.close(errors_end)
    return process, out, errors


def signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def why_not_started(command: Sequence[str], error: OSError) -> str:
    name = command[0] if command else ""
    if isinstance(error, FileNotFoundError):
        return f"its command cannot be run: there is no `{name}`, or no interpreter for it"
    return f"its command cannot be run: `{name}`: {error.strerror}"


if __name__ == "__main__":
    _serve_call()
