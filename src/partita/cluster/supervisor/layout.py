"""Changes a program's image so that each run can have its own copy of the folders it writes to.

Many runs share one container, which has no privilege to mount anything. So such a folder moves to
a store, and a link through `/proc/self/fd` takes its place. Each node inherits that descriptor for
a folder of its own, and `/data` then means another place in every run.

This runs once, as root, in a container that is then saved as the image of the seats.
"""

import json
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from partita.cluster.supervisor.folders import LAYOUT, ROOT_DESCRIPTOR, STORE, Budget, Layout

_MAX_MOVED_FILES, _MAX_MOVED_BYTES = 5_000, 256 << 20
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev", str(LAYOUT.parent))
_SYSTEM_FOLDERS = ("/bin", "/boot", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/sbin", "/usr")
_NEVER_MOVED = {
    *("/", "/var", "/run", "/opt", *_SYSTEM_FOLDERS),
    *(f"{top}/{name}" for top in ("/usr", "/usr/local") for name in ("bin", "sbin", "lib")),
    "/usr/local",
}


def arrange(plan: dict[str, Any]) -> None:
    """Carries out a plan that `cluster.program_image` has made."""
    _remove(LAYOUT.parent)
    STORE.mkdir(parents=True)
    workdir = _resolved(plan["workdir"])
    home = _resolved(plan["home"] or _home_of(plan["user"]))
    workdir.mkdir(parents=True, exist_ok=True)
    _add_users(range(*plan["uids"]), home)

    wanted = [workdir, *map(_resolved, ("/tmp", "/var/tmp", *plan["volumes"])), home]
    if workdir == Path("/"):
        wanted += [path for path in workdir.iterdir() if not path.is_symlink() and path.is_dir()]
    for path in wanted:
        _let_all_enter(path)
    budget = Budget(_MAX_MOVED_FILES, _MAX_MOVED_BYTES)
    wanted = [path for path in dict.fromkeys(wanted) if _can_move(path) and budget.take(path)]
    for path in wanted:
        path.mkdir(parents=True, exist_ok=True)
    files: list[Path] = []
    for named in map(_resolved, plan["paths"]):
        if place := _unused_part(named):
            is_file = place == named and place.suffix and not place.exists()
            (files if is_file else wanted).append(place)

    folders: list[Path] = []
    for path in sorted(set(wanted)):  # A folder sorts before what is in it.
        if not _below_any(path, folders):
            _move_to_store(path)
            folders.append(path)
    files = [path for path in set(files) if not _below_any(path, folders)]
    for path in (*folders, *files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(f"/proc/self/fd/{ROOT_DESCRIPTOR}{path}")
    layout = Layout(str(workdir), str(home), list(map(str, folders)), list(map(str, files)))
    LAYOUT.write_text(json.dumps(layout._asdict()), encoding="utf-8")


def _resolved(path: str) -> Path:
    return Path(os.path.realpath(Path("/", path)))


def _below_any(path: Path, folders: list[Path] | tuple[str, ...]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _can_move(path: Path) -> bool:
    if str(path) in _NEVER_MOVED or _below_any(path, _KERNEL_FOLDERS):
        return False
    if not path.exists():
        return all(parent.is_dir() or not parent.exists() for parent in path.parents)
    return path.is_dir() and not path.is_mount()


def _unused_part(path: Path) -> Path | None:
    """Returns the first folder on the path that is missing or holds no file, if there is one."""
    if _below_any(path, (*_KERNEL_FOLDERS, *_SYSTEM_FOLDERS)):
        return None
    for place in [*reversed(path.parents), path][1:]:
        if not os.path.lexists(place):
            return place
        if place.is_symlink() or not place.is_dir() or place.is_mount():
            return None
        if str(place) not in _NEVER_MOVED and not any(names for _, _, names in os.walk(place)):
            return place
    return None


def _move_to_store(path: Path) -> None:
    target = STORE / path.relative_to("/")
    target.mkdir(parents=True, exist_ok=True)
    if path.exists():
        _copy_for_all(path, target)
        shutil.rmtree(path)


def _copy_for_all(source: Path, target: Path) -> None:
    """Copies a folder so that every user can read it, since no run has the image's own user."""
    for entry in source.iterdir():
        mode, copy = entry.lstat().st_mode, target / entry.name
        if stat.S_ISLNK(mode):
            copy.symlink_to(entry.readlink())
        elif stat.S_ISDIR(mode):
            copy.mkdir()
            _copy_for_all(entry, copy)
        elif stat.S_ISREG(mode):
            shutil.copy2(entry, copy)
            copy.chmod(0o755 if mode & 0o111 else 0o644)


def _let_all_enter(path: Path) -> None:
    for folder in (path, *path.parents):
        if folder.is_dir() and not _below_any(folder, _KERNEL_FOLDERS):
            mode = folder.stat().st_mode
            if mode & 0o005 != 0o005:
                folder.chmod(mode | 0o005)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _accounts() -> Iterator[list[str]]:
    if (passwd := _passwd()) is not None:
        lines = passwd.read_text(encoding="utf-8", errors="replace").splitlines()
        yield from (fields for line in lines if len(fields := line.split(":")) == 7)


def _passwd() -> Path | None:
    path = _resolved("/etc/passwd")
    usable = not _below_any(path, _KERNEL_FOLDERS) and path.is_file()
    return path if usable and path.stat().st_size < 1 << 20 else None


def _home_of(user: str) -> str:
    name = user.partition(":")[0] or "0"
    homes = (home for login, _, uid, _, _, home, _ in _accounts() if name in (login, uid))
    return next((home for home in homes if home not in ("", "/")), "/root")


def _add_users(uids: range, home: Path) -> None:
    """Adds the nodes' users to /etc/passwd, since Java, Go and Python all look theirs up."""
    if (passwd := _passwd()) is not None:
        with passwd.open("a", encoding="utf-8") as file:
            file.write("\n")
            file.writelines(f"node{uid}:x:{uid}:{uid}::{home}:/bin/sh\n" for uid in uids)


if __name__ == "__main__":
    os.umask(0o022)
    try:
        arrange(json.loads(sys.argv[1]))
    except (OSError, RecursionError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
