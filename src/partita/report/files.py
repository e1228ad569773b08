"""Turns the errors of reading and writing files into messages for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from partita.model.errors import InputError

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@contextmanager
def os_errors_as(message: str) -> Iterator[None]:
    """Turns an OSError into an InputError with this message, followed by the system's reason."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{message}: {error.strerror}.") from None


@contextmanager
def reading(path: Path, if_malformed: str, *other_errors: type[Exception]) -> Iterator[None]:
    """Raises InputError if a stored file cannot be read, or its JSON has not the expected form."""
    malformed: tuple[type[Exception], ...] = (*_MALFORMED, *other_errors)
    with os_errors_as(f"cannot read {path}"):
        try:
            yield
        except malformed:
            raise InputError(f"{path} {if_malformed}") from None


def write_file(path: Path, data: bytes) -> None:
    with os_errors_as(f"cannot write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def require_format(path: Path, data: dict[str, Any], newest: int) -> None:
    if int(data["format"]) > newest:
        raise InputError(f"{path} has format {data['format']}: upgrade Partita to open it.")
