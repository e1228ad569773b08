"""Defines how a real backend starts and signals processes, and what a cluster is built for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from platformdirs import user_state_path

from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.system import System
from partita.model.trace import Blame


@dataclass(frozen=True)
class ClusterSpec:
    """What a cluster is built for, and cannot change between runs."""

    plain: Solution | None = None
    """The plain gRPC solution whose image its nodes run."""
    direct: bool = False
    python: str = ""
    """The version that its nodes run on, as `Solution.python` gives it."""
    program: Solution | None = None
    """The ordinary program that its nodes run."""
    system: System | None = None
    """The existing system whose services are its nodes."""

    @classmethod
    def of(cls, solution: Solution, scenario: Scenario | None = None) -> Self:
        if scenario and scenario.system:
            return cls(system=scenario.system)
        return cls(
            plain=solution if solution.plain else None,
            direct=bool(scenario and scenario.network.direct),
            python=solution.python,
            program=solution if solution.program else None,
        )


DEFAULT_SPEC = ClusterSpec()


@dataclass(frozen=True)
class Guard:
    """How nodes that are not trusted are confined: in a sandbox, or under another user id."""

    sandboxed: bool = False
    """Containers have limits, and no network."""
    image: str | None = None
    """The image of a sandboxed plain solution or program, from `build_in_sandbox`."""
    user: int | None = None
    """Processes run under this user id."""

    @property
    def environment(self) -> dict[str, str]:
        """The variables for a process of another user, who cannot enter our state folder."""
        return {} if self.user is None else {"TMPDIR": "/tmp", "HOME": "/tmp"}

    @property
    def process_options(self) -> dict[str, Any]:
        if self.user is None:
            return {}
        return {"user": self.user, "group": self.user, "extra_groups": [], "cwd": "/tmp"}


UNGUARDED = Guard()


class BuildFailed(Exception):
    """The solution's image does not build, through its own fault."""

    def __init__(self, blame: Blame) -> None:
        super().__init__(blame)
        self.blame = blame

    def __str__(self) -> str:
        return "".join(f"{frame}: " for frame in self.blame.frames) + self.blame.message


class Machines(Protocol):
    """The processes or containers of one cluster: a hub, and one for each seat.

    A seat is the number of a place for one node's process. It keeps its number while runs put
    different nodes there. Each method blocks, and does nothing where its work is already done.
    """

    backend: str
    name: str
    address: str
    """The hub's, on 127.0.0.1."""
    token: str
    prometheus: str | None
    grafana: str | None
    slots: int | None
    """How many runs of an ordinary program it can hold at once. None if it sets no limit."""

    def published(self, port: int) -> int:
        """Returns the port on 127.0.0.1 that leads to one of the hub's ports."""

    def launch(self, seat: int) -> None:
        """Starts a new process at the seat, in place of any that is there."""

    def kill(self, seat: int) -> None: ...

    def pause(self, seat: int) -> None: ...

    def resume(self, seat: int) -> None: ...

    def printed(self, seat: int, since_s: float = 0) -> str:
        """Returns the end of what a plain gRPC node has written since that Unix time."""

    def exit_output(self, seat: int | None) -> str | None:
        """Returns the last output of a seat's process, or None while it runs.

        A seat of None means the hub.
        """


def state_folder(name: str) -> Path:
    """Returns a cluster's state folder. It holds the token, so only its owner may look inside."""
    root = user_state_path("partita") / "clusters"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return root / name
