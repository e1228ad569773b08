"""The hub of an existing system, which sees its client calls but none of its messages."""
