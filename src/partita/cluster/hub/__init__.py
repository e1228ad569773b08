"""The hub of a real cluster. It knows no algorithm: it carries bytes and records events."""
