"""Reads a part's adapter and provided files, from beside the assignment or from within it.

The students' copy and the autograder hold them in the assignment itself, so that it stays one file.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from partita.engine.program_schema import path_below, plain_text
from partita.engine.program_source import read_adapter
from partita.engine.settings import KeyProblem, Settings, validated
from partita.grading.archives import folder_entries, without_junk
from partita.model.errors import InputError
from partita.model.limits import MAX_PROVIDED_BYTES
from partita.model.program import Adapter


class _AdapterInPlace(Settings):
    main: str
    files: dict[str, str]
    protos: str = ""


def parse_adapter(value: object, folder: Path) -> Adapter:
    """Reads the adapter that a part names, and does not run it."""
    if isinstance(value, Mapping):
        given = validated(_AdapterInPlace, value)
        if given.main not in given.files:
            raise KeyProblem("this must be one of the files.", "main")
        try:
            protos = b64decode(given.protos)
        except ValueError:
            raise KeyProblem("this is damaged. Get the assignment again.", "protos") from None
        return Adapter(given.main, {n: text.encode() for n, text in given.files.items()}, protos)
    if not (isinstance(value, str) and value.lower().endswith(".py")):
        raise InputError("an adapter is a Python file, like adapter.py.")
    adapter = read_adapter(folder / value.replace("\\", "/"))
    return Adapter(adapter.main, _as_text(adapter.files), adapter.protos)


def adapter_data(adapter: Adapter) -> dict[str, Any]:
    """Returns what `parse_adapter` reads back as the same adapter."""
    files = {name: data.decode() for name, data in adapter.files.items()}
    return {"main": adapter.main, "files": files, "protos": b64encode(adapter.protos).decode()}


def parse_provided(value: object, folder: Path) -> dict[str, bytes]:
    """Reads files and folders beside the assignment, or a mapping of paths to their texts."""
    if isinstance(value, Mapping):
        if not all(isinstance(text, str) for text in value.values()):
            raise InputError("list the files, as in [kv.proto], or give each path its text.")
        return _as_text({path_below(name): text.encode() for name, text in value.items()})
    names = value if isinstance(value, list) else [value]
    files, size = {}, 0
    for name in (path_below(str(each)) for each in names):
        for inner, path in _files_at(name, folder / name):
            if (size := size + path.stat().st_size) > MAX_PROVIDED_BYTES:
                raise InputError(
                    f"these have more than {MAX_PROVIDED_BYTES >> 10} KiB. "
                    "Put what is large into an image."
                )
            files[inner] = path.read_bytes()
    return _as_text(files)


def _files_at(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    if path.is_dir():
        for entry in without_junk(folder_entries(path)):
            if entry.kind == "file":
                yield "/".join((name, *entry.name)), path.joinpath(*entry.name)
    elif path.is_file():
        yield name, path
    else:
        raise InputError(f"there is no file {path}.")


def _as_text(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns the files as UTF-8 with plain line ends, as they come back from a YAML file."""
    return {
        name: plain_text(name, data).replace("\N{NO-BREAK SPACE}", " ").encode()
        for name, data in files.items()
    }
