"""Keeps the times of a simulated program's files, which follow its clock and not the machine's."""

import os
import stat
from typing import Any

from partita.node import ambient, files

_KEPT = ("st_blksize", "st_blocks", "st_rdev")


class FileTimes:
    """Gives each file the time of its last change, and all else that of the run's start."""

    def __init__(self) -> None:
        self._by_inode: dict[int, float] = {}

    def note_opened(self, descriptor: int) -> int:
        """Notes that a file was opened for writing, and returns its inode."""
        status = _real_status(descriptor)
        if not status.st_size:
            self.note_change(status.st_ino)
        return status.st_ino

    def note_change(self, inode: int) -> None:
        process: Any = ambient.current
        if process:
            self._by_inode[inode] = process.boot.epoch_s + process.monotonic()

    def note_change_of(self, file: Any, times: Any = None, times_ns: Any = None) -> None:
        """Takes a real path or a descriptor, and the times that `os.utime` was given, if any."""
        try:
            inode = _real_status(file).st_ino
        except OSError:
            return
        if times or times_ns:
            self._by_inode[inode] = times[1] if times else times_ns[1] / 1e9
        else:
            self.note_change(inode)

    def as_seen(self, status: os.stat_result, process: Any) -> os.stat_result:
        start_s = process.boot.epoch_s + round(process.monotonic() - process.run_time())
        is_file = stat.S_ISREG(status.st_mode)
        time_s = self._by_inode.get(status.st_ino, start_s) if is_file else start_s
        fields = {name: getattr(status, name) for name in _KEPT if hasattr(status, name)}
        for name in ("st_atime", "st_mtime", "st_ctime"):
            fields |= {name: float(time_s), f"{name}_ns": round(time_s * 1e9)}
        return os.stat_result((*status[: stat.ST_ATIME], *[int(time_s)] * 3), fields)


def _real_status(file: Any) -> os.stat_result:
    with files.real_paths():
        return os.stat(file)  # noqa: PTH116
