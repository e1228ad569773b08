"""What a report shows of the nodes' own output."""

from pathlib import Path

from partita.report.page.output import node_output
from partita.report.record import Record
from tests.support import trial


def test_a_link_in_a_runs_folder_is_not_followed():
    Path("run/logs").mkdir(parents=True)
    Path("private.txt").write_text("not for the page", encoding="utf-8")
    Path("run/logs/node-1.out").symlink_to(Path("private.txt").resolve())
    Path("run/logs/node-2.out").write_text("listening", encoding="utf-8")
    record = Record(trial(algorithm="lcr", nodes=2).scenario, [], {}, Path("run"))
    assert [(each.node, each.text) for each in node_output(record)] == [(2, "listening")]
