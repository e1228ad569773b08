"""A central lock with fixed priorities: the highest id goes first, so a low one can starve."""

from central_mutex import CentralMutex


class PriorityMutex(CentralMutex):
    def grant_next(self) -> None:
        self.queue.sort(reverse=True)
        super().grant_next()
