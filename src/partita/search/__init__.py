"""Carrying runs out: one experiment, or a hunt for the run that fails."""
