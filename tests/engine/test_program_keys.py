import json
import subprocess
import sys
from pathlib import Path

import pytest

from partita.engine.assumptions import views
from partita.engine.backend import require_fit, usual_backend
from partita.engine.launch import Place, launch_of
from partita.engine.program_fit import fitted
from partita.engine.program_source import read_keys
from partita.engine.scenario_file import parse_scenario, read_scenario, scenario_text
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.problems import find, names
from tests.support import ROOT

MINIMAL = ROOT / "tests/programs/minimal"
AWKWARD = '/a b/it\'s "$HOME" `id`; \\'
PLACES = {n: Place(f"hub:{n}0", n * 10 + 1, n * 10 + 2, AWKWARD) for n in (1, 2, 3)}
ARGS = f"{sys.executable} -Sc 'import json, sys; print(json.dumps(sys.argv[1:]))'"


def write(files):
    for name, text in files.items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def read(text, algorithm="bully", given=None, **options):
    write({"lab/partita.yaml": text, "given.yaml": given or ""})
    keys = None if given is None else read_keys(Path("given.yaml"))
    return read_solution(Path("lab"), keys, find(algorithm), **options)


def launch(text, algorithm="bully", node=2):
    lab = find(algorithm)
    view = views(lab.model, (1, 2, 3), None)[node]
    return launch_of(read(text, algorithm).program, view, lab.default_params, PLACES)


def test_a_node_gets_the_variables_of_the_contract():
    expected = {
        "NODE_ID": "2",
        "PORT": "21",
        "ADDRESS": "hub:20",
        "PEERS": "1=hub:10,3=hub:30",
        "DATA_DIR": AWKWARD,
        "NODES": "1,2,3",
        "PARAM_TIMEOUT": "0.5",
    }
    assert expected.items() <= launch("command: x").env.items()


def test_roles_reach_the_program():
    started = launch("command: x {role}.py {addresses.coordinator}", "two-phase-commit")
    assert started.command == ("x", "participant.py", "hub:10")
    assert started.env["COORDINATOR"] == "1"
    assert started.env["ROLES"] == "1=coordinator,2=participant,3=participant"


def test_a_course_can_keep_its_own_conventions():
    write({"lab/node.in": b"\xef\xbb\xbfme={index}\r\n"})
    started = launch("""
        command: x
        env: {ID: {id}, WAIT_MS: "{params.timeout.ms}", EMPTY: , TEXT: "{{id}} ${HOME}"}
        peers: {format: '"{host}:{port}"', separator: ", ", self: yes}
        files:
          conf/{id}.json: |
            {"all": [{peers}], "me": {"id": {id}}}
          node.conf: {template: node.in}
    """)
    expected = {"ID": "2", "WAIT_MS": "500", "EMPTY": "", "TEXT": "{id} ${HOME}"}
    assert expected.items() <= started.env.items()
    config = {"all": ["hub:10", "hub:21", "hub:30"], "me": {"id": 2}}
    assert json.loads(started.files["conf/2.json"]) == config
    assert started.files["node.conf"] == "me=1\n"


@pytest.mark.parametrize("start", ["", "X=1 ", "true && "])
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("{data_dir} '{data_dir}' \"-{data_dir}/x\"", [AWKWARD, AWKWARD, f"-{AWKWARD}/x"]),
        ("{peers} {id}", ["1=hub:10", "3=hub:30", "2"]),
        ('"{peers}" --all={peers}', ["1=hub:10 3=hub:30", "--all=1=hub:10 3=hub:30"]),
        ("\"it's\" {data_dir} 'a\\' {data_dir}", ["it's", AWKWARD, "a\\", AWKWARD]),
        ('$NODE_ID "${PORT}" # a comment', ["2", "21"]),
        ("{id} # the node's id", ["2"]),
        ("{id} \\\n  {port}", ["2", "21"]),
    ],
)
def test_values_stay_text_with_and_without_a_shell(start, words, expected):
    started = launch(json.dumps({"command": f"{start}{ARGS} {words}", "peers": {"separator": " "}}))
    done = subprocess.run(started.command, env=started.env, capture_output=True, check=True)
    assert json.loads(done.stdout) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("comand: x", "2: comand: unknown key 'comand'. Did you mean command?"),
        ("command: x {prot}", "2: command: unknown placeholder {prot}. Did you mean {port}?"),
        ("command: x {NODE_ID}", "Did you mean {id}?"),
        ("command: x {timeout}", "Did you mean {params.timeout}?"),
        ("command: x {ids.leader}", "This lab has no roles"),
        ("command: x 'y", "2: command: this has a quote that is not closed"),
        ("command: .venv/bin/python x.py", ".venv/bin/python is left out"),
        ("command: []", "write the command that starts one node"),
        ("env:\n  A: b\n  B: '{x}'", "4: env.B: unknown placeholder {x}"),
        ("env: {a b: c}", "is not the name of a variable"),
        ("peers:\n  format: {id}={host}", "3: this is not YAML"),
        ("peers:\n  format: {id}={host}", "Put a text with a {placeholder} in quotes"),
        ("peers: {format: '{data_dir}'}", "peers.format: unknown placeholder"),
        ("build: make PORT={port}", "the build runs once for all nodes"),
        ("reports: {Leader: '(?P<id>'}", "this is not a regular expression"),
        ('reports: {Leader: "\\d"}', "Put a text with backslashes in single quotes"),
        ("reports: {Leadr: '(?P<id>.)'}", "Did you mean Leader?"),
        ("reports: {Leader: '(?P<ID>.)'}", "Leader has no field ID. Did you mean id?"),
        ("reports: {Leader: 'is (.)'}", "this gives no field of Leader"),
        ("reports: {Leader: {pattern: a, fields: {id: x}}}", "'x' is no value of Leader.id"),
        ("files: {../x: y}", "must be a path inside the folder"),
        ("files: {'{data_dir}/x': y}", "but not {data_dir}"),
        ("files: {x: {template: ../given.yaml}}", "must be a path inside the folder"),
        ("files: {x: {template: y}}", "there is no file lab/y"),
        ("port: 70000", "a port is a whole number"),
        ("image: --privileged", "is not the name of an image"),
        ("metrics: 9100", "write the page's path"),
        ("start_timeout: 1h", "start_timeout: this should be less than or equal to 300"),
        ("adapter: adapter.py", "only the assignment may name one"),
    ],
)
def test_a_mistake_is_named_at_its_line(text, said):
    with pytest.raises(InputError, match=r"^lab/partita\.yaml:\d") as caught:
        read(f"# A node\n{text}")
    assert said in str(caught.value)


def test_every_lab_that_takes_programs_can_check_their_keys():
    for name in names():
        if find(name).why_no_programs:
            with pytest.raises(InputError, match="cannot take an ordinary gRPC program"):
                read("command: x", name)
        else:
            with pytest.raises(InputError, match="unknown placeholder"):
                read("command: x {params.none}", name)


def test_given_keys_win_and_a_submission_never_supplies_the_adapter():
    write({"adapter.py": "# the instructor's", "lab/mine.py": "# the student's"})
    own = "command: mine\nbuild: make\nenv: {A: 1, B: 1}\npeers: {self: true}\nadapter: mine.py"
    given = "command: theirs\nenv: {B: 2}\npeers: {self: false}\nadapter: adapter.py"
    program = read(own, given=given).program
    assert (program.command, program.build) == (("theirs",), "make")
    assert (program.env, program.peers.with_self) == ({"A": "1", "B": "2"}, False)
    assert program.adapter.files == {"adapter.py": b"# the instructor's"}
    assert read(own, trusted=True).program.adapter.main == "mine.py"


def test_a_folder_is_read_as_people_save_it():
    write(
        {
            "lab/Partita.YML": b"\xef\xbb\xbfCommand: ./run\r\n",
            "lab/run": b"#!/bin/sh\r\nexec true\r\n",
            "lab/data.txt": b"a\r\n",
            **dict.fromkeys(["lab/env/pyvenv.cfg", "lab/node_modules/x", "lab/runs/x"], ""),
        }
    )
    solution = read_solution(Path("lab"))
    assert solution.program.command == ("./run",)
    assert sorted(solution.files) == ["data.txt", "partita.yaml", "run"]
    assert (solution.files["run"], solution.executables) == (b"#!/bin/sh\nexec true\n", ("run",))
    assert solution.files["data.txt"] == b"a\r\n"
    assert read_solution(Path("lab/Partita.YML")) == solution


def test_a_server_without_keys_is_told_what_to_write():
    write({"lab/server.py": "server.add_insecure_port(address)"})
    for path in ("lab", "lab/server.py"):
        with pytest.raises(InputError, match=r"`command: python server\.py --id \{id\}"):
            read_solution(Path(path))


def test_a_dockerfile_is_a_program_unless_it_uses_the_harness():
    write({"lab/Dockerfile": "FROM scratch"})
    assert read_solution(Path("lab")).plain
    assert read_solution(Path("lab"), own_protocol=True).program
    write({"lab/main.go": "Harness.SetTimer"})
    assert read_solution(Path("lab"), own_protocol=True).plain
    assert read("").program


def test_each_program_gets_a_backend_that_can_run_it():
    assert usual_backend(read("command: x")) == "process"
    assert usual_backend(read("command: x\nport: 80")) == "compose"
    require_fit("process", read("command: x\nimage: golang"))
    for backend in ("sim", "process"):
        with pytest.raises(InputError, match="backend"):
            require_fit(backend, read("image: golang"))


def test_a_scenario_with_a_program_is_written_back_the_same():
    text = """
        algorithm: bully
        own protocol: yes
        settle: 1.5m
        adapter: adapter.py
        program:
          command: [x, "{id}"]
          files: {a: {template: a.in}}
          reports: {leader: 'is (?<id>\\d+)'}
          start_timeout: 1m
    """
    write({"course/s.yaml": text, "course/adapter.py": "", "course/a.in": "{port}\n"})
    scenario = read_scenario(Path("course/s.yaml"), find)
    assert (scenario.own_protocol, scenario.settle_s) == (True, 90)
    assert scenario.program.folder == str(Path("course").resolve())
    Path("course").rename("moved")
    write({"copy.yaml": scenario_text(scenario)})
    assert read_scenario(Path("copy.yaml"), find) == scenario


def fit(**keys):
    scenario = parse_scenario({"algorithm": "bully", "own_protocol": True, **keys}, find)
    return fitted(scenario, read_solution(MINIMAL), find("bully"))


def test_a_trigger_names_the_programs_own_rpc():
    scenario = fit(faults=[{"after": {"node": 1, "receives": "ping  Reply"}, "crash": 1}])
    assert scenario.faults[0].after.name == "Ping reply"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"after": {"node": 1, "sends": "Pong"}, "crash": 1}, "Did you mean Ping?"),
        ({"at": 1, "clock": {"node": 1, "offset": "1s"}}, "cannot be set"),
        ({"at": 1, "byzantine": 1}, "cannot forge"),
    ],
)
def test_a_fault_that_cannot_touch_a_program_is_refused(fault, said):
    with pytest.raises(InputError, match=said):
        fit(faults=[fault])
