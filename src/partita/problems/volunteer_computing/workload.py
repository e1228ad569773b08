"""The client that submits jobs, and how fast the workers are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field

from partita.kit import Client, Counts, DurationSpan, NodeDown, NodeIds, Rate, Settings, Stream
from partita.problems.volunteer_computing.processors import Processors
from partita.v1.volunteer_computing.volunteer_computing_pb2 import Job, Unit

_LARGEST = 999_999
_PLAIN_VALUES = 0.2
"""The share of values that are 0, or that other units may have too."""
_LAST_MESSAGES_S = 0.05
_STUCK_S = 1.0


class Workload(Settings):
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

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"slow": self.slow or ()}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        slow = tuple(ids[node] for node in self.slow or () if node in ids)
        return self.model_copy(update={"slow": slow or None})

    def simpler(self) -> Iterator[Self]:
        for key, (least, most) in {"jobs": self.jobs or (1, 1), "units": self.units}.items():
            for fewer in sorted({1, most // 2, most - 1} - {0, most}):
                yield self.model_copy(update={key: (min(least, fewer), fewer)})
        if self.slow:
            yield self.model_copy(update={"slow": self.slow[1:] or None})
        if self.stragglers:
            yield self.model_copy(update={"stragglers": 0.0})


async def play(client: Client, settings: Workload) -> None:
    def takes_s(worker: int) -> float:
        own = client.stream("processor {}", worker)
        slow = worker in (settings.slow or ()) or own.chance(settings.stragglers)
        return own.seconds(settings.slow_compute if slow else settings.compute)

    processors, choices, made = Processors(client, takes_s), client.stream("jobs"), 0
    count = choices.between(*settings.jobs or (1, 1))
    while made < count or (not settings.jobs and client.more_to_come):
        await client.sleep(choices.seconds(settings.think))
        if client.time_is_up:
            break
        job, secrets = Job(job=client.first_number + made), client.stream("values")
        made += 1
        for unit in range(1, choices.between(*settings.units) + 1):
            job.units.append(Unit(unit=unit, input=secrets.between(1, _LARGEST)))
            value = secrets.between(1, _LARGEST)
            if secrets.chance(_PLAIN_VALUES):
                value = secrets.pick([0, _LARGEST])
            processors.values[job.job, unit, job.units[-1].input] = value
        try:
            await client.call(client.nodes[0], "RunJob", job)
        except NodeDown:
            break
    # On a cluster that stays up, a worker whose unit was left unfinished would never ask again.
    await client.sleep(_LAST_MESSAGES_S)
    await client.until(lambda: processors.idle or client.now() > client.progress_s + _STUCK_S)


def vary(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any] | None = None
) -> Workload:
    """Workers that are quick, near the deadline or far past it: none, some or all of them."""
    deadline_s, workers = params["deadline"] if params else 0.5, nodes[1:]

    def span(least: float, most: float) -> tuple[float, float]:
        return round(least * deadline_s, 6), round(most * deadline_s, 6)

    slow = choices.sample(workers, choices.pick([0, 0, 1, 1, len(workers) - 1, len(workers)]))
    units = choices.pick([(1, 1), (1, 3), (2, 5), (4, 9)])
    if len(slow) < 2 and choices.chance(0.04):
        units = choices.pick([(24, 24), (24, 24), (110, 110)])
    return Workload.model_construct(
        jobs=choices.pick([(1, 1), (1, 1), (2, 3)]) if units[1] < 10 else (1, 1),
        units=units,
        compute=choices.pick([span(0, 0.05), span(0.05, 0.6)]),
        slow_compute=choices.pick([span(0.9, 1.3), span(1.2, 2), span(3, 4)]),
        slow=tuple(slow) or None,
        stragglers=choices.pick([0.0, 0.0, 0.2]),
        think=(0.0, round(min(pause_s, deadline_s), 6)),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for units in (1, 2):
        yield Workload.model_construct(jobs=(1, 1), units=(units, units))
