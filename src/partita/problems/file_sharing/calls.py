"""Reads the clients' calls from a trace, and tells from them who shared which file when."""

from dataclasses import dataclass, field
from typing import Any

from partita.kit import Call, History, group_by, per_history
from partita.kit.client_nodes import CallSpan
from partita.kit.text import quoted
from partita.problems.file_sharing.uptimes import uptimes_of


@dataclass(slots=True, eq=False)
class FileCall(CallSpan):
    """A Publish, Search, Download or Leave, with what its request and response say of a file."""

    rpc: str
    name: str = ""
    holders: list[int] = field(default_factory=list)
    """Those that a Search returned, or that a Download was given."""
    content: bytes | None = None
    """What a Publish was given, or what a Download found."""

    @classmethod
    def of(cls, call: Call[Any, Any]) -> "FileCall":
        made = cls(call.at, call.node, call.rpc, returned_at=call.returned_at)
        response = call.response
        if call.rpc != "Leave":
            made.name = call.request.name
        if call.rpc == "Publish":
            made.content = call.request.content
        elif call.rpc == "Search" and response is not None:
            made.holders = list(dict.fromkeys(response.holders))
        elif call.rpc == "Download":
            made.holders = list(call.request.holders)
            if response is not None and response.found:
                made.content = response.content
        return made

    def __str__(self) -> str:
        return f"node {self.node}'s {self.rpc} of {quoted(self.name)}"


class FileCalls:
    def __init__(self, history: History) -> None:
        self.by_call = {call: FileCall.of(call) for call in history.calls()}
        by_rpc = group_by(self.by_call.values(), lambda call: call.rpc)
        self.searches, self.downloads = by_rpc["Search"], by_rpc["Download"]
        self.finished_searches = [each for each in self.searches if each.returned_at]
        self.publishes = group_by(by_rpc["Publish"], lambda publish: publish.name)
        self.leaves = group_by(by_rpc["Leave"], lambda leave: leave.node)
        self._has_all_calls = history.has_all_calls
        self._uptimes = uptimes_of(history)

    def knows_all_of(self, name: str) -> bool:
        """Returns False for a name that may have been published before this load."""
        return self._has_all_calls or name in self.publishes

    def published(self, node: int, name: str, before: int) -> list[FileCall]:
        """Returns the node's calls of Publish for this name that began before that position."""
        return [p for p in self.publishes.get(name, ()) if p.node == node and p.at < before]

    def sharing_during(self, call: FileCall) -> dict[int, FileCall]:
        """Returns the nodes that surely shared the file all through a call, with each Publish."""
        return {
            publish.node: publish
            for publish in self.publishes.get(call.name, ())
            if publish.returned_before(call.at)
            and self._uptimes.is_up(publish.node, publish.at, call.last)
            and all(
                leave.at > call.last or leave.returned_before(publish.at)
                for leave in self.leaves.get(publish.node, ())
            )
        }

    def withdrawn(self, node: int, name: str, since: int, until: int) -> FileCall | None:
        """Returns a Leave that had surely ended the node's sharing for all that time, if any."""
        published = self.published(node, name, until)
        for leave in self.leaves.get(node, ()):
            if leave.returned_before(since) and all(p.returned_before(leave.at) for p in published):
                return leave
        return None


calls_of = per_history(FileCalls)
