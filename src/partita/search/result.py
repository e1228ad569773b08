"""What a search hands back: its totals, and the failure that it shows."""

from dataclasses import dataclass, field

from partita.model.verdict import Violation
from partita.runner.trial import Outcome
from partita.search.tally import Tally


@dataclass(frozen=True, slots=True)
class Explanation:
    """A failing run as it was found, and the smallest one that breaks the same property."""

    found: Outcome
    smallest: Outcome
    elsewhere: tuple[Violation, ...] = ()
    """Other properties that other runs broke."""
    repeats: bool = True
    """A new process made the same failure from the same choices."""


@dataclass(slots=True)
class SearchResult:
    stages: dict[str, Tally] = field(default_factory=dict)
    """The stages that were reached."""
    planned: dict[str, int] = field(default_factory=dict)
    """How many runs each stage was to make."""
    total: Tally = field(default_factory=Tally)
    meanings: dict[str, str] = field(default_factory=dict)
    """What each stage does."""
    shown: Explanation | None = None
    """For a program: the run that stopped the search, shrunk while its hub was still warm."""
