"""Mutual exclusion: one lock, shared by the cluster."""
