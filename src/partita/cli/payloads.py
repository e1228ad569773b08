"""Reads and writes the bytes fields of a call as files, where JSON would have base64."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from google.protobuf.message import Message

from partita.model.errors import InputError, resolve
from partita.model.limits import MAX_MESSAGE_BYTES
from partita.model.units import plural
from partita.report.files import os_errors_as


@dataclass(frozen=True)
class BytesField:
    name: str
    path: Path

    @classmethod
    def named(cls, option: str, text: str, kind: type[Message]) -> Self:
        fields = kind.DESCRIPTOR.fields
        names = [f.name for f in fields if f.type == f.TYPE_BYTES and not f.is_repeated]
        if not names:
            raise InputError(f"{option}: {kind.DESCRIPTOR.name} has no field of bytes.")
        name, _, path = text.partition("=")
        if not path:
            raise InputError(f"{option} takes a field and a path, as in {names[0]}=notes.txt.")
        return cls(resolve(name, names, "field"), Path(path).expanduser())

    def fill(self, request: Message) -> None:
        with os_errors_as(f"cannot read {self.path}"), self.path.open("rb") as file:
            setattr(request, self.name, file.read(MAX_MESSAGE_BYTES + 1))
        if request.ByteSize() > MAX_MESSAGE_BYTES:
            most = MAX_MESSAGE_BYTES >> 20
            raise InputError(f"{self.path} is too large: a call holds at most {most} MiB.")

    def save(self, response: Message) -> dict[str, str]:
        """Writes the field to its file, and returns what to print in its place.

        A response with nothing in it, as for a thing that was not found, must not empty a file that
        is there.
        """
        if not response.ByteSize():
            return {self.name: "not saved"}
        data = getattr(response, self.name)
        with os_errors_as(f"cannot write {self.path}"):
            self.path.write_bytes(data)
        return {self.name: f"{plural(len(data), 'byte')}, saved as {self.path}"}
