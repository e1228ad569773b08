"""Nodes in any language. For each, the hub plays the part that a Python node's host plays."""
