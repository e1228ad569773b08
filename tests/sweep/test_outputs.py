"""One sweep by the real command: a right solution against a wrong one with an awkward name."""

import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import partita, partita_json
from tests.sweep.sweeping import rows

NAME = "=1+1 <b>$x$.py"
WRONG = """
from partita import Node

class Greedy(Node):
    def acquire(self, request): pass
    def release(self, request): pass
    def on_request(self, sender, message): pass
    def on_reply(self, sender, message): pass
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The folder that it ran in, and what it printed."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / NAME).write_text(WRONG)
    options = "--vary", "nodes=3,5", "--impl", "reference", "--impl", NAME, "--seeds", 2
    done = partita("sweep", "mutex-cost", *options, "--out", "out", cwd=folder, status=1)
    return folder, done.stdout


def test_the_command_that_it_prints_makes_the_same_run(swept):
    folder, printed = swept
    assert "4 points × 2 seeds on sim: 4 passed, 4 failed" in printed
    command = next(line for line in printed.splitlines() if "partita run" in line)
    again = partita_json(*shlex.split(command)[1:], cwd=folder, status=1)
    row = next(r for r in rows((folder / "out/results.csv").read_bytes()) if r["violated"])
    assert again["violations"][0]["message"] == row["reason"]
    assert row["scenario"] in command


def test_a_name_stays_text_in_the_table_and_the_plot(swept):
    out = swept[0] / "out"
    table = rows((out / "results.csv").read_bytes())
    assert {row["impl"] for row in table} == {"reference", f"'{NAME}"}
    texts = set(ElementTree.parse(out / "plots/runs-that-passed.svg").getroot().itertext())
    assert NAME in texts
    assert "2(N−1)" in (out / "plots/messages-per-entry.svg").read_text(encoding="utf-8")
    assert (out / "plots/messages-per-entry.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.browser
def test_the_page_needs_no_other_file(swept, browser):
    alone = Path(shutil.copy(swept[0] / "out/index.html", "alone.html")).resolve()
    browser.get_log("browser")
    browser.get(alone.as_uri())

    def each(selector, expression):
        script = f"return [...document.querySelectorAll('{selector}')].map(e => {expression})"
        return browser.execute_script(script)

    assert each("img", "e.naturalWidth > 0 && e.alt") == [
        "Runs that passed: ricart-agrawala",
        "Messages per entry: ricart-agrawala",
        "Messages: ricart-agrawala",
        "P95 latency: ricart-agrawala",
        "Median Acquire latency: ricart-agrawala",
    ]
    assert each("tbody tr", "[...e.cells].slice(0, 5).map(cell => cell.innerText)") == [
        ["3", "reference", "2 passed", "2(N−1) = 4", "4"],
        ["3", NAME, "2 failed", "2(N−1) = 4", "-"],
        ["5", "reference", "2 passed", "2(N−1) = 8", "8"],
        ["5", NAME, "2 failed", "2(N−1) = 8", "-"],
    ]
    assert each("b", "e.outerHTML") == []
    assert each("html", "e.scrollWidth <= e.clientWidth") == [True]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
