"""Reads the output of a system's containers as one stream, across their restarts."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from time import sleep

from partita.cluster.docker_engine import logs_of, trying_to
from partita.cluster.systems.containers import MAX_LOG_LINES

_POLL_S = 0.5


def lines_of(containers: Mapping[str, str], *, follow: bool) -> Iterator[tuple[str, str]]:
    """Yields a service and a line, oldest first. It polls, as Docker's stream ends at a crash."""
    latest = dict.fromkeys(containers, "")
    while True:
        new = []
        for service, container in containers.items():
            if lines := _lines_after(container, latest[service]):
                latest[service] = max(stamp for stamp, _ in lines)
                new += [(stamp, service, text) for stamp, text in lines]
        yield from ((service, text) for _, service, text in sorted(new, key=lambda row: row[0]))
        if not follow:
            return
        sleep(_POLL_S)


def _lines_after(container: str, stamp: str) -> list[tuple[str, str]]:
    """Docker's time stamps have a fixed width, so they sort as text."""
    since = datetime.fromisoformat(stamp[:19]).replace(tzinfo=UTC) if stamp else None
    with trying_to("read a container's output"):
        output = logs_of(container, MAX_LOG_LINES, timestamps=True, since=since)
    rows = (line.partition(" ") for line in output.split("\n") if line)
    return [(time, text.rstrip("\r")) for time, _, text in rows if time > stamp]
