"""Jobs for a worker process, which imports this module."""

import os
import time


def pid(service):
    print("This does not disturb the replies.")
    return os.getpid()


def count(service, end):
    yield from range(end)


def fail(service):
    raise RuntimeError("on purpose")


def sleep(service):
    service.harness.say("asleep")
    time.sleep(600)


def greet(service):
    service.harness.say("Name?")
    return f"Hello, {service.harness.read_line()}"
