"""Writes what `partita new` gives a student: a starter in some language, and its handout."""
