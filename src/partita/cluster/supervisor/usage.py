"""Reads from /proc and the control group what each user's processes hold."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

_LISTENING = "0A"
_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def memory_by_user() -> Counter[int]:
    """Returns the bytes in use, with an entry for every user that has a process."""
    used: Counter[int] = Counter()
    for process in Path("/proc").iterdir():
        if process.name.isdecimal():
            with suppress(OSError):  # It has just ended.
                lines = (process / "status").read_bytes().split(b"\n")
                fields = dict(line.partition(b":")[::2] for line in lines)
                kibibytes = int(fields.get(b"RssAnon", b"0").split()[0])
                used[int(fields[b"Uid"].split()[0])] += kibibytes << 10
    return used


def listening_ports(uid: int) -> list[int]:
    ports = set()
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError):  # The kernel may have no IPv6.
            for line in Path("/proc/net", table).read_text(encoding="ascii").splitlines()[1:]:
                _, address, _, state, _, _, _, owner, *_ = line.split()
                if state == _LISTENING and int(owner) == uid:
                    ports.add(int(address.rpartition(":")[2], 16))
    return sorted(ports)


def oom_kills() -> int:
    """Returns how many processes the kernel has killed because the container's memory ran out."""
    for counter in _OOM_COUNTERS:
        with suppress(OSError):
            for line in Path(counter).read_text(encoding="ascii").splitlines():
                if line.startswith("oom_kill "):
                    return int(line.split()[1])
    return 0
