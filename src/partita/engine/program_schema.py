"""Defines the keys of `partita.yaml`, which a scenario or a part also takes under `program:`."""

import os
import re
import shlex
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from partita.engine.launch import PEER_LISTS
from partita.engine.program_checks import check_program
from partita.engine.settings import Duration, KeyProblem, Settings, at, parse_whole
from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.limits import MAX_SCENARIO_BYTES, MAX_START_TIMEOUT_S
from partita.model.program import Adapter, PeerList, Program, ProgramKeys, ReportPattern

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|(^|\s)[~#]|^\s*(\w+=|(exec|source|\.)\s)")
_IMAGE = re.compile(r"[a-z0-9][\w./:@-]{0,254}", re.ASCII)
_VARIABLE = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


def _parse_text(value: object) -> str:
    """Reads a text. YAML takes an unquoted `{id}` for a mapping, and nothing for null."""
    if isinstance(value, Mapping) and list(value.values()) == [None]:
        return f"{{{next(iter(value))}}}"
    if isinstance(value, Mapping | list | tuple):
        raise ValueError("this takes a text. Put it in quotes if it has a colon or a bracket.")
    if "\0" in (text := "" if value is None else str(value)):
        raise ValueError("this has a NUL character.")
    return text


def _parse_command(value: object) -> str | tuple[str, ...]:
    listed = tuple(map(_parse_text, value)) if isinstance(value, list | tuple) else None
    text = "" if listed is not None else _parse_text(value).strip()
    try:
        words = listed or shlex.split(text, comments=bool(re.search(r"(^|\s)#", text)))
    except ValueError:
        raise ValueError("this has a quote that is not closed, or ends in \\.") from None
    if not words or not words[0]:
        raise ValueError("write the command that starts one node, like `python server.py`.")
    return listed or text


def _parse_build(value: object) -> str:
    """Reads a script, or a list of steps that run in turn until one fails."""
    if not isinstance(value, list | tuple):
        return _parse_text(value).strip()
    return "\n".join(_parse_text(step).strip() for step in value)


def _parse_image(value: object) -> str:
    if not _IMAGE.fullmatch(image := _parse_text(value).strip()):
        raise ValueError(f"{image[:60]!r} is not the name of an image, like golang:1.22.")
    return image


def _parse_env(value: object) -> dict[str, str]:
    """Reads a mapping or, as in a Compose file, a list like `[ID=1]`."""
    if isinstance(value, list) and all(isinstance(each, str) and "=" in each for each in value):
        value = dict(each.split("=", 1) for each in value)
    if not isinstance(value, Mapping):
        raise ValueError('this needs names and values, as in {ID: "{id}"}.')
    env = {}
    for name, text in value.items():
        if not _VARIABLE.fullmatch(str(name)):
            raise KeyProblem(f"{str(name)[:60]!r} is not the name of a variable.", name)
        try:
            env[name] = _parse_text(text)
        except ValueError as error:
            raise KeyProblem(str(error), name) from None
    return env


def _parse_pattern(value: object) -> str:
    """Reads a regular expression, in which `(?<name>…)` is a named group too."""
    if not (pattern := re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", _parse_text(value).rstrip("\n"))):
        raise ValueError(r"write a regular expression, like 'leader is (?P<id>\d+)'.")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"this is not a regular expression: {error}.") from None
    return pattern


def _parse_patterns(value: object) -> list[object]:
    listed = value if isinstance(value, list | tuple) else [value]
    return [each if isinstance(each, Mapping) else {"pattern": each} for each in listed]


def _parse_file(value: object) -> object:
    if isinstance(value, Mapping) and any(value.values()):
        if {str(key).lower() for key in value} <= {"text", "template"}:
            return value
        raise ValueError("write the file's text after `|`, or name it: {template: node.conf.in}.")
    return {"text": value}


def _parse_metrics(value: object) -> str:
    if not re.fullmatch(r"/[!-~]{0,200}", path := _parse_text(value).strip()):
        raise ValueError("write the page's path, like /metrics. Its port is {metrics_port}.")
    return path


def path_below(path: str) -> str:
    """Returns the path in its plain form. Raises InputError if it leaves its folder."""
    parts = PurePosixPath(path.replace("\\", "/"))
    if not parts.parts or parts.is_absolute() or ".." in parts.parts or ":" in path or "\0" in path:
        raise InputError(f"{path[:100]!r} must be a path inside the folder, like conf/node.json.")
    return str(parts)


Text = Annotated[str, BeforeValidator(_parse_text)]


class PeersSection(Settings):
    format: Text = PeerList().format
    separator: Text = PeerList().separator
    with_self: bool = Field(False, alias="self")

    @model_validator(mode="after")
    def _has_separator(self) -> Self:
        if not self.separator:
            raise KeyProblem('write the separator in quotes, like " " or ";".', "separator")
        return self


class PatternSection(Settings):
    pattern: Annotated[str, BeforeValidator(_parse_pattern)]
    fields: dict[str, Text] = Field(default_factory=dict)


class FileSection(Settings):
    text: Text = ""
    template: Text = ""


Patterns = Annotated[tuple[PatternSection, ...], BeforeValidator(_parse_patterns)]
Port = Annotated[int, BeforeValidator(lambda value: parse_whole(value, "a port", 1, 65535))]
File = Annotated[FileSection, BeforeValidator(_parse_file)]


class ProgramSection(Settings):
    command: Annotated[str | tuple[str, ...], BeforeValidator(_parse_command)] | None = None
    build: Annotated[str, BeforeValidator(_parse_build)] | None = None
    image: Annotated[str, BeforeValidator(_parse_image)] | None = None
    env: Annotated[dict[str, str], BeforeValidator(_parse_env)] | None = None
    files: dict[str, File] | None = None
    peers: PeersSection | None = None
    reports: dict[str, Patterns] | None = None
    port: Port | None = None
    metrics: Annotated[str, BeforeValidator(_parse_metrics)] | None = None
    start_timeout: Annotated[Duration, Field(gt=0, le=MAX_START_TIMEOUT_S)] | None = None
    adapter: Text | None = None

    def checked(
        self,
        folder: Path,
        algorithm: Algorithm | None = None,
        read: Callable[[str], bytes] | None = None,
    ) -> ProgramKeys:
        """Returns the keys with their templates read in. Raises KeyProblem.

        Paths start from `folder`, unless `read` supplies the templates. With an algorithm, the
        names of parameters, roles and reports are checked too.
        """
        files = {}
        for path, file in (self.files or {}).items():
            with at("files", path):
                text = file.text
                if file.template:
                    text = _template(path_below(file.template), folder, read)
                files[path_below(path)] = FileSection(text=text)
        section = self.model_copy(update={"files": files or None})
        reports = check_program(section.program(), algorithm)
        values = section.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        if files:
            values["files"] = {path: file.text for path, file in files.items()}
        if reports:
            values["reports"] = _reports_data(reports)
        if self.peers:  # Even the usual spelling takes the place of a folder's own.
            values["peers"] = self.peers.model_dump(by_alias=True)
        if self.adapter:
            values["adapter"] = os.path.normpath(adapter := folder.resolve() / self.adapter)
            if not self.adapter.lower().endswith(".py"):
                raise KeyProblem("an adapter is a Python file, like adapter.py.", "adapter")
            # A stored scenario has an absolute path, and must open after the file has gone.
            if not (read or Path(self.adapter).is_absolute() or os.path.isfile(adapter)):  # noqa: PTH113
                raise KeyProblem(f"there is no file {folder / self.adapter}.", "adapter")
        return ProgramKeys(values, os.path.normpath(folder.resolve() / values.pop("folder", "")))

    def program(self, adapter: Adapter | None = None, protos: bytes = b"") -> Program:
        peers = PeerList(**dict(self.peers)) if self.peers else PeerList()
        command, shell = self.command or (), False
        if isinstance(command, str):
            shell = _needs_shell(command, peers)
            command = (command,) if shell else tuple(shlex.split(command))
        return Program(
            command=command,
            shell=shell,
            build=self.build or "",
            image=self.image or "",
            env=self.env or {},
            files={path: file.text for path, file in (self.files or {}).items()},
            peers=peers,
            reports=tuple(
                ReportPattern(report, each.pattern, each.fields)
                for report, patterns in (self.reports or {}).items()
                for each in patterns
            ),
            port=self.port or 0,
            metrics_path=self.metrics or "",
            start_timeout_s=self.start_timeout or Program().start_timeout_s,
            adapter=adapter,
            protos=protos,
        )


class ScenarioProgram(ProgramSection):
    folder: Text | None = None
    """Where the program is, if not beside the scenario."""


EvenIfEmpty = BeforeValidator(lambda value: value or {})
"""For a `program:` key. With nothing after it, it still says that the solution is a program."""


def _needs_shell(command: str, peers: PeerList) -> bool:
    quoted = _QUOTED.findall(command)
    expands = any(text[0] == '"' and re.search("[$`]", text) for text in quoted)
    # Splitting would lose the quotes that keep a list with spaces in one word.
    kept_whole = peers.separator.isspace() and any(text[1:-1] in PEER_LISTS for text in quoted)
    continued = "\\\n" in quoted
    unquoted = _QUOTED.sub("_", command)
    return expands or kept_whole or continued or bool(_SHELL_SYNTAX.search(unquoted))


def _template(name: str, folder: Path, read: Callable[[str], bytes] | None) -> str:
    try:
        data = read(name) if read else (folder / name).read_bytes()
    except (KeyError, OSError):
        raise InputError(f"there is no file {folder / name}.") from None
    if len(data) > MAX_SCENARIO_BYTES:
        raise InputError(f"{name} is larger than {MAX_SCENARIO_BYTES >> 20} MiB.")
    return plain_text(name, data)


def plain_text(name: str, data: bytes) -> str:
    """Decodes a file, with plain line ends. Raises InputError unless it is UTF-8."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{name} is not plain text. Save it as UTF-8.")
    return text.replace("\r\n", "\n")


def _reports_data(reports: tuple[ReportPattern, ...]) -> dict[str, list[Any]]:
    data: dict[str, list[Any]] = {}
    for each in reports:
        whole = {"pattern": each.pattern, "fields": dict(each.fields)}
        data.setdefault(each.report, []).append(whole if each.fields else each.pattern)
    return data
