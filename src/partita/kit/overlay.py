"""The `knowledge` property: in an overlay, a node may send only to ids that it has learnt."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.engine.assumptions import Model, views
from partita.engine.history import History, parse
from partita.engine.properties import CheckResult, Finding, NotJudged, Property
from partita.model.trace import Deliver, Invoke, Send
from partita.node.contract import rpcs_of

_CACHED_MESSAGES = 4_096


def knowledge(model: Model, service: ServiceDescriptor, *id_fields: str) -> Property:
    """Returns the property that a node sends only to ids that it has learnt.

    `model` and `service` are the algorithm's: they say whom a node knows at boot, and which peer
    messages there are. `id_fields` name the fields that hold node ids, at any depth of a peer
    message or a client's call.

    A message teaches only the ids that its sender knew, or a guess could be passed round until it
    counts. What a node has learnt may be on its disk, so it still knows it after a restart.
    """
    rpcs = rpcs_of(service)
    kinds = [*(rpc.request for rpc in rpcs), *(rpc.response for rpc in rpcs if not rpc.one_way)]
    peer_messages = {kind.DESCRIPTOR.name: kind for kind in kinds}

    def check(history: History) -> CheckResult:
        at_boot = views(model, history.nodes, history.scenario.topology)
        known = {node: set(view.nodes) for node, view in at_boot.items()}
        taught_by_message: dict[int, tuple[int, ...]] = {}

        @lru_cache(maxsize=_CACHED_MESSAGES)
        def named(type: str, data: bytes) -> tuple[int, ...]:
            return tuple(_ids(parse(peer_messages[type], data), id_fields))

        for at, event in history.merged(Send, Deliver, Invoke):
            assert isinstance(event, Send | Deliver | Invoke)
            ids = known.get(event.node)
            if ids is None:  # Only a damaged trace has such a node.
                continue
            if isinstance(event, Deliver):
                ids.update(taught_by_message.pop(event.message, ()))
            elif isinstance(event, Invoke):
                if call := history.call_by_number.get(event.call):
                    ids.update(_ids(call.request, id_fields))
            elif event.type in peer_messages:
                if event.to not in ids:
                    where = f" from {event.where}" if event.where else ""
                    return Finding(
                        f"node {event.node} sent {event.type} to node {event.to}{where}, but did "
                        "not know that id: not from boot, a call, or a node that knew it",
                        (at,),
                    )
                told = named(event.type, event.data)
                taught_by_message[event.message] = (event.node, *ids.intersection(told))
        return None if history.peer_sends else NotJudged("no node sent a message")

    return Property(
        "knowledge",
        "A node sends only to ids that it knew at boot, has heard from, or has been told of.",
        check,
        from_boot=True,
    )


def _ids(message: Message, names: Collection[str]) -> Iterator[int]:
    """Yields the values of the fields with these names, at any depth of the message."""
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
