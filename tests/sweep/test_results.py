"""The numbers in the table and the charts."""

import os
from pathlib import Path
from textwrap import dedent

import pytest

from partita.cli.output import show
from partita.sweep import summary
from partita.sweep.charts import charts
from partita.sweep.rows import results_csv
from tests.support import partita_json
from tests.sweep.sweeping import measured, plan, rows

PER_ENTRY = {
    "central-mutex": lambda n: 3 * (n - 1) / n,
    "lamport-mutex": lambda n: 3 * (n - 1),
    "ricart-agrawala": lambda n: 2 * (n - 1),
}


@pytest.mark.quick
def test_the_mutex_algorithms_cost_what_the_textbook_says():
    findings, _ = measured(plan(f"algorithm={','.join(PER_ENTRY)}", "nodes=2,3,8", seeds=2))
    table = rows(results_csv(findings))
    assert len(table) == 18
    for row in table:
        cost = PER_ENTRY[row["algorithm"]](int(row["nodes"]))
        assert float(row["messages per entry"]) == cost
        assert int(row["messages"]) == cost * 2 * int(row["nodes"])

    chart = next(charts(findings))
    assert (chart.title, chart.x_axis.title) == ("Messages per entry", "nodes (N)")
    assert "3(N−1)/N" in chart.notes[-1]
    assert [series.formulas for series in chart.series] == [
        {"3": {2: 3, 3: 3, 8: 3}},
        {"3(N−1)": {2: 3, 3: 6, 8: 21}},
        {"2(N−1)": {2: 2, 3: 4, 8: 14}},
    ]
    for series in chart.series:
        means = {n: spread.mean for n, spread in series.spreads.items()}
        assert means == {n: PER_ENTRY[series.label](n) for n in (2, 3, 8)}


def test_a_narrow_terminal_loses_columns_and_breaks_no_value(capsys, monkeypatch):
    findings, _ = measured(plan("algorithm=ricart-agrawala", "nodes=3", seeds=1))
    monkeypatch.setenv("COLUMNS", "60")
    show(summary.text(findings, 1, 60))
    printed = capsys.readouterr().out
    assert "ricart-agrawala 3 1 passed 2(N−1) = 4 4 and" in " ".join(printed.split())
    assert "and 3 more columns, on the page" in printed


def test_latency_is_a_round_trip_where_nobody_competes():
    calm = {"entries": "1", "think": "0s..500s"}
    findings, _ = measured(plan("network.delay=5ms,0.02", seeds=1, workload=calm))
    table = rows(results_csv(findings))
    assert [row["network.delay"] for row in table] == ["0.005", "0.02"]
    assert [float(row["median Acquire latency (s)"]) for row in table] == pytest.approx(
        [0.01, 0.04]
    )
    *_, chart = charts(findings)
    assert chart.measure == "median Acquire latency (ms)"
    assert chart.series[0].spreads[0.02].mean == pytest.approx(40)


def test_the_number_of_jobs_changes_nothing():
    planned = plan("nodes=2,4", "network.loss=0,5%", seeds=6)
    one, two = (results_csv(measured(planned, f"out{jobs}", jobs)[0]) for jobs in (1, 2))
    assert one == two
    assert len({row["run time (s)"] for row in rows(one)}) > 6


def test_failed_runs_stay_out_of_the_means():
    findings, _ = measured(plan("network.loss=3%,1", seeds=12))
    some, none = findings.samples
    assert some.verdicts["pass"] and some.verdicts["fail"]
    assert min(each.measures["messages"] for each in some.left_out) < 24
    assert some.spreads["messages"].mean == 24
    assert none.spreads == {}
    assert findings.verdict == "fail"
    assert {(r["verdict"], r["violated"], r["counted"]) for r in rows(results_csv(findings))} == {
        ("pass", "", "1"),
        ("fail", "liveness", "0"),
    }
    passed = next(charts(findings)).series[0].spreads
    assert (passed[0.03].mean, passed[1].mean) == (100 * some.verdicts["pass"] / 12, 0)


def test_a_failure_that_the_scenario_expects_counts():
    findings, _ = measured(plan("network.loss=1", seeds=1, expect={"violates": "liveness"}))
    assert (findings.verdict, findings.left_out) == ("pass", 0)
    assert findings.samples[0].spreads["messages"].mean == 6


def test_a_solution_that_ends_its_process_fails_every_run():
    Path("quits.py").write_text("import os\nos._exit(0)\n")
    findings, made = measured(plan(seeds=2, impl=Path("quits.py")))
    assert (made, findings.verdicts) == (2, {"fail": 2})
    assert [chart.measure for chart in charts(findings)] == ["runs that passed (%)"]


@pytest.mark.parametrize(
    ("backend", "sizes", "jobs"),
    [("process", "2,3", 2), pytest.param("compose", "2", 1, marks=pytest.mark.docker)],
)
def test_real_nodes_cost_the_same(backend, sizes, jobs):
    vary = "algorithm=lamport-mutex,ricart-agrawala", f"nodes={sizes}"
    findings, _ = measured(plan(*vary, seeds=1, backend=backend), jobs=jobs)
    assert findings.verdict == "pass"
    for row in rows(results_csv(findings)):
        assert float(row["messages per entry"]) == PER_ENTRY[row["algorithm"]](int(row["nodes"]))


GAUGED = """
    from dataclasses import replace
    from partita.kit import Display
    from partita.model.shapes import Shape
    from partita.problems.mutex.ricart_agrawala import ALGORITHM as BASE

    def measures(history):
        links = sum(map(len, history.scenario.peers.values()))
        return {"links/run": links, "clock error (s)": -0.002, "undefined": float("nan")}

    model = replace(BASE.model, shapes=(Shape("mesh"),))
    display = Display(measures=measures)
    ALGORITHM = replace(
        BASE, name="gauged", model=model, properties=(), formula=None, display=display
    )
"""


def test_an_algorithms_own_measures_over_topologies(monkeypatch):
    (about := Path("site/gauged-1.dist-info")).mkdir(parents=True)
    (about / "METADATA").write_text("Name: gauged\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[partita.algorithms]\ngauged = gauged:ALGORITHM\n")
    Path("site/gauged.py").write_text(dedent(GAUGED))
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)

    vary = "topology=mesh,ring,{shape: tree, width: 4}"
    data = partita_json("sweep", "gauged", "--vary", vary, "--seeds", 1, "--jobs", 1)
    table = rows(Path(data["csv"]).read_bytes())
    assert [row["links/run"] for row in table] == ["20", "10", "8"]
    assert table[0]["clock error (s)"] == "-0.002"
    assert "undefined" not in table[0]
    assert {"links-run.svg", "clock-error.png"} <= {Path(plot).name for plot in data["plots"]}
