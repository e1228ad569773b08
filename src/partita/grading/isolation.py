"""Decides where a student's code runs, and how far it is trusted there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from partita.cluster import lifecycle
from partita.cluster.machines import Guard
from partita.engine.backend import needs_containers, real_backend
from partita.grading.assignment import Assignment
from partita.grading.simulator_processes import ClaimedProcess, ContainerProcess
from partita.grading.untrusted_simulator import UntrustedSimulator
from partita.model.errors import MachineError
from partita.model.limits import SANDBOX_SIMULATOR_BYTES
from partita.model.setup import DOCKERFILE, Solution
from partita.runner.worker import Launch

if TYPE_CHECKING:
    from partita.runner.cluster import ClusterRunner
    from partita.runner.programs import ProgramRunner

Say = Callable[[str], None]


@dataclass(frozen=True)
class Isolation:
    """Where student code runs: in the sandbox, as the user, or as another user when hosted."""

    kind: Literal["sandbox", "trusted", "hosted"]
    simulator_image: str = ""
    images: tuple[str, ...] = ()
    """What a Dockerfile or a program may start from."""
    user: int | None = None
    memory_bytes: int = SANDBOX_SIMULATOR_BYTES * 3 // 4
    clusters: int | None = None
    """How many of a program's clusters run at once, if not as many as there is room for."""

    @contextmanager
    def simulator(
        self, algorithm: str, solution: Solution, *, debugging: bool = False
    ) -> Iterator[UntrustedSimulator]:
        """Yields a simulator for the solution, whose traces are judged outside it."""
        if solution.program:
            from partita.engine.generated import with_generated  # A Node needs no protoc.

            solution = with_generated(solution)
        with lifecycle.claimed("compose" if self.kind == "sandbox" else "process") as claim:
            launch: Launch
            if self.kind == "sandbox":
                launch = partial(ContainerProcess, claim, self.simulator_image)
            else:
                launch = partial(ClaimedProcess, claim, Guard(user=self.user), solution.python)
            simulator = UntrustedSimulator(
                launch, algorithm, solution, self.memory_bytes, debugging=debugging
            )
            with closing(simulator):
                yield simulator

    @contextmanager
    def cluster(
        self, solution: Solution, size: int, say: Say, *, observed: bool = False
    ) -> Iterator["ClusterRunner"]:
        """Yields a runner for real nodes. Raises BuildFailed if the solution does not build."""
        from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

        backend, seats = self.backend_for(solution), range(1, size + 1)
        with (
            self._guard(solution, say) as guard,
            ClusterRunner(backend, seats, say, observed=observed, guard=guard) as runner,
        ):
            yield runner

    @contextmanager
    def programs(self, solution: Solution, size: int, say: Say) -> Iterator["ProgramRunner"]:
        """Yields a runner for an ordinary program. Raises BuildFailed if that does not build."""
        from partita.runner.programs import ProgramRunner  # The simulator needs no gRPC.

        backend, jobs = self.backend_for(solution), self.clusters
        with (
            self._guard(solution, say) as guard,
            ProgramRunner(backend, solution, size, say, jobs=jobs, guard=guard) as runner,
        ):
            yield runner

    def backend_for(self, solution: Solution) -> str:
        """Returns where its real nodes run. Raises MachineError if they cannot run here."""
        if self.kind == "sandbox":
            return "compose"
        if self.kind == "hosted" and (what := needs_containers(solution)):
            raise MachineError(f"{what} cannot run here, so the instructor grades this part.")
        if self.kind == "trusted" and real_backend(solution) == "compose":
            from partita.cluster import docker_engine  # Docker's SDK is slow to import.

            if needs_containers(solution) or docker_engine.available():
                return "compose"
        return "process"

    def lacks_image_of(self, solution: Solution) -> bool:
        """Says whether a program runs as processes here, although it names an image."""
        has_image = DOCKERFILE in solution.files or (solution.program and solution.program.image)
        return bool(has_image) and self.backend_for(solution) == "process"

    @contextmanager
    def _guard(self, solution: Solution, say: Say) -> Iterator[Guard]:
        """Builds the solution's image, if it needs one. That goes when the block ends."""
        if self.kind == "sandbox" and (solution.plain or solution.program):
            from partita.cluster.sandbox_build import build_in_sandbox

            with lifecycle.claimed("compose") as claim:
                yield Guard(True, build_in_sandbox(claim, solution, self.images, say), self.user)
        else:
            yield Guard(self.kind == "sandbox", None, self.user)


TRUSTED = Isolation("trusted")


def sandbox(assignment: Assignment, say: Say, *, enforced: bool = True) -> Isolation:
    """Makes the sandbox's images. Raises MachineError if this machine can have no sandbox.

    A student's own preview needs no `enforced` limits.
    """
    from partita.cluster import bases, docker_engine, sandbox_container

    advice = "With --trust, submissions run unconfined as you, and can do all that you can."
    if not docker_engine.available():
        if not enforced:
            raise MachineError("a Dockerfile needs Docker, which is not running for this user.")
        raise MachineError(f"grading needs Docker, which is not running for this user. {advice}")
    if enforced and (ignored := sandbox_container.unenforced()):
        raise MachineError(f"this Docker cannot limit {' or '.join(ignored)}. {advice}")
    isolation = sandbox_for([part.algorithm for part in assignment.parts], assignment.python, say)
    _make_program_images(assignment, say)
    for name in assignment.images:
        with docker_engine.trying_to(f"get {name}, which the assignment lists"):
            if not bases.exists(name):
                say(f"Pulling {name}")
                docker_engine.client().images.pull(name)
    return replace(isolation, images=assignment.images)


def _make_program_images(assignment: Assignment, say: Say) -> None:
    """Makes those of Partita's images that the parts name, so that no exam's time goes on it."""
    from partita.cluster import images
    from partita.cluster.program_image import DEFAULT_IMAGE

    for part in (part for part in assignment.parts if part.has_command):
        with lifecycle.claimed("compose") as claim, claim.on_all_that_starts():
            name = part.given_program.image or DEFAULT_IMAGE
            images.language_image(name, say, assignment.python)


def sandbox_for(algorithms: Sequence[str], python: str, say: Say) -> Isolation:
    """Makes the images in which solutions to these algorithms run on that version of Python."""
    from partita.cluster import images
    from partita.grading.labs import lab_files, lab_pins

    with lifecycle.claimed("compose") as claim, claim.on_all_that_starts():
        images.node_image(say, python)
        images.supervisor_image(say, python)
        image = images.simulator_image(lab_files(algorithms), lab_pins(algorithms), say, python)
    return Isolation("sandbox", image)
