"""Sets up matplotlib for all charts. That takes half a second, so import this module late."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from partita.report.palette import COLOURS, FAINT, INK

_STYLE: Any = {
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.size": 10,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "partita",
    "text.color": INK,
    "text.parse_math": False,  # A `$` in a user's text is no formula.
}


@contextmanager
def figure(width: float, height: float, **options: Any) -> Iterator[Figure]:
    """Gives a figure of that size in inches. Draw and save it within the block, for its style."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # such as a glyph that the font lacks
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield Figure((width, height), **options)


def svg_text(drawn: Figure) -> str:
    """An `<svg>` element, for a page or a file of its own."""
    text = StringIO()
    drawn.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    document = text.getvalue()
    return document[document.index("<svg") :]
