"""Benchmarks and chores."""
