"""What a lab can draw in a report. `Display.figures` returns these."""

from partita.engine.figures import Caption, Cut, Edge, Figure, Phase, Reading, Wait

__all__ = ["Caption", "Cut", "Edge", "Figure", "Phase", "Reading", "Wait"]
