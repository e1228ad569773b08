"""Where a student's code runs, and how far it is trusted there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from partita.cluster import lifecycle
from partita.cluster.machines import Guard
from partita.grading.assignment import Assignment
from partita.grading.box import Box
from partita.grading.cells import Cell, ContainerCell, ProcessCell
from partita.model.errors import MachineError
from partita.model.limits import SANDBOX_SIMULATOR_BYTES
from partita.model.setup import Solution

if TYPE_CHECKING:
    from partita.search.real import RealBench

Say = Callable[[str], None]


@dataclass(frozen=True)
class Venue:
    kind: Literal["sandbox", "trusted", "hosted"]
    simulator_image: str = ""
    images: tuple[str, ...] = ()
    """What a Dockerfile may start from."""
    user: int | None = None
    memory_bytes: int = SANDBOX_SIMULATOR_BYTES * 3 // 4

    @contextmanager
    def simulator(
        self, algorithm: str, solution: Solution, *, debugging: bool = False
    ) -> Iterator[Box]:
        with lifecycle.claimed("compose" if self.kind == "sandbox" else "process") as claim:
            cell: Callable[[], Cell] = partial(
                ProcessCell, claim, Guard(user=self.user), solution.python
            )
            if self.kind == "sandbox":
                cell = partial(ContainerCell, claim, self.simulator_image)
            with closing(
                Box(cell, algorithm, solution, self.memory_bytes, debugging=debugging)
            ) as box:
                yield box

    @contextmanager
    def cluster(
        self, solution: Solution, size: int, say: Say, *, observed: bool = False
    ) -> Iterator["RealBench"]:
        """Raises BuildFailed if a Dockerfile does not build in the sandbox."""
        from partita.search.real import RealBench  # The simulator needs no gRPC.

        sealed, image = self.kind == "sandbox", None
        if solution.plain and self.kind == "hosted":
            raise MachineError("a Dockerfile cannot run here, so the instructor grades this part.")
        with ExitStack() as stack:
            if sealed and (solution.plain or solution.program):
                from partita.cluster.sealed_build import build_sealed

                claim = stack.enter_context(lifecycle.claimed("compose"))
                image = build_sealed(claim, solution, self.images, say)
            backend = "compose" if sealed or solution.plain else "process"
            guard = Guard(sealed, image, self.user)
            yield stack.enter_context(
                RealBench(backend, range(1, size + 1), say, observed=observed, guard=guard)
            )


TRUSTED = Venue("trusted")


def sandbox(assignment: Assignment, say: Say, *, enforced: bool = True) -> Venue:
    """Makes its images, or says why this machine has no sandbox.

    A student's own preview needs no `enforced` limits.
    """
    from partita.cluster import bases, confinement, docker_engine

    advice = "With --trust, submissions run unconfined as you, and can do all that you can."
    if not docker_engine.available():
        if not enforced:
            raise MachineError("a Dockerfile needs Docker, which is not running for this user.")
        raise MachineError(f"grading needs Docker, which is not running for this user. {advice}")
    if enforced and (ignored := confinement.unenforced()):
        raise MachineError(f"this Docker cannot limit {' or '.join(ignored)}. {advice}")
    venue = sandbox_for([part.algorithm for part in assignment.parts], assignment.python, say)
    for name in assignment.images:
        with docker_engine.trying_to(f"get {name}, which the assignment lists"):
            if not bases.exists(name):
                say(f"Pulling {name}")
                docker_engine.client().images.pull(name)
    return replace(venue, images=assignment.images)


def sandbox_for(algorithms: Sequence[str], python: str, say: Say) -> Venue:
    """Makes the images in which solutions to these algorithms run on that version of Python."""
    from partita.cluster import images
    from partita.grading.labs import lab_files, lab_pins

    with lifecycle.claimed("compose") as claim, claim.on_all_that_starts():
        images.node_image(say, python)
        images.supervisor_image(say, python)
        image = images.simulator_image(lab_files(algorithms), lab_pins(algorithms), say, python)
    return Venue("sandbox", image)
