"""Runs a system that an existing Compose file describes, as a cluster of its own."""
