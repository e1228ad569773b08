"""Runs real clusters, whose nodes are processes or containers around a hub."""
