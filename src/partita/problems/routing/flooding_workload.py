"""The routing workload, with how far each packet is to go."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from partita.kit import NodeId, Stream
from partita.kit.parsing import parse_whole
from partita.problems.routing import workload
from partita.problems.routing.floods import MAX_TTL

LIMITED, DIRECTED = "limited", "directed"
_SEARCHED = (0, 1, 2, 3, 4, 5, MAX_TTL, MAX_TTL, LIMITED, DIRECTED)
"""The borders of a searched network have the thresholds 2 and 3."""


def _parse_scope(value: object) -> int | str:
    if (word := str(value).strip().lower()) in (LIMITED, DIRECTED):
        return word
    return parse_whole(value, f"a scope other than {LIMITED} or {DIRECTED}", 0, MAX_TTL)


Scope = Annotated[int | str, BeforeValidator(_parse_scope)]


class Workload(workload.Workload):
    scopes: Annotated[tuple[Scope, ...], Field(min_length=1)] = (MAX_TTL,)
    """The packets take these in turn. Each is a TTL, or a broadcast: `limited` or `directed`."""
    target: NodeId | None = None
    """Directed broadcasts are for this node's links, in turn. By default it is the last node."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {**super().named_nodes(), "target": [self.target] if self.target else []}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        return super().renamed(ids)._but(target=ids.get(self.target or 0))

    def simpler(self) -> Iterator[Self]:
        for scope in self.scopes if len(self.scopes) > 1 else ():
            yield self._but(scopes=(scope,))
        yield from super().simpler()


def vary(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    return Workload.model_construct(
        **dict(workload.vary(choices, nodes, pause_s)),
        scopes=tuple(choices.sample(_SEARCHED, choices.between(1, 4))),
        target=choices.pick(nodes),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    return (Workload.model_construct(**dict(each)) for each in workload.smallest(nodes))
