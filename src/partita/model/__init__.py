"""Plain data: what a run is asked to do, and what it did."""
