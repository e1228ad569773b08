"""Describes one part of an assignment: what it asks of a solution, and what that is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from partita.engine.program_schema import ProgramSection
from partita.model.program import Adapter, Program
from partita.model.scenario import Scenario
from partita.model.setup import DOCKERFILE
from partita.problems import find

SCENARIOS = "scenarios"
"""The step after the stages, which can have points as they can."""
SEEDS = "seeds"


@dataclass(frozen=True)
class Part:
    name: str
    algorithm: str
    file: str
    points: float
    stages: Mapping[str, float]
    """Points by step, in the order in which the steps are taken."""
    params: Mapping[str, Any]
    scenarios: tuple[Scenario, ...]
    plain_grpc: bool
    private_seeds: tuple[int, ...]
    private_scenarios: tuple[Scenario, ...]
    withheld: tuple[str, ...]
    """In the students' copy, which of `seeds` and `scenarios` grading adds."""
    python: str
    """The assignment's version of Python."""
    program: Mapping[str, Any] | None = None
    """Keys of `partita.yaml`, checked and as plain data. They overrule a submission's own."""
    own_protocol: bool = False
    settle_s: float | None = None
    adapter: Adapter | None = None
    provided: Mapping[str, bytes] = field(default_factory=dict)
    """The course's files by path, which a program gets if it lacks them."""
    reference: Path | None = None
    """The folder of the instructor's own solution."""

    @property
    def given_program(self) -> Program:
        """How a program runs as far as the part says."""
        return ProgramSection.model_validate(self.program or {}).program()

    @property
    def has_command(self) -> bool:
        """Whether the part says how to start a node, so a submission needs no `partita.yaml`."""
        return "command" in (self.program or {})

    @property
    def asks_for_dockerfile(self) -> bool:
        return self.file.lower().endswith(DOCKERFILE.lower())

    @property
    def wants_program(self) -> bool:
        return self.program is not None or self.own_protocol or bool(self.adapter)

    @property
    def needs_grpc(self) -> bool:
        """Whether the part asks for plain gRPC, so that a `Node` earns nothing."""
        return self.plain_grpc or self.program is not None or bool(self.adapter)

    @property
    def for_a_node(self) -> "Part":
        """The same part without its program keys, for Partita's reference."""
        return replace(self, plain_grpc=False, program=None, adapter=None, provided={})

    @property
    def all_scenarios(self) -> tuple[Scenario, ...]:
        return (*self.scenarios, *self.private_scenarios)

    @property
    def most_nodes(self) -> int:
        """The size of the largest cluster in its exam."""
        searched = find(self.algorithm).search_nodes[1]
        return max([searched, *(len(scenario.nodes) for scenario in self.all_scenarios)])

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seeds of its search. The first is that of a default `check`."""
        return tuple(dict.fromkeys((0, *self.private_seeds)))

    @property
    def rest(self) -> float:
        """The points that no step has."""
        return round(self.points - sum(self.stages.values()), 6)

    @property
    def partial(self) -> Mapping[str, float]:
        """The points that a solution with a flaw can earn, by step. They are never all of them."""
        worth = [(name, points) for name, points in self.stages.items() if points]
        return dict(worth if self.rest else worth[:-1])

    @property
    def public(self) -> "Part":
        private = {SEEDS: self.seeds[1:], SCENARIOS: self.private_scenarios}
        withheld = tuple(kind for kind in private if private[kind] or kind in self.withheld)
        hidden = replace(self, private_seeds=(), private_scenarios=(), reference=None)
        return replace(hidden, withheld=withheld)
