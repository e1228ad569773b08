"""A lab of your own: a problem, and one algorithm that solves it."""
