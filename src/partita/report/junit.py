"""Writes results as JUnit XML, which CI services show."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from partita.report.files import os_errors_as

_TAGS = {
    "fail": "failure",
    "inconclusive": "error",
    "not reached": "skipped",
    "not-judged": "skipped",
}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Case:
    name: str
    verdict: str
    message: str = ""
    details: str = ""


def write_junit(path: Path, suites: Mapping[str, Sequence[Case]]) -> None:
    root = Element("testsuites", name="partita")
    for name, cases in suites.items():
        tags = [_TAGS.get(case.verdict) for case in cases]
        counts = {key: str(tags.count(tag)) for key, tag in _COUNTS.items()}
        suite = SubElement(root, "testsuite", counts, name=name, tests=str(len(cases)))
        for case in cases:
            element = SubElement(suite, "testcase", classname=name, name=case.name)
            if case.verdict == "not reached":
                SubElement(element, "skipped", message="an earlier step did not pass")
            elif tag := _TAGS.get(case.verdict):
                outcome = SubElement(element, tag, message=_NOT_XML.sub("?", case.message))
                outcome.text = _NOT_XML.sub("?", case.details)
    indent(root)
    with os_errors_as(f"--junit: cannot write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
