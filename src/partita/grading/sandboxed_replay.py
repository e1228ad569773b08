"""Replays somebody else's code in the sandbox that grading uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from partita.cluster import docker_engine
from partita.cluster.machines import BuildFailed
from partita.grading.isolation import Isolation, Say, sandbox_for
from partita.model.errors import InputError, MachineError
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.runner.trial import Outcome, Trial

if TYPE_CHECKING:
    from partita.runner.cluster import ClusterRunner
    from partita.runner.programs import ProgramRunner

_ADVICE = (
    "Use --impl with your own files, or --trust to run this code with all your rights, "
    "if you wrote it or have read it."
)


@dataclass(frozen=True)
class Sandboxed:
    """The `Launcher` for code that is not the user's own."""

    say: Say
    failed_to_load: bool
    """The stored failure is a `load-error`, so a build that fails here reproduces it."""

    def simulate(self, trial: Trial, solution: Solution) -> Outcome:
        isolation = self._isolation(solution, trial.scenario.algorithm)
        with isolation.simulator(trial.scenario.algorithm, solution, debugging=True) as simulator:
            return simulator.simulate(trial, detailed=True)

    @contextmanager
    def cluster(
        self, backend: str, scenario: Scenario, solution: Solution, *, observed: bool
    ) -> Iterator["ClusterRunner"]:
        """Yields a runner whose nodes are containers, whichever real backend is asked for."""
        if scenario.network.direct:
            raise InputError(
                "this code is not from your own check or run, so it needs the sandbox, "
                f"which has no network for `mode: direct`. {_ADVICE}"
            )
        isolation, size = self._isolation(solution, scenario.algorithm), len(scenario.nodes)
        with (
            self._building(),
            isolation.cluster(solution, size, self.say, observed=observed) as runner,
        ):
            yield runner

    @contextmanager
    def programs(self, backend: str, solution: Solution, size: int) -> Iterator["ProgramRunner"]:
        with (
            self._building(),
            self._isolation(solution).programs(solution, size, self.say) as runner,
        ):
            yield runner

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

    def _isolation(self, solution: Solution, *algorithms: str) -> Isolation:
        if not docker_engine.available():
            raise MachineError(
                "this code is not from your own check or run, so it needs the sandbox, "
                f"and Docker is not running for this user. {_ADVICE}"
            )
        self.say("This code is not from your own check or run, so it runs in the sandbox")
        isolation = sandbox_for(algorithms, solution.python, self.say)
        is_built = solution.plain or solution.program
        return replace(isolation, images=_local_images()) if is_built else isolation


def _local_images() -> tuple[str, ...]:
    """Returns this machine's images. A stranger's Dockerfile may use them, but may pull none."""
    with docker_engine.trying_to("list images"):
        images = docker_engine.client().api.images()
    names = (
        name
        for image in images
        for key in ("RepoTags", "RepoDigests")
        for name in image.get(key) or ()
    )
    return tuple(name for name in names if not name.startswith("partita-"))
