"""The real backends: processes and containers around a hub."""
