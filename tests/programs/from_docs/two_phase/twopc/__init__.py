"""Two-phase commit with presumed abort: a package, pickle files and thread pools."""
