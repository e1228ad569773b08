"""The tutorials do what they say, and the manual's links lead somewhere.

A block marked `file=` is saved, or applied if it is a diff. Each line of an `sh` block is run, and
each line of a `text` block must be in what the block before it printed. A block marked `example=`
shows a file of the tutorial's folder in examples/, in a copy of which it runs. A block marked
`shown=` is part of a file that an earlier command wrote.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from scripts import kit_reference
from tests.support import ROOT, partita

BLOCK = re.compile(
    r"^```(\w+) ?(?:(file|example|shown)=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL
)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize(
    "name",
    [
        *("first-lab", "first-experiment", "first-own-lab"),
        pytest.param("first-assignment", marks=pytest.mark.docker),
        pytest.param("existing-assignment", marks=[pytest.mark.docker, pytest.mark.soak]),
    ],
)
def test_the_tutorial(name, cluster_name):
    page, printed = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8"), ""
    blocks = BLOCK.findall(page)
    assert len(blocks) == page.count("```") // 2
    if (ROOT / "examples" / name).is_dir():
        shutil.copytree(ROOT / "examples" / name, ".", dirs_exist_ok=True)
    for kind, mark, file, text in blocks:
        if mark == "example":
            continue
        if mark == "shown":
            assert text in Path(file).read_text(encoding="utf-8")
        elif kind == "diff":
            gone, source = re.sub("(?m)^-", "", text), Path(file).read_text(encoding="utf-8")
            assert gone in source
            Path(file).write_text(source.replace(gone, ""), encoding="utf-8")
        elif file:
            Path(file).write_text(text, encoding="utf-8")
        elif kind == "sh":
            printed = "".join(map(run, text.splitlines()))
        else:
            assert all(line in printed for line in text.splitlines()), printed
    for made in re.findall(r"`(\w+/[\w/]*(?:\.\w+)?)`", page):
        assert Path(made).exists()


def test_a_tutorial_shows_its_example_as_it_is():
    page = (ROOT / "docs/existing-assignment.md").read_text(encoding="utf-8")
    shown = {file: text for _, mark, file, text in BLOCK.findall(page) if mark == "example"}
    folder = ROOT / "examples/existing-assignment"
    assert shown and shown == {file: (folder / file).read_text(encoding="utf-8") for file in shown}


def run(line):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "partita"
    return partita(*arguments, status=int(line.partition("# exits with ")[2] or 0)).text


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?(\S*?)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_kit_is_documented_as_it_is():
    page = kit_reference.PAGE.read_text(encoding="utf-8")
    assert page == kit_reference.page(), kit_reference.__doc__


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
