"""The pytest plugin: a `cluster` fixture for tests that steer a run by hand."""
