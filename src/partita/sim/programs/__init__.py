"""Runs unchanged grpcio programs in the simulator, with a greenlet for each of their threads."""
