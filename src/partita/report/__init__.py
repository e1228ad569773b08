"""Presents runs to people: run folders, summaries, diagrams and the web page."""
