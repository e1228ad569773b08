"""Loads a solution and runs it: the `Node` class, its disk and its gRPC server."""
