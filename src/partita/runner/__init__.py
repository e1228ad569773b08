"""Carries runs out: in simulator workers, on real clusters, and on pools of either."""
