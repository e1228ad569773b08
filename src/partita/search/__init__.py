"""Finds a run that fails, shrinks it and replays it."""
