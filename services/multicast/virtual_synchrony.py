"""Virtual synchrony: a view ends with a flush, and a majority of it agrees on what comes next.

A node obeys only its coordinator, and suspicion is for good, so it never goes back to an earlier
coordinator. That makes a view change one instance of Paxos, with coordinators' ids for ballots.
"""

import json
from collections.abc import Iterable

from google.protobuf.empty_pb2 import Empty

from partita import Node
from partita.v1.multicast.dynamic_group_pb2 import State, Suspicion
from partita.v1.multicast.multicast_pb2 import Delivery, MulticastRequest
from partita.v1.multicast.view_pb2 import View
from partita.v1.multicast.virtual_synchrony_pb2 import (
    Accepted,
    Data,
    Flush,
    Flushed,
    Install,
    Joining,
    Leaving,
    Propose,
)


class ViewState:
    """A node's state in one view. Number 0 means that it is not a member, yet or any longer."""

    def __init__(self, number: int = 0, members: Iterable[int] = ()) -> None:
        self.number = number
        self.members = set(members)
        self.delivered: dict[str, Delivery] = {}
        self.asked_by: set[int] = set()  # Whose Flush waits for an answer.
        self.flushed = False
        self.accepted: Propose | None = None
        # As the coordinator:
        self.leading = False
        self.answers: dict[int, Flushed] = {}
        self.proposed: Install | None = None
        self.votes: set[int] = set()


class VirtualSynchrony(Node):
    def __init__(self) -> None:
        self.view = ViewState()
        self.state: list[str] = []  # The texts of all views that have ended.
        self.outbox: list[str] = []
        self.admitted: set[int] = set()
        self.suspected: set[int] = set()
        self.joining: set[int] = set()
        self.leaving: set[int] = set()

    def start(self) -> None:
        founders = json.loads(self.params["founders"])
        if self.id in founders:
            self.enter(Install(number=1, members=founders, admitted=founders))

    @property
    def trusted(self) -> set[int]:
        return self.view.members - self.suspected

    @property
    def coordinator(self) -> int:
        return min(self.trusted)

    @property
    def joiners(self) -> set[int]:
        return self.joining - self.admitted - self.suspected

    @property
    def is_open(self) -> bool:
        """Says whether this node may send and deliver."""
        return self.is_majority(self.trusted) and not self.view.flushed

    def is_majority(self, nodes: set[int]) -> bool:
        return 2 * len(nodes) > len(self.view.members)

    # Calls, and the news that they cause.

    def multicast(self, request: MulticastRequest) -> None:
        self.outbox.append(request.text)
        self.advance()

    def join(self, request: Empty) -> None:
        self.broadcast(Joining())

    def leave(self, request: Empty) -> None:
        self.broadcast(Leaving())
        self.on_leaving(self.id, Leaving())

    def suspect(self, request: Suspicion) -> None:
        self.suspected.add(request.node)
        self.advance()

    def on_joining(self, sender: int, message: Joining) -> None:
        self.joining.add(sender)
        self.advance()

    def on_leaving(self, sender: int, message: Leaving) -> None:
        self.leaving.add(sender)
        self.advance()

    def advance(self) -> None:
        """Takes each step whose time has come. A minority takes none."""
        if self.is_majority(self.trusted):
            self.send_outbox()
            self.answer_flush()
            if self.coordinator == self.id:
                self.lead()

    # Within a view.

    def send_outbox(self) -> None:
        while self.outbox and self.is_open:
            data = Data(view=self.view.number, text=self.outbox.pop(0))
            for member in sorted(self.view.members - {self.id}):
                self.send(member, data)
            self.on_data(self.id, data)

    def on_data(self, sender: int, message: Data) -> None:
        # What comes too late is in its sender's Flushed, if the sender survives.
        if message.view == self.view.number and self.is_open:
            self.deliver(Delivery(origin=sender, text=message.text))

    def deliver(self, delivery: Delivery) -> None:
        if delivery.text not in self.view.delivered:
            self.view.delivered[delivery.text] = delivery
            self.report(delivery)

    # The view change, as a member.

    def on_flush(self, sender: int, message: Flush) -> None:
        if message.view == self.view.number:
            self.view.asked_by.add(sender)
            self.advance()

    def answer_flush(self) -> None:
        view = self.view
        if self.coordinator in view.asked_by:
            view.asked_by.remove(self.coordinator)
            view.flushed = True
            delivered = view.delivered.values()
            answer = Flushed(view=view.number, delivered=delivered, accepted=view.accepted)
            self.send(self.coordinator, answer)

    def on_propose(self, sender: int, message: Propose) -> None:
        if message.view == self.view.number and sender == self.coordinator:
            self.view.accepted = message
            self.send(sender, Accepted(view=message.view))

    def on_install(self, sender: int, message: Install) -> None:
        stays = self.id in message.members
        if self.view.number and message.number == self.view.number + 1:
            # The coordinator may have died halfway. On FIFO links, this copy also gets to each
            # member ahead of anything that we send in the new view.
            self.broadcast(message)
            if stays:
                for delivery in message.delivered:
                    self.deliver(delivery)
            self.state.extend(self.view.delivered)
            self.view = ViewState()
            if stays:
                self.enter(message)
        elif stays and self.id not in self.admitted:
            self.broadcast(message)
            self.state = list(message.state)
            self.report(State(texts=self.state))
            self.enter(message)

    def enter(self, change: Install) -> None:
        self.view = ViewState(change.number, change.members)
        self.admitted = set(change.admitted)
        self.report(View(number=change.number, members=change.members))
        self.advance()

    # The view change, as the coordinator.

    def lead(self) -> None:
        view = self.view
        if not view.leading and self.next_members() != view.members:
            view.leading = True
            for member in sorted(self.trusted):
                self.send(member, Flush(view=view.number))
        if view.proposed is None and self.trusted <= view.answers.keys():
            view.proposed = self.earlier_change() or self.new_change()
            proposal = Propose(view=view.number, coordinator=self.id, change=view.proposed)
            for member in sorted(self.trusted):
                self.send(member, proposal)

    def next_members(self) -> set[int]:
        return (self.trusted - self.leaving) | self.joiners

    def on_flushed(self, sender: int, message: Flushed) -> None:
        if message.view == self.view.number:
            self.view.answers[sender] = message
            self.advance()

    def earlier_change(self) -> Install | None:
        """Returns the latest change that a member has accepted, which may be installed already."""
        proposals = [a.accepted for a in self.view.answers.values() if a.HasField("accepted")]
        return max(proposals, key=lambda each: each.coordinator).change if proposals else None

    def new_change(self) -> Install:
        answers = self.view.answers.values()
        delivered = {each.text: each for answer in answers for each in answer.delivered}
        return Install(
            number=self.view.number + 1,
            members=sorted(self.next_members()),
            delivered=delivered.values(),
            state=[*self.state, *delivered] if self.joiners else [],
            admitted=sorted(self.admitted | self.joiners),
        )

    def on_accepted(self, sender: int, message: Accepted) -> None:
        if message.view == self.view.number and self.view.proposed:
            self.view.votes.add(sender)
            if self.is_majority(self.view.votes):
                self.on_install(self.id, self.view.proposed)
