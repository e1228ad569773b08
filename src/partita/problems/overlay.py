"""In an overlay, a node may write to any id that it has learnt, and to no other."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from google.protobuf.message import Message

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse
from partita.kit.topology import views
from partita.kit.trace import Deliver, Invoke, Send
from partita.problems import find

_REMEMBERED_MESSAGES = 4_096


def knowledge(*id_fields: str) -> Property:
    """`id_fields` name the fields, at any depth of a message or a call, that hold node ids.

    A message teaches only those that its sender knew, or a guess could be passed round until it
    counts. What a node has learnt may be on its disk, so it still knows it after a restart.
    """

    def check(history: History) -> CheckResult:
        scenario = history.scenario
        algorithm = find(scenario.algorithm)
        contract = algorithm.contract
        layout = views(algorithm.model, scenario.nodes, scenario.topology)
        known = {node: set(view.nodes) for node, view in layout.items()}
        teaches: dict[int, tuple[int, ...]] = {}

        @lru_cache(maxsize=_REMEMBERED_MESSAGES)
        def named(type: str, data: bytes) -> tuple[int, ...]:
            return tuple(_ids(parse(contract.peer_messages[type], data), id_fields))

        for position, event in history.merged(Send, Deliver, Invoke):
            if isinstance(event, Invoke | Deliver | Send) and event.node not in known:
                continue  # Only a damaged trace has such a node, or an rpc that is not below.
            if isinstance(event, Invoke) and event.rpc in contract.client_rpcs:
                request = parse(contract.client_rpcs[event.rpc].request, event.data)
                known[event.node].update(_ids(request, id_fields))
            elif isinstance(event, Deliver):
                known[event.node].update(teaches.pop(event.message, ()))
            elif isinstance(event, Send) and event.type in contract.peer_messages:
                ids = known[event.node]
                if event.to not in ids:
                    where = f" from {event.where}" if event.where else ""
                    return Finding(
                        f"node {event.node} sent {event.type} to node {event.to}{where}, but did "
                        "not know that id: not from boot, a call, or a node that knew it",
                        (position,),
                    )
                told = named(event.type, event.data)
                teaches[event.message] = (event.node, *ids.intersection(told))
        return None if history.peer_sends else NotJudged("no node sent a message")

    return Property(
        "knowledge",
        "A node sends only to ids that it knew at boot, has heard from, or has been told of.",
        check,
        from_boot=True,
    )


def _ids(message: Message, names: Collection[str]) -> Iterator[int]:
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            values = [*value, *value.values()]
        else:
            values = value if field.is_repeated else [value]
        for each in values:
            if isinstance(each, Message):
                yield from _ids(each, names)
            elif field.name in names:
                yield each
