"""A replicated key-value store that behaves as one copy would."""
