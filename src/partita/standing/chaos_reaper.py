"""The process that undoes the faults of a `chaos` command that was killed."""

import sys

from partita.cluster.reaper import was_abandoned

if __name__ == "__main__" and was_abandoned():
    import asyncio

    from partita.standing.chaos_player import undo_abandoned

    asyncio.run(undo_abandoned(*sys.argv[1:]))
