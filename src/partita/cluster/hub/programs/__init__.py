"""Runs ordinary gRPC programs: starts their processes, and carries their calls."""
