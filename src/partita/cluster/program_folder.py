"""Gets an ordinary program's folder ready to run as processes."""

from collections.abc import Callable
from pathlib import Path

from partita.cluster.machines import Guard
from partita.model.setup import Solution


def prepare(solution: Solution, folder: Path, guard: Guard, say: Callable[[str], None]) -> None:
    """Writes the program's files into a new folder. Raises BuildFailed."""
    folder.mkdir()
    for name, data in solution.files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if name in solution.executables else 0o644)
