"""Defines the plain data that describes what a run is asked to do, and what it did."""
