"""Handles an ordinary program's calls and output, for both the hub and the simulator."""
