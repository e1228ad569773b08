"""The scenario keys of the clients that share files."""

from typing import Annotated, ClassVar

from partita.kit import (
    Counts,
    Duration,
    DurationSpan,
    Field,
    Model,
    NodeIds,
    Rate,
    Scenario,
    Settings,
)

_MOST = 100_000
_Count = Annotated[int, Field(ge=0, le=_MOST)]


class FileSharingSettings(Settings):
    model: ClassVar[Model]
    """The algorithm's model, from which clients and checkers learn the roles and latecomers."""

    items: Annotated[int, Field(ge=1, le=_MOST)] = 3
    """How many different files are published, before the first search."""
    copies: Counts = (1, 2)
    """How many peers publish each file."""
    size: Counts = (1, 200)
    """Of each file, in bytes."""
    searches: _Count | None = None
    """In all, each by a live peer, and followed by a download if it finds a holder. They are spread
    among and after the timed faults. By default six, and more while the scenario has more to
    come."""
    searchers: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The peers whose clients search. All, if not given."""
    think: DurationSpan = (0.0, 0.1)
    """From the start of one search to that of the next, at least."""
    misses: Rate = 0.0
    """The share of searches for a name that nobody has published."""
    joins: DurationSpan | None = None
    """How long after the searches begin each latecomer joins and publishes. By default, they do so
    before the searches."""
    leavers: _Count = 0
    """How many peers call `Leave` among the searches. One more search then asks for a file that
    the leaver had."""
    stop_leavers: bool = True
    """Whether a leaver's node is stopped after that search."""
    republish: bool = False
    """Whether peers publish their files again: all of them when a node crashes, and a leaver both
    before it leaves and, unless it is stopped, after that search."""
    late_searches: _Count = 0
    """So many more, once no node has joined or crashed for `late_after`."""
    late_after: Duration = 3.5
    """The time that the overlay gets to mend before `late_searches`."""


def settings_of(scenario: Scenario) -> FileSharingSettings:
    settings = scenario.workload
    assert isinstance(settings, FileSharingSettings)
    return settings
