"""Writes docs/kit.md from the source of `partita.kit`: `python -m scripts.kit_reference`."""

from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/kit.md"
_HEAD = """\
# The lab kit

`python -m scripts.kit_reference` writes this page from the code. Begin with
[the tutorial](first-own-lab.md) and [Labs of your own](labs.md), and look names up here.
"""
TOPICS = {
    "The spec": "Algorithm Problem Model minority Search Display Formula ProgramSupport",
    "Workloads": "ClosedLoop Session Workload Client NodeDown Stream Turns Backoff Probes Request",
    "Settings": "Parameters Settings Varies Pauses Fixed Duration DurationSpan Counts Rate NodeId "
    "NodeIds Word KeyProblem",
    "Properties": "safety liveness Property Finding NotJudged CheckResult Need",
    "History": "History Call Returned Retried Reported Sent Delivered Injected Uptime in_order "
    "last_before group_by per_history parse",
    "Ready properties and needs": "majority_answers calls_return message_cost formula_cost "
    "when_calm only_kept_if in_loads_too sees_all_calls no_crash_or_loss sends_in_order",
}
"""The names of `partita.kit` by heading. Any other goes under the last heading, "More"."""
_DATA_ONLY = {"Algorithm", "Problem", "Model", "Scenario", "Fault", "Shape", "Topology", "Routing"}
"""Classes whose methods are the harness's own."""
_HANDED_TO_LABS = {"Client", "History", "Session", "Stream"}
_LONGEST_DEFAULT = 40


def _text(member: griffe.Object) -> str:
    return member.docstring.value if member.docstring else ""


def _parameters(function: griffe.Function) -> str:
    parts: list[str] = []
    for each in function.parameters:
        if each.name in ("self", "cls"):
            continue
        is_variadic = each.kind is griffe.ParameterKind.var_positional
        has_star = any(part.startswith("*") for part in parts)
        if each.kind is griffe.ParameterKind.keyword_only and not has_star:
            parts.append("*")
        if is_variadic:
            part = f"*{each.name}"
        elif each.kind is griffe.ParameterKind.var_keyword:
            part = f"**{each.name}"
        else:
            part = each.name
        if each.annotation:
            part += f": {each.annotation}"
        if each.default and not part.startswith("*"):
            part += f" = {_default(each.default, function)}"
        parts.append(part)
    return ", ".join(parts)


def _default(value: str | griffe.Expr, owner: griffe.Object) -> str:
    """Returns a default as source text, with a private constant replaced by its value."""
    constant = owner.module.members.get(str(value)) if str(value).startswith("_") else None
    text = str(constant.value if isinstance(constant, griffe.Attribute) else value)
    return "…" if len(text) > _LONGEST_DEFAULT or text.startswith(("_", "field(")) else text


def _signature(member: griffe.Object) -> str:
    if isinstance(member, griffe.Function):
        kinds = [
            label for label in ("classmethod", "staticmethod", "async") if label in member.labels
        ]
        return " ".join([*kinds, f"{member.name}({_parameters(member)}) -> {member.returns}"])
    assert isinstance(member, griffe.Attribute)
    signature = member.name + (f": {member.annotation}" if member.annotation else "")
    owner = member.parent
    is_field = isinstance(owner, griffe.Class) and ("dataclass" in owner.labels or owner.bases)
    if is_field and member.value is not None:
        signature += f" = {_default(member.value, member)}"
    return signature


def _members(kind: griffe.Class) -> Iterator[griffe.Object]:
    """Yields a class's fields, and its other public members that have a docstring."""
    for name, member in kind.members.items():
        if name.startswith("_") or not isinstance(member, griffe.Function | griffe.Attribute):
            continue
        is_field = isinstance(member, griffe.Attribute) and "property" not in member.labels
        if is_field and (member.docstring or "dataclass" in kind.labels or kind.bases):
            if name != "model_config":
                yield member
        elif member.docstring and kind.name not in _DATA_ONLY:
            yield member


def _is_made_by_labs(kind: griffe.Class) -> bool:
    """Returns True if labs call a class's own constructor. A dataclass's fields say it all."""
    return "dataclass" not in kind.labels and kind.name not in _HANDED_TO_LABS


def _entry(member: griffe.Object) -> Iterator[str]:
    yield from (f"### `{member.name}`", "")
    if isinstance(member, griffe.Function):
        yield from ("```python", _signature(member), "```", "")
    if isinstance(member, griffe.Class):
        bases = [str(base) for base in member.bases if str(base) in ("Workload", "Settings")]
        constructor = member.members.get("__init__")
        if bases:
            yield from (f"A subclass of `{bases[0]}`.", "")
        elif isinstance(constructor, griffe.Function) and _is_made_by_labs(member):
            yield from ("```python", f"{member.name}({_parameters(constructor)})", "```", "")
    if text := _text(member):
        yield from (text, "")
    if isinstance(member, griffe.Class) and (members := list(_members(member))):
        for each in members:
            yield f"- `{_signature(each)}` {' '.join(_text(each).split())}".rstrip()
        yield ""


def _public(module: griffe.Module) -> dict[str, griffe.Object]:
    """Returns what a module exports or, with no `__all__`, what it defines."""
    found = {}
    for name, member in module.members.items():
        if module.exports is not None:
            is_public = name in map(str, module.exports)
        else:
            is_public = not member.is_alias and not name.startswith("_")
        if is_public and name != "Field":
            found[name] = member.final_target if isinstance(member, griffe.Alias) else member
    return found


def sections() -> Iterator[tuple[str, str, list[griffe.Object]]]:
    """Yields each heading of the page, with its introduction and its entries."""
    kit = griffe.load("partita", search_paths=[ROOT / "src"], allow_inspection=False)["kit"]
    core = _public(kit)
    rest = dict(core)
    for topic, names in TOPICS.items():
        yield topic, "", [rest.pop(name) for name in names.split()]
    yield "More", "`partita.kit` also has pydantic's `Field`.", list(rest.values())
    for name, module in sorted(kit.modules.items()):
        own = [member for key, member in _public(module).items() if key not in core]
        documented = [member for member in own if member.docstring or module.exports]
        if documented and not name.startswith("_"):
            yield f"`partita.kit.{name}`", _text(module), documented


def page() -> str:
    """Returns the text of docs/kit.md."""
    lines = [_HEAD]
    for heading, introduction, members in sections():
        lines += [f"## {heading}", ""]
        if introduction:
            lines += [introduction, ""]
        for member in members:
            lines += _entry(member)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
