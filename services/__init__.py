"""One reference node per algorithm, written as a student would write it."""
