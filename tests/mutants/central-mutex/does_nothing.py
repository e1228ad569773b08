"""liveness: Acquire sends nothing and never returns."""

import asyncio

from _right import Right


class DoesNothing(Right):
    async def acquire(self, request):
        await asyncio.Event().wait()
