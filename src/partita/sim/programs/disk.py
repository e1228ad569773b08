"""A simulated program's files. They outlast a crash, which may come after any operation."""

from __future__ import annotations

import io
import os
import posixpath
from pathlib import Path
from typing import Any

from partita.node import ambient, files
from partita.node.files import NodeFiles
from partita.sim.programs.kernel import current_kernel

DATA_DIR = "/data"


class ProgramFiles(NodeFiles):
    """One node's, for all of its boots."""

    empty_folders = (*NodeFiles.empty_folders, DATA_DIR)

    def to_read(self, path: Any) -> str:
        current_kernel().point()
        return super().to_read(path)

    def to_write(self, path: Any) -> str:
        kernel = current_kernel()
        kernel.point()
        kernel.require_life()
        _record_write(self.absolute(path))
        return super().to_write(path)

    def start_copy(self, path: Any, *, append: bool) -> Path | None:
        """A program's files stay in its own working folder, as they do on real backends."""
        return None

    def watch(self, opened: io.IOBase, raw: Any) -> None:
        """What a file has buffered at a crash is lost."""
        super().watch(opened, raw)
        kernel, name, descriptor = current_kernel(), str(raw.name), raw.fileno()

        def write(data: Any) -> int:
            if kernel.dead:
                return len(data)
            with files.real_paths():
                count = _real_write(descriptor, data)
            kernel.node.record_write(posixpath.basename(name))  # type: ignore[attr-defined]
            return count

        def truncate(size: int | None = None) -> int:
            kernel.require_life()
            size = os.lseek(descriptor, 0, os.SEEK_CUR) if size is None else size
            os.ftruncate(descriptor, size)
            return size

        raw.write, raw.truncate = write, truncate


_real_write = os.write


def _record_write(path: str) -> None:
    """A crash that this sets off takes hold just after the operation."""
    process: Any = ambient.current
    process.record_write(posixpath.basename(path))


def install() -> None:
    def write(process: Any, descriptor: int, data: Any) -> int:
        if descriptor in (1, 2):
            process.write_output(descriptor, bytes(data).decode(errors="replace"))
            return len(data)
        process.kernel.point()
        process.kernel.require_life()
        process.record_write("a file")
        return _real_write(descriptor, data)

    ambient.replace(os, "write", write)
    for name in {"fsync", "fdatasync", "sync"}.intersection(dir(os)):
        # A crash kills the process and not the machine, so there is nothing to wait for.
        ambient.replace(os, name, lambda process, *args: process.kernel.point())
