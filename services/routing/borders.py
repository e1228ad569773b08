"""Where a scope ends."""

from partita import Link


def threshold(link: Link) -> int:
    """Returns the TTL or scope to exceed on a link. One that weighs more than 1 is a border."""
    return link.weight if link.weight > 1 else 0
