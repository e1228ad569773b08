"""A missing extra is refused with the command that installs it."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from partita.cli import extras
from partita.model.errors import InputError
from tests.support import partita

WITHOUT_V8 = "import sys; sys.modules['py_mini_racer'] = None; import partita.__main__"


def test_only_the_svg_export_needs_its_extra():
    command = sys.executable, "-c", WITHOUT_V8
    partita("run", "lcr-worst-case", "--out", "run", command=command)
    exports = "report", "run", "--out", "page.html", "--csv", "events.csv"

    refusal = partita(*exports, "--svg", "d.svg", status=2, command=command).stderr
    assert "--svg needs the extra partita[svg]" in refusal
    assert '-m pip install "partita[svg]"' in refusal
    assert not Path("page.html").exists()

    partita(*exports, command=command)
    assert Path("page.html").exists()


@pytest.mark.parametrize(
    ("origin", "installed", "ending"),
    [
        ({}, [], '"partita[svg]"'),
        ({"url": "file:///p.whl", "archive_info": {}}, [], '"partita[svg] @ file:///p.whl"'),
        (
            {"url": "file:///p", "dir_info": {"editable": True}},
            [],
            '--editable "partita[svg] @ file:///p"',
        ),
        (
            {
                "url": "https://example.org/p",
                "vcs_info": {"vcs": "git", "requested_revision": "v1"},
            },
            ["distributed"],
            '--with-executables-from dask "partita[dask,svg] @ git+https://example.org/p@v1"',
        ),
    ],
)
def test_a_uv_tool_is_installed_again_from_where_it_came(monkeypatch, origin, installed, ending):
    Path("uv-receipt.toml").touch()
    package = SimpleNamespace(read_text=lambda name: json.dumps(origin) if origin else None)
    monkeypatch.setattr("importlib.metadata.distribution", lambda name: package)
    monkeypatch.setattr(sys, "prefix", str(Path.cwd()))
    monkeypatch.setattr(extras, "find_spec", lambda module: module in installed)
    with pytest.raises(InputError) as refusal:
        extras.require_extra("svg", "--svg")
    python = f"3.{sys.version_info.minor}"
    assert str(refusal.value).endswith(f": uv tool install --python {python} {ending}")
