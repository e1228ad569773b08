"""Implements the hub, which carries a real cluster's messages and records its events.

It knows no algorithm.
"""
