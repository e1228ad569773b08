"""Reads what a program prints: its reports, and its log."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from partita.engine import launch
from partita.engine.incarnation import Incarnation
from partita.model.limits import MAX_LOG_LINE_CHARS
from partita.model.setup import Setup
from partita.model.trace import Blame
from partita.node.contract import contract_of
from partita.node.log import NodeLog

_REPORT = re.compile(r"REPORT[ \t]+(\w+)[ \t]*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_KEPT_LINES = 60

FindAll = Callable[[re.Pattern[str], str], Iterable[re.Match[str]]]


class Output:
    """Turns the lines that one boot prints into reports and log events."""

    def __init__(
        self, setup: Setup, incarnation: Incarnation, find_all: FindAll = re.Pattern.finditer
    ) -> None:
        """`find_all` may raise TimeoutError, with a text like `takes over 1s`."""
        assert setup.solution.program
        self._incarnation, self._find_all = incarnation, find_all
        self._own_protocol = setup.own_protocol
        self._reports = contract_of(setup.api).reports
        own = {"id": str(incarnation.node)}
        self._patterns = [
            (
                each.report,
                re.compile(each.pattern),
                {k: launch.fill(v, own) for k, v in each.fields.items()},
            )
            for each in setup.solution.program.reports
        ]
        self._log = NodeLog(incarnation.log, capped=not setup.standing)
        self._printed: deque[str] = deque(maxlen=_KEPT_LINES)
        self._errors: deque[str] = deque(maxlen=_KEPT_LINES)

    def last_words(self) -> str:
        """Returns the end of the output, with the error output last."""
        return "\n".join([*self._printed, *self._errors])

    def take_printed(self, line: str) -> None:
        line = _plain(line)
        while found := _first_report(line):
            before, name, text, line = found
            self._take_log(before, self._printed)
            self._report_json(name, text)
        self._take_log(line, self._printed)

    def take_error(self, line: str) -> None:
        line = _plain(line)
        self._take_log(line, self._errors)
        found = _REPORT.search(line)
        if found and found[1] in self._reports and line.endswith("}"):
            self._log.write("(that is no report, since it is not on standard output)\n")

    def _take_log(self, line: str, kept: deque[str]) -> None:
        if not (line := line[:MAX_LOG_LINE_CHARS]).strip():
            return
        kept.append(line)
        self._log.write(f"{line}\n")
        for name, pattern, fixed in self._patterns:
            try:
                matches = self._find_all(pattern, line)
            except TimeoutError as error:
                self._patterns = []
                self._refuse(line, f"the pattern for {name} {error} on it")
                return
            for found in matches:
                given = {key: text for key, text in found.groupdict().items() if text is not None}
                self._report_groups(name, fixed | given, line)

    def _report_json(self, name: str, text: str) -> None:
        line = f"REPORT {name} {text}"
        if name not in self._reports and self._own_protocol:
            self._take_log(line, self._printed)
        else:
            self._report(name, lambda message: json_format.Parse(text or "{}", message), line)

    def _report_groups(self, name: str, groups: Mapping[str, str], line: str) -> None:
        def fill(message: Message) -> None:
            fields = message.DESCRIPTOR.fields_by_name
            json_format.ParseDict({k: _value(fields.get(k), v) for k, v in groups.items()}, message)

        self._report(name, fill, line)

    def _report(self, name: str, fill: Callable[[Message], object], line: str) -> None:
        if name not in self._reports:
            known = ", ".join(self._reports) or "none"
            self._refuse(line, f"this lab has no such report (it has {known})")
            return
        try:
            fill(message := self._reports[name]())
        except (json_format.ParseError, RecursionError) as error:
            self._refuse(line, f"it is no {name} in protobuf JSON: {' '.join(str(error).split())}")
        else:
            self._incarnation.report(name, message.SerializeToString())

    def _refuse(self, line: str, reason: str) -> None:
        message = f"the line `{line[:200]}` cannot be read as a report, since {reason[:300]}"
        self._incarnation.fail(Blame("exception", message.removesuffix(".")))


def _plain(line: str) -> str:
    return _COLOUR.sub("", line).rstrip("\r")


def _first_report(line: str) -> tuple[str, str, str, str] | None:
    """Returns the text before a report, its name, its JSON and the text after it.

    Python writes a line and its newline apart, so two threads' lines can run together. Therefore
    a whole report also counts if it follows other text without a space.
    """
    for found in _REPORT.finditer(line):
        before, text = line[: found.start()], line[found.end() :]
        begins_the_line = not before.strip()
        if not begins_the_line and before[-1] in " \t'\"`":
            continue
        with suppress(ValueError, RecursionError):
            _, end = json.JSONDecoder().raw_decode(text)
            if text.startswith("{"):
                return before, found[1], text[:end], text[end:]
        if begins_the_line and text[:1] in ("{", ""):
            return before, found[1], text, ""
    return None


def _value(field: Any, text: str) -> object:
    """Returns a group's text as JSON data. Protobuf reads numbers from text, but not booleans."""
    if field and field.is_repeated:
        return re.findall(r"[^\s,;\[\](){}'\"]+", text)
    if field and field.type == field.TYPE_BOOL:
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
    return text
