"""The client that submits jobs, and how fast the workers are."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Self

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Field,
    NodeDown,
    NodeIds,
    Rate,
    Stream,
    Turns,
    Workload,
)
from partita.problems.volunteer_computing.processors import Processors
from partita.v1.volunteer_computing.volunteer_computing_pb2 import Job, Unit

_LARGEST = 999_999
_PLAIN_VALUES = 0.2
"""The share of values that are 0, or that other units may have too."""
_LAST_MESSAGES_S = 0.05
_STUCK_S = 1.0


class JobWorkload(Workload):
    """One client submits jobs to the server, and the harness plays the workers' processors."""

    smallest_in_words = "one job of one or two units"
    harness_calls = frozenset({"Computed"})

    jobs: Counts | None = None
    """One after another. By default one, and more while the scenario has more to come."""
    units: Counts = (12, 12)
    """In each job."""
    compute: DurationSpan = (0.02, 0.08)
    """The time that a worker takes for a unit."""
    slow_compute: DurationSpan = (0.7, 0.9)
    """The same, when it is slow."""
    slow: Annotated[NodeIds, Field(min_length=1)] | None = None
    """The workers that are always slow."""
    stragglers: Rate = 0.0
    """The share of the other workers' computations that are slow."""
    think: DurationSpan = (0.0, 0.02)
    """Before each job."""

    async def run(self, client: Client) -> None:
        processors = Processors(client, partial(self._compute_s, client))
        choices = client.stream("jobs")
        if not self.jobs:
            choices.below(1)  # Stored tapes have a count of jobs here too.
        async for turn in Turns(client, choices, self.jobs, self.think, default=1):
            job = _draw_job(client, processors, turn - 1, choices.between(*self.units))
            try:
                await client.call(client.nodes[0], "RunJob", job)
            except NodeDown:
                break
        # On a cluster that stays up, a worker whose unit was left unfinished would never ask again.
        await client.sleep(_LAST_MESSAGES_S)
        await client.until(lambda: processors.idle or client.now() > client.progress_s + _STUCK_S)

    def _compute_s(self, client: Client, worker: int) -> float:
        """Draws the time that the worker takes for its next unit."""
        choices = client.stream("processor {}", worker)
        slow = worker in (self.slow or ()) or choices.chance(self.stragglers)
        return choices.seconds(self.slow_compute if slow else self.compute)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Makes none, some or all of the workers slow: near the deadline, or far past it."""
        deadline_s, workers = params["deadline"], nodes[1:]

        def deadlines(least: float, most: float) -> tuple[float, float]:
            return round(least * deadline_s, 6), round(most * deadline_s, 6)

        slow = choices.sample(workers, choices.pick([0, 0, 1, 1, len(workers) - 1, len(workers)]))
        units = choices.pick([(1, 1), (1, 3), (2, 5), (4, 9)])
        if len(slow) < 2 and choices.chance(0.04):
            units = choices.pick([(24, 24), (24, 24), (110, 110)])
        return cls.model_construct(
            jobs=choices.pick([(1, 1), (1, 1), (2, 3)]) if max(units) < 10 else (1, 1),
            units=units,
            compute=choices.pick([deadlines(0, 0.05), deadlines(0.05, 0.6)]),
            slow_compute=choices.pick([deadlines(0.9, 1.3), deadlines(1.2, 2), deadlines(3, 4)]),
            slow=tuple(slow) or None,
            stragglers=choices.pick([0.0, 0.0, 0.2]),
            think=(0.0, round(min(pause_s, deadline_s), 6)),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for units in (1, 2):
            yield cls.model_construct(jobs=(1, 1), units=(units, units))

    def simpler(self) -> Iterator[Self]:
        """Also tries without slow workers. It makes no job empty, which could be another bug."""
        for candidate in super().simpler():
            if min(candidate.units) > 0 or min(self.units) == 0:
                yield candidate
        if self.slow:
            yield self.but(slow=None)


def _draw_job(client: Client, processors: Processors, index: int, units: int) -> Job:
    """Draws a job's inputs and values, and tells the values to the processors alone."""
    job, choices = Job(job=client.first_number + index), client.stream("values")
    for number in range(1, units + 1):
        unit = Unit(unit=number, input=choices.between(1, _LARGEST))
        value = choices.between(1, _LARGEST)
        if choices.chance(_PLAIN_VALUES):
            value = choices.pick([0, _LARGEST])
        job.units.append(unit)
        processors.values[job.job, number, unit.input] = value
    return job
