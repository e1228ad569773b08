"""The ping-pong benchmark on other simulators, one script each."""
