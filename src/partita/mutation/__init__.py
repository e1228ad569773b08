"""Mutation testing: it makes small changes to a right solution, and sees which a check misses."""
