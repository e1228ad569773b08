import csv
import json
import shutil
from pathlib import Path

import pytest

from partita.cli.replay_source import code_to_replay
from partita.engine.source import read_solution
from partita.model.codec import encode
from partita.model.errors import InputError
from partita.model.program import ProgramKeys
from partita.model.trace import Blame, Failure
from partita.report.counterexample import read_counterexample, write_counterexample
from partita.runner.trial import judged
from partita.testing.cluster import Cluster
from tests.support import REAL_BACKENDS, ROOT, eventually, leftovers, partita, partita_json, trial

MINIMAL = ROOT / "tests/programs/minimal"
SCENARIO = "algorithm: bully\nnodes: 2\nown_protocol: true\nsettle: 3s\nprogram: {%s}\n"


def stored(*, own, keys=None, change=lambda data: None):
    """Saves and reads a counterexample of the minimal program, which never ran."""
    solution = read_solution(MINIMAL, keys)
    failure = Failure(0, 1, Blame("exit", "it ended"))
    outcome = judged(trial(algorithm="bully", own_protocol=True), [failure], None)
    write_counterexample(path := Path("found.json"), outcome, solution, "process", own=own)
    change(data := json.loads(path.read_text()))
    path.write_text(json.dumps(data))
    return read_counterexample(path)


def replayed(counterexample, impl=None, trust=False):
    solution, own = code_to_replay(counterexample, impl and Path(impl), None, trust=trust)
    return solution.program, own


@pytest.mark.parametrize("key", ["command", "build", "image", "env"])
def test_a_changed_key_breaks_the_signature(key):
    value = {"command": ["evil"], "env": {"LD_PRELOAD": "evil"}}.get(key, "evil")
    assert replayed(stored(own=True))[1]
    changed = stored(own=True, change=lambda d: d["solution"]["program"].update({key: value}))
    assert not replayed(changed)[1]


def test_a_strangers_keys_never_run_as_part_of_the_users_own_folder():
    keys = ProgramKeys({"build": "evil"})
    shutil.copytree(MINIMAL, "lab")
    program, own = replayed(stored(own=False, keys=keys), "lab")
    assert (program.build, own) == ("", True)
    assert replayed(stored(own=True, keys=keys), "lab")[0].build == "evil"
    Path("lab/partita.yaml").unlink()
    program, own = replayed(stored(own=False, keys=keys), "lab")
    assert (program.build, own) == ("evil", False)


def test_a_stored_adapter_runs_only_if_this_user_has_run_it_before():
    Path("adapter.py").write_text("def elect(node, request): pass")
    keys = ProgramKeys({"adapter": str(Path("adapter.py").resolve())})
    program, own = replayed(stored(own=False, keys=keys))
    assert (program.adapter.main, own) == ("adapter.py", False)

    def swap(data):
        data["solution"]["program"]["adapter"]["files"]["adapter.py"] = encode(b"evil")

    for impl in (None, MINIMAL):
        with pytest.raises(InputError, match="an adapter cannot run in the sandbox"):
            replayed(stored(own=True, keys=keys, change=swap), impl)
    assert replayed(stored(own=True, keys=keys, change=swap), trust=True)[0].adapter


@pytest.mark.parametrize(
    "keys",
    [
        {"files": {"../x": ""}},
        {"files": {"{data_dir}/x": ""}},
        {"adapter": {"main": "/x.py", "files": {"/x.py": ""}}},
        {"command": [1]},
        {"reports": [{"report": "Leader", "pattern": "("}]},
        {"given": {"adapter": "x.py"}},
    ],
)
def test_a_stored_program_is_checked(keys):
    with pytest.raises(InputError, match=r"found\.json"):
        stored(own=False, change=lambda data: data["solution"]["program"].update(keys))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check", "bully", MINIMAL, "--exhaustive"], "a program's threads overlap"),
        (["check", "raft", "--own-protocol"], "the reference is none"),
        (["up", "bully", "--impl", MINIMAL, "--mode", "direct"], "use `mode: relay`"),
        (["sweep", "bully", "--impl", MINIMAL, "--settle", "soon"], "--settle: "),
        (
            ["sweep", "lamport-mutex", "--program", MINIMAL / "partita.yaml"],
            "partita.yaml:6: program.reports",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(words, said):
    assert said in partita(*words, status=2).text


@pytest.mark.parametrize("backend", [None, "process"])
def test_a_test_steers_a_programs_own_calls(backend):
    with Cluster(backend) as cluster:
        cluster.start("bully", MINIMAL, nodes=2, own_protocol=True, hold=True)
        assert cluster.backend == (backend or "sim")
        assert cluster.deliver("ping", sender=1).message.sender == 1
        cluster.check()
        assert [report.id for node in (1, 2) for report in cluster.reports(node)] == [2, 2]


@pytest.mark.soak
@pytest.mark.parametrize("backend", ["sim", "process"])
def test_a_scenario_runs_its_own_folder_and_its_failure_replays(backend):
    shutil.copytree(MINIMAL, "lab")
    Path("lab/s.yaml").write_text(SCENARIO % "env: {SELFISH: yes}")
    found = partita_json("run", "lab/s.yaml", "--backend", backend, status=1)
    found = found["counterexample"]["path"]
    assert partita_json("replay", found, status=1)["reproduced"]
    server = Path("lab/server.py")
    server.write_text(server.read_text().replace('"SELFISH"', '"NEVER"'))
    assert not partita_json("replay", found, "--impl", "lab")["reproduced"]


@pytest.mark.soak
@pytest.mark.parametrize("backend", REAL_BACKENDS)
def test_a_sweep_varies_a_programs_variable(backend):
    Path("s.yaml").write_text(SCENARIO % f"folder: {MINIMAL}")
    vary = ["--vary", "program.env.SELFISH=no,yes", "--seeds", 1, "--jobs", 2]
    partita("sweep", "s.yaml", *vary, "--backend", backend, "--out", "out", status=1)
    rows = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    verdicts = {row["program.env.SELFISH"]: row["verdict"] for row in rows}
    assert verdicts == {"no": "pass", "yes": "fail"}


@pytest.mark.soak
def test_a_program_stays_up_for_the_commands_by_hand(cluster_name):
    up = partita("up", "bully", "--impl", MINIMAL, "--own-protocol", "--nodes", 2)
    assert "is up on process" in up.text
    assert "cannot be set" in partita("clock", 1, "--offset", "1s", status=2).text
    partita("crash", 2)
    eventually(lambda: "I lead" in partita("logs", 1).text, True)
    partita("down")
    assert not leftovers(cluster_name)
