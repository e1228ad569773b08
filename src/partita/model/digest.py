"""Computes content hashes, by which images and cached results are named."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path


def digest(parts: Iterable[str | bytes]) -> str:
    total = sha256()
    for part in parts:
        total.update(sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()


@cache
def package_digest(name: str) -> str:
    """Returns a hash of all the Python source of an installed package or module."""
    module = import_module(name)
    folders = getattr(module, "__path__", ())
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return digest(path.read_bytes() for path in paths or [Path(str(module.__file__))])
