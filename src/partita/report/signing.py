"""Signs the code in a user's own counterexamples, with a key that stays in their state folder."""

import hmac
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from partita.model.codec import encode
from partita.model.setup import Solution

_KEY_BYTES = 32


def sign(solution: Solution) -> str | None:
    """Returns None if no key can be stored, as in a read-only home folder."""
    try:
        return _signature(_read_key() or _create_key(), solution)
    except OSError:
        return None


def verify(solution: Solution, signature: str) -> bool:
    """Says whether this user signed exactly this solution."""
    key = _read_key()
    if key is None or not signature.isascii():
        return False
    return hmac.compare_digest(_signature(key, solution), signature)


def _signature(key: bytes, solution: Solution) -> str:
    """Signs all of a solution, with its folder, since code can find files by `__file__`."""
    content = json.dumps(encode(solution), sort_keys=True)
    return hmac.new(key, content.encode(), "sha256").hexdigest()


def _key_path() -> Path:
    return user_state_path("partita") / "signing.key"


def _read_key() -> bytes | None:
    """Returns the key, or None if it is missing or was cut short and so could be guessed."""
    with suppress(OSError):
        if len(key := _key_path().read_bytes()) == _KEY_BYTES:
            return key
    return None


def _create_key() -> bytes:
    from filelock import FileLock

    path = _key_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if key := _read_key():  # Another command was first.
            return key
        key = secrets.token_bytes(_KEY_BYTES)
        path.unlink(missing_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(key)
        return key
