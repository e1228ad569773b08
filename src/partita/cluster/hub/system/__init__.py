"""Implements the hub for an existing system. It sees client calls, but no messages."""
