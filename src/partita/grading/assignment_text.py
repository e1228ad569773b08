"""Writes an assignment back as one file that needs no other, with or without its private parts."""

from typing import Any

import yaml

from partita.engine import lab_folder
from partita.engine.scenario_file import scenario_data
from partita.grading.assignment import Assignment
from partita.grading.course_files import adapter_data
from partita.grading.part import Part
from partita.model.errors import InputError
from partita.model.limits import MAX_SCENARIO_BYTES
from partita.model.units import format_duration


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines as a block, so that people can read it, and uses no alias."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(assignment: Assignment, *, private: bool) -> str:
    limit_s = assignment.time_limit_s
    data = _given(
        title=assignment.title,
        python=assignment.python,
        images=list(assignment.images),
        time_limit=limit_s and format_duration(limit_s),
        parts=[
            _part_data(part) if private else _public_part_data(part) for part in assignment.parts
        ],
    )
    if len((text := yaml_text(data)).encode()) > MAX_SCENARIO_BYTES:
        raise InputError(
            f"with its adapters and provided files, the assignment has more than "
            f"{MAX_SCENARIO_BYTES >> 20} MiB. Put what is large into an image."
        )
    return text


def yaml_text(data: Any) -> str:
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def _public_part_data(part: Part) -> dict[str, Any]:
    """Returns the part for the students' copy, beside which they get a copy of a lab's folder."""
    data = _part_data(part.public)
    if part.algorithm in lab_folder.loaded:
        data["algorithm"] = f"{lab_folder.COPIES}/{part.algorithm}"
    return data


def _part_data(part: Part) -> dict[str, Any]:
    data = _given(
        name=part.name,
        algorithm=part.algorithm,
        file=part.file,
        points=part.points,
        stages=dict(part.stages),
        params=dict(part.params),
        scenarios=[scenario_data(each) for each in part.scenarios],
        plain_grpc=part.plain_grpc,
        own_protocol=part.own_protocol,
        settle=part.settle_s and format_duration(part.settle_s),
    )
    if part.program is not None:
        data["program"] = dict(part.program)
    hidden = _given(
        seeds=list(part.private_seeds),
        scenarios=[scenario_data(each) for each in part.private_scenarios],
        withheld=list(part.withheld),
    )
    return data | _given(
        private=hidden,
        provided={name: text.decode() for name, text in part.provided.items()},
        adapter=part.adapter and adapter_data(part.adapter),
    )


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
