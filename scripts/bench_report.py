"""What a report costs as the run grows: to write, beside the trace itself, and to use."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from selenium import webdriver

from partita.engine.scenario_file import parse_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.problems import find
from partita.report import run_folder
from partita.report.page.html import page_bytes
from partita.report.record import read_record
from partita.report.trace_file import write_trace
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial

_ACTIONS = {
    "step": "viewer.step(1)",
    "move": "viewer.pan(200)",
    "filter": "document.querySelector('#filters input').click()",
    "whole run": "viewer.fit()",
}
_TIMED = """
const [done, began] = [arguments[0], performance.now()];
{};
requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
"""


def _seconds(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def measure(browser: webdriver.Chrome, folder: Path, entries: int) -> None:
    algorithm = find("ricart-agrawala")
    data = {"algorithm": algorithm.name, "nodes": 10, "workload": {"entries": entries}}
    scenario, solution = parse_scenario(data, find), read_solution(algorithm.reference)
    outcome = run_trial(Trial(scenario, Schedule()), solution, "sim")
    page = Path(run_folder.save(folder, algorithm, outcome, solution, "sim")["report"])
    trace_s = _seconds(partial(write_trace, folder / "again", algorithm, scenario, outcome.events))
    page_s = _seconds(partial(page_bytes, read_record(folder)))
    open_s = _seconds(partial(browser.get, page.as_uri()))
    print(
        f"{len(outcome.events):,} events, {page.stat().st_size / 1e6:.1f} MB: the trace is written "
        f"in {trace_s:.2f} s and the page in {page_s:.2f} s; it opens in {open_s:.2f} s"
    )
    browser.execute_script("viewer.select(viewer.run.events.length >> 1)")
    for name, action in _ACTIONS.items():
        times = [browser.execute_async_script(_TIMED.format(action)) for _ in range(10)]
        print(f"  {name}: {median(times):.0f} ms")


def main() -> None:
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-gpu", "window-size=1500,1000"):
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver") or "chromedriver")
    with webdriver.Chrome(options, service) as browser, TemporaryDirectory() as folder:
        for entries in (17, 170):
            measure(browser, Path(folder), entries)


if __name__ == "__main__":
    main()
