"""Replays somebody else's code in the sandbox that grading uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from partita.cluster import docker_engine
from partita.cluster.machines import BuildFailed
from partita.grading.venue import Say, Venue, sandbox_for
from partita.model.errors import InputError, MachineError
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.runner.trial import Outcome, Trial

if TYPE_CHECKING:
    from partita.runner.programs import ProgramBench
    from partita.runner.real import RealBench

_ADVICE = (
    "Use --impl with your own files, or --trust to run this code with all your rights, "
    "if you wrote it or have read it."
)


@dataclass(frozen=True)
class Sandboxed:
    """The `Runner` for code that is not the user's own."""

    say: Say
    failed_to_load: bool
    """The stored failure is a `load-error`, so a build that fails here reproduces it."""

    def simulate(self, trial: Trial, solution: Solution) -> Outcome:
        venue = self._venue(solution, trial.scenario.algorithm)
        with venue.simulator(trial.scenario.algorithm, solution, debugging=True) as box:
            return box.simulate(trial, detailed=True)

    @contextmanager
    def cluster(
        self, backend: str, scenario: Scenario, solution: Solution, *, observed: bool
    ) -> Iterator["RealBench"]:
        """Its nodes are containers, whichever real backend is asked for."""
        if scenario.network.direct:
            raise InputError(
                "this code is not from your own check or run, so it needs the sandbox, "
                f"which has no network for `mode: direct`. {_ADVICE}"
            )
        venue, size = self._venue(solution, scenario.algorithm), len(scenario.nodes)
        with self._building(), venue.cluster(solution, size, self.say, observed=observed) as bench:
            yield bench

    @contextmanager
    def programs(self, backend: str, solution: Solution, size: int) -> Iterator["ProgramBench"]:
        with self._building(), self._venue(solution).programs(solution, size, self.say) as bench:
            yield bench

    @contextmanager
    def _building(self) -> Iterator[None]:
        try:
            yield
        except BuildFailed as failure:
            if self.failed_to_load:
                raise
            raise MachineError(
                "this solution does not build in the sandbox, which has no network and pulls "
                f"no image: {' '.join(str(failure).split())}. {_ADVICE}"
            ) from None

    def _venue(self, solution: Solution, *algorithms: str) -> Venue:
        if not docker_engine.available():
            raise MachineError(
                "this code is not from your own check or run, so it needs the sandbox, "
                f"and Docker is not running for this user. {_ADVICE}"
            )
        self.say("This code is not from your own check or run, so it runs in the sandbox")
        venue = sandbox_for(algorithms, solution.python, self.say)
        is_built = solution.plain or solution.program
        return replace(venue, images=_local_images()) if is_built else venue


def _local_images() -> tuple[str, ...]:
    """A stranger's Dockerfile may start from an image that is here, but may not pull one."""
    with docker_engine.trying_to("list images"):
        images = docker_engine.client().api.images()
    names = (
        name
        for image in images
        for key in ("RepoTags", "RepoDigests")
        for name in image.get(key) or ()
    )
    return tuple(name for name in names if not name.startswith("partita-"))
