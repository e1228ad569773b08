"""What a lab can draw in a report. `Display.figures` returns these."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from partita.engine.figures import Caption, Cut, Edge, Figure, Phase, Reading, Wait

__all__ = ["Caption", "Cut", "Edge", "Figure", "Phase", "Reading", "Wait", "means"]


def means(samples: Mapping[str, Iterable[float]]) -> dict[str, float]:
    """Returns the mean of each sample that is not empty, by its name, for `Display.measures`."""
    listed = {name: list(values) for name, values in samples.items()}
    return {name: fmean(values) for name, values in listed.items() if values}
