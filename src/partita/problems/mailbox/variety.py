"""The workloads of a search. Most are scripts that end with full buffers or calls that wait."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from partita.kit import Stream
from partita.problems.mailbox.settings import BOXES, MODES, Address, Step, Workload
from partita.problems.mailbox.spans import REACTION_S

_LATE_S = round(1.2 * REACTION_S, 3)


def vary(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any] | None = None
) -> Workload:
    think = (0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6))
    if choices.chance(0.85):
        steps = choices.pick([_one_side_first, _one_side_first, _any_steps])
        script = tuple(steps(choices, nodes[1:], params["capacity"] if params else 1))
        return Workload.model_construct(script=script, think=think)
    return Workload.model_construct(
        rounds=(1, 2),
        addressing=choices.pick(["direct", "indirect", "mixed"]),
        mode=choices.pick(["mixed", "mixed", "mixed", *MODES]),
        think=think,
    )


def _post(choices: Stream, node: int, address: Address) -> Step:
    mode = choices.pick(["buffered", "buffered", "non-blocking", *MODES])
    return Step.model_construct(node=node, post=address, mode=mode)


def _receive(choices: Stream, node: int, address: Address, senders: Sequence[int]) -> Step:
    return Step.model_construct(
        node=address if isinstance(address, int) else node,
        receive=address,
        mode=choices.pick(["buffered", "non-blocking"]),
        sender=choices.pick(senders) if choices.chance(0.4) else None,
    )


def _any_steps(choices: Stream, clients: Sequence[int], capacity: int) -> Iterator[Step]:
    addresses: list[Address] = [*BOXES, *choices.sample(clients, min(2, len(clients)))]
    addresses = list(BOXES) if choices.chance(0.3) else choices.sample(addresses, 2)
    posting = choices.pick([0.6, 0.85])
    for _ in range(choices.between(2, 6 + capacity)):
        address, node = choices.pick(addresses), choices.pick(clients)
        if choices.chance(posting):
            yield _post(choices, node, address)
        else:
            yield _receive(choices, node, address, clients)


def _one_side_first(choices: Stream, clients: Sequence[int], capacity: int) -> Iterator[Step]:
    """The senders or the receivers come when those on the other side have long been waiting."""
    address: Address = clients[0] if choices.chance(0.35) else BOXES[0]
    split = 1 if isinstance(address, int) else choices.between(1, max(1, len(clients) - 1))
    receivers, senders = clients[:split], clients[split:] or clients
    posts = [
        _post(choices, choices.pick(senders), address)
        for _ in range(capacity + choices.between(1, 3))
    ]
    receives = [
        _receive(choices, receivers[turn % split], address, [*senders, *senders, *receivers])
        for turn in range(choices.pick([1, split, split, 3, len(posts)]))
    ]
    early, late = (receives, posts) if choices.chance(0.35) else (posts, receives)
    yield from early
    begun = set()
    for step in late:
        yield step if step.node in begun else step.model_copy(update={"pause": _LATE_S})
        begun.add(step.node)


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    sender, receiver = nodes[-1], nodes[1]
    addresses: tuple[Address, ...] = (receiver, BOXES[0])
    for address in addresses:
        for mode in MODES:
            post = Step.model_construct(node=sender, post=address, mode=mode)
            receive = Step.model_construct(node=receiver, receive=address)
            yield Workload.model_construct(script=(post, post, receive))
