"""For problems in which some nodes are clients, and each makes one remote call after another."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Self

from partita.kit import Client, Counts, DurationSpan, NodeDown, Settings, Span, Stream

_USUAL_TURNS = 6
_RETRY_S = 0.25


class Callers(Settings):
    calls: Counts | None = None
    """Turns per client. By default six, and more while the scenario has more to come."""
    think: DurationSpan = (0.0, 0.02)
    """Before each turn."""

    def simpler(self) -> Iterator[Self]:
        least, most = self.calls or (0, 1)
        for fewer in dict.fromkeys([most // 2, most - 1]):
            if fewer:
                yield self.model_copy(update={"calls": (min(least, fewer), fewer)})


async def take_turns(
    client: Client, settings: Callers, node: int, turn: Callable[[int, Stream], Awaitable[None]]
) -> None:
    """A turn that meets a crashed node is given up."""
    choices, made = client.stream("client {}", node), 0
    count = choices.between(*settings.calls) if settings.calls else _USUAL_TURNS
    while made < count or (not settings.calls and client.more_to_come):
        await client.sleep(choices.seconds(settings.think))
        if client.time_is_up:
            return
        made += 1
        try:
            await turn(node, choices)
        except NodeDown:
            await client.sleep(_RETRY_S)


def some_think(choices: Stream, pause_s: float) -> Span:
    return 0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6)


def roles_in_turn(ids: Sequence[int], first: Sequence[str], then: Sequence[str]) -> dict[int, str]:
    """The roles `first`, and after them those of `then` over and over."""
    return {
        node: first[i] if i < len(first) else then[(i - len(first)) % len(then)]
        for i, node in enumerate(ids)
    }


def having(roles: dict[int, str], role: str) -> list[int]:
    return [node for node, its in roles.items() if its == role]
