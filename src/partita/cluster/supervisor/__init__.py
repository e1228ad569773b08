"""Starts and signals an ordinary program's processes inside its container, for the hub.

The program's image may hold anything, so this package uses only the standard library, and runs on
an interpreter that it brings along.
"""
