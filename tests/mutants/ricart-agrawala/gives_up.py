"""mutual-exclusion: A node that has waited two minutes enters anyway."""

import asyncio
import contextlib

from _right import Right


class GivesUp(Right):
    async def wait(self):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(super().wait(), 120)
