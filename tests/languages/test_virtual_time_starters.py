"""The starters on Boot and SetTimer keep that contract. Only the student's files are stored."""

from pathlib import Path

import pytest

from partita.engine.source import read_solution
from partita.model.trace import Report, Send
from partita.problems import find, names
from partita.runner.cluster import ClusterRunner
from partita.search.check import check
from partita.starters.lab import write_lab
from tests.probing import notes
from tests.support import of_kind, partita, partita_json, properties, trial

MAIN = {"java": "Solution.java", "python-grpc": "solution.py"}
TIE_BREAK = {
    "java": (" || mine == theirs && id < sender", ""),
    "python-grpc": ("self.host.id) < (request.timestamp, sender)", ") < (request.timestamp,)"),
}
RA = "ricart-agrawala"

pytestmark = pytest.mark.parametrize("language", MAIN)


def lab(language, algorithm, right="", wrong=""):
    """The starter, filled in, with `wrong` in place of `right`."""
    write_lab(find(algorithm), Path("lab"), language, virtual_time=True)
    (stored,) = (Path(__file__).parent / language).glob(f"{algorithm}.*")
    source = stored.read_text(encoding="utf-8")
    assert right in source
    Path("lab", MAIN[language]).write_text(source.replace(right, wrong), encoding="utf-8")
    return "lab"


def place(language, words):
    """`file:line` of the student's first line with these words."""
    lines = Path("lab", MAIN[language]).read_text(encoding="utf-8").splitlines()
    return f"{MAIN[language]}:{next(n for n, line in enumerate(lines, 1) if words in line)}"


def violation(*options):
    (found,) = partita_json("check", RA, "lab", *options, status=1)["violations"]
    return found["property"], found["message"]


def test_every_algorithm_has_a_starter_and_a_handout_in_its_language(language):
    for name in names():
        write_lab(find(name), Path(name), language, virtual_time=True)
        solution = read_solution(Path(name))
        assert solution.plain
        assert "protos/partita/v1/control/control.proto" in solution.files
        source = solution.files[MAIN[language]].decode().lower()
        assert all(f" {rpc.name.lower()}(" in source for rpc in find(name).contract.rpcs)
        handout = Path(name, "handout.md").read_text(encoding="utf-8")
        assert f"Fill in `{MAIN[language]}`" in handout
        assert not any(word in handout for word in ("self.send", "self.peers", "async", "await"))


@pytest.mark.docker
def test_the_untouched_starter_says_what_is_not_written_yet(language):
    partita("new", RA, "lab", "--language", language, "--virtual-time")
    stub, name = {
        "java": ("notWrittenYet", "acquire"),
        "python-grpc": ("NotImplementedError", "Acquire"),
    }[language]
    kind, message = violation("--runs", 1, "--stage", "calm")
    assert kind == "exception"
    assert message.startswith(f"{place(language, stub)}: not written yet: {name}")


@pytest.mark.soak
@pytest.mark.docker
@pytest.mark.parametrize("name", names())
def test_every_starter_builds_and_boots(language, name):
    write_lab(find(name), Path("lab"), language, virtual_time=True)
    smallest = trial(algorithm=name, nodes=max(3, find(name).model.min_nodes))
    with ClusterRunner("compose", smallest.scenario.nodes, lambda text: None) as runner:
        outcome = runner.run_in_lockstep(smallest, read_solution(Path("lab")))
    assert "not written yet" in outcome.judgement.violations[0].message


@pytest.mark.docker
def test_a_compile_error_names_its_line(language):
    lab(language, RA, "deferred = ", "deferred = = ")
    kind, message = violation()
    assert kind == "load-error"
    assert message.startswith(f"{place(language, '= =')}: ")


@pytest.mark.soak
@pytest.mark.docker
def test_a_right_ricart_agrawala_passes(language):
    options = ("--plain-grpc", "--stage", "reordered", "--runs", 8, "--seed", 1)
    result = partita_json("check", RA, lab(language, RA), *options)
    assert (result["verdict"], result["runs"]) == ("pass", 8)
    assert result["messages"] > 0


@pytest.mark.docker
def test_one_without_a_tie_break_fails(language):
    solution = read_solution(Path(lab(language, RA, *TIE_BREAK[language])))
    total = check(find(RA), solution, backend="compose", only_stage="reordered").total
    assert properties(total.stopped_at)[0] == "mutual-exclusion"


@pytest.mark.docker
def test_a_right_bully_passes_through_a_crash_and_a_restart(language):
    run = trial(algorithm="bully", nodes=2, faults=[{"at": 1, "crash": 2, "for": 3}])
    with ClusterRunner("compose", [1, 2], lambda text: None) as runner:
        outcome = runner.run_in_lockstep(run, read_solution(Path(lab(language, "bully"))))
    assert outcome.judgement.verdict == "pass"
    assert [report.data[-1] for report in of_kind(outcome, Report, node=1)][-3:] == [2, 1, 2]


@pytest.mark.soak
def test_a_right_bully_passes_in_real_time_too(language):
    options = ("--stage", "crashes", "--runs", 3, "--seed", 1)
    assert partita_json("check", "bully", lab(language, "bully"), *options)["verdict"] == "pass"


@pytest.mark.soak
def test_a_failure_is_shrunk_and_replays(language):
    found = partita_json("check", RA, lab(language, RA, *TIE_BREAK[language]), status=1)
    assert found["counterexample"]["nodes"] == 2
    assert partita_json("replay", found["counterexample"]["path"], status=1)["reproduced"]


@pytest.mark.docker
@pytest.mark.parametrize("mode", ["relay", pytest.param("direct", marks=pytest.mark.soak)])
def test_the_helpers_work_for_a_courses_own_algorithm(language, mode, course):
    """Sends in order, replies, deadlines, the disk across a restart, and a background error."""
    solution = read_solution(Path(lab(language, "probe")))
    cut = {"kind": "partition", "groups": [[1], [2]], "lasts_s": 0.5}
    steps = [cut, 1, {"kind": "crash", "node": 1}, {"kind": "restart", "node": 1}]
    scenario = {"workload": {"steps": steps}, "network": {"mode": mode}}
    run = trial(algorithm="probe", nodes=2, duration="60s", **scenario)  # The error ends it.
    with ClusterRunner("compose", [1, 2], lambda text: None, observed=True) as runner:
        outcome = runner.run(run, solution)
    assert any('pings_total{node="2"} 20.0' in page for _, page in outcome.pages)
    assert notes(outcome, 1) == ["told 42", "gave up", "remembers yes"], outcome.judgement
    assert notes(outcome, 2) == [f"{n} from 1" for n in range(20)]
    (found,) = outcome.judgement.violations
    error = {"java": "IllegalStateException", "python-grpc": "RuntimeError"}[language]
    where = place(language, "in the background")
    assert found.message.startswith(f"{where}: {error}: in the background")


@pytest.mark.docker
@pytest.mark.parametrize("mode", ["relay", pytest.param("direct", marks=pytest.mark.soak)])
def test_a_node_has_links_and_routes_and_reaches_an_id_beyond_them(language, mode, course):
    solution = read_solution(Path(lab(language, "probe")))
    run = trial(algorithm="wired-probe", nodes=4, workload={"steps": [1]}, network={"mode": mode})
    with ClusterRunner("compose", range(1, 5), lambda text: None) as runner:
        outcome = runner.run(run, solution)
    assert [notes(outcome, node) for node in (2, 3, 4)] == [
        ["3 from 1"],
        ["3 from 1"],
        ["13 from 1"],
    ]
    assert [send.lan for send in of_kind(outcome, Send)] == ["office", "office", ""]
