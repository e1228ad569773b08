"""Draws the diagram as an SVG file, with the page's own scripts, so the two cannot differ."""

import json
from collections.abc import Collection

from py_mini_racer import MiniRacer

from partita.report.page.html import DRAWING, heading, sources
from partita.report.page.scene import scene, window
from partita.report.record import Record


def diagram_svg(record: Record, span: range, hidden: Collection[str], width: int | None) -> bytes:
    """Returns the diagram as SVG.

    `hidden` holds the keys of the page's filters: message types, and `:calls` and the like.
    """
    arguments = json.dumps(
        [scene(record, window(record, span)), list(hidden), heading(record), width]
    )
    with MiniRacer() as engine:
        engine.eval(sources(DRAWING))
        return str(engine.eval(f"drawFile(...JSON.parse({json.dumps(arguments)}))")).encode()
