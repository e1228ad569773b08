"""What every backend shares: the fabric between nodes, the shape of a run, the judge."""
