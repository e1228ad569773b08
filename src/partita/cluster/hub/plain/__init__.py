"""Drives plain nodes: gRPC servers in any language that serve the `Control` service.

For each, the hub plays the part that `node.host` plays for a Python node.
"""
