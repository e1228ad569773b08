"""Holds what all backends share: the fabric between nodes, the orchestrator and the judge."""
