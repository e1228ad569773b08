"""Starts the hub's background work."""

import asyncio
from collections.abc import Coroutine
from typing import Any


def checked(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Starts a task whose exception reaches the loop's handler at once."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda task: None if task.cancelled() else task.result())
    return task
