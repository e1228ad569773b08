"""A session directory: origins announce their sessions for ever, and listeners let them expire."""

from partita import Node
from partita.v1.session_directory.session_directory_pb2 import (
    Announcement,
    Listing,
    Session,
    WithdrawRequest,
)

from .borders import threshold
from .soft_state import SoftState

PERIOD = 300
TIMEOUT = max(10 * PERIOD, 3_600)
Key = tuple[int, str]
"""A session's origin and name."""


class SessionDirectory(Node):
    def start(self) -> None:
        self.second = self.params["second"]
        self.own: dict[str, Session] = {}
        self.repeats: SoftState[str, None] = SoftState(self.repeat)
        self.newest: dict[Key, int] = {}
        self.heard: SoftState[Key, str] = SoftState(self.report_listing)

    def announce(self, session: Session) -> None:
        self.own[session.name] = session
        self.report_listing((self.id, session.name), session.description)
        self.repeat(session.name)

    def withdraw(self, request: WithdrawRequest) -> None:
        if request.name in self.own:
            self.repeats.drop(request.name)
            self.report_listing((self.id, request.name))
            self.publish(self.own.pop(request.name), deletion=True)

    def repeat(self, name: str) -> None:
        self.publish(self.own[name])
        self.repeats.put(name, None, PERIOD * self.random.uniform(2 / 3, 4 / 3) * self.second)

    def publish(self, session: Session, *, deletion: bool = False) -> None:
        number = self.disk.get("number", 0) + 1
        self.disk["number"] = number
        self.flood(Announcement(origin=self.id, number=number, session=session, deletion=deletion))

    def on_announcement(self, sender: int, message: Announcement) -> None:
        key = message.origin, message.session.name
        if message.origin != self.id and message.number > self.newest.get(key, 0):
            self.newest[key] = message.number
            self.flood(message, sender)
            self.note(key, None if message.deletion else message.session.description)

    def flood(self, message: Announcement, sender: int | None = None) -> None:
        for link in self.links:  # A host has no other link than the sender's.
            if sender not in link.members and message.session.scope > threshold(link):
                self.send(link, message)

    def note(self, key: Key, description: str | None) -> None:
        if description != self.heard.get(key):
            self.report_listing(key, description)
        if description:
            self.heard.put(key, description, TIMEOUT * self.second)
        else:
            self.heard.drop(key)

    def report_listing(self, key: Key, description: str | None = None) -> None:
        origin, name = key
        self.report(Listing(origin=origin, name=name, description=description))
