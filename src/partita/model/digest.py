"""One hash of several pieces, for whatever is named after its content."""

from collections.abc import Iterable
from hashlib import sha256


def digest(parts: Iterable[str | bytes]) -> str:
    total = sha256()
    for part in parts:
        total.update(sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()
