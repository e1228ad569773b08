"""Programs as students hand them in, and what a part makes of them. Nothing here runs one."""

from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import pytest

from partita.grading.archives import unpack, zip_entries
from partita.grading.assignment import read_assignment
from partita.grading.assignment_text import as_yaml
from partita.grading.download import open_download
from partita.grading.finder import SolutionFinder
from partita.grading.found import NotFound
from partita.grading.program_files import load_program
from partita.grading.similarity import is_copy
from partita.grading.submission_grader import result_key
from partita.model.errors import InputError
from partita.model.setup import Solution
from tests.grading.classroom import LOCK, assignment, write

SERVER = "import grpc\nserver = grpc.server(None)\nserver.add_insecure_port('')\n"
OTHER = SERVER + "# another\n"
OWN = "command: python server.py\n"
PROTO = 'syntax = "proto3";\nmessage Key {}\nservice Kv { rpc Read(Key) returns (Key); }\n'
ADAPTER = "import kv_pb2\ndef get(node, request): pass\ndef put(node, request): pass\n"
ELF = b"\x7fELF\0"


def lab(*parts):
    listed = "".join(f"  - {{points: 5, {part}}}\n" for part in parts)
    return f"title: Lab\nparts:\n{listed}"


def keyed(keys="command: python server.py", more=""):
    return f"algorithm: abd, own_protocol: yes, program: {{{keys}}}, {more}"


KEYED, FREE = lab(keyed()), lab("algorithm: abd, own_protocol: yes")
GO = lab(keyed("command: ./node, build: go build -o node ., image: partita-go"))


def found(files, text, chosen=()):
    parts = assignment(text).parts
    finder, results = SolutionFinder(write("one", files), parts, chosen), []
    for part in parts:
        try:
            results.append(str(finder.find(part).path))
        except NotFound as problem:
            results.append(problem.status)
    return results


def loaded(files, text=KEYED, chosen=()):
    part = assignment(text).parts[0]
    return load_program(
        part, SolutionFinder(write("one", files), [part], chosen).find(part).solution
    )


@pytest.mark.parametrize(
    ("text", "files", "expected"),
    [
        (KEYED, {"lab_zip/Lab 3/server.py": SERVER}, "lab_zip/Lab 3/server.py"),
        (KEYED, {"Server (1).py": SERVER}, "Server (1).py"),
        (KEYED, {"server.py": SERVER, "old/server.py": OTHER}, "server.py"),
        (KEYED, {"server.py": SERVER, "build/lib/server.py": OTHER}, "server.py"),
        (KEYED, {"server.py": SERVER, "env/pyvenv.cfg": "", "env/bin/server.py": ""}, "server.py"),
        (KEYED, {"server.py": SERVER, "server-1.py": SERVER}, "server-1.py"),
        (KEYED, {"server.py": SERVER, "server-1.py": OTHER}, "ambiguous"),
        (KEYED, {"a/server.py": SERVER, "b/server.py": OTHER}, "ambiguous"),
        (KEYED, {"node.py": SERVER}, "ambiguous"),
        (KEYED, {"node.py": SERVER, "partita.yaml": "command: python node.py"}, "ambiguous"),
        (KEYED, {"report.pdf": ""}, "no-solution"),
        (KEYED, {"lab.rar": ""}, "refused"),
        (GO, {"x/go.mod": "", "x/main.go": "", "x/third/go.mod": "", "x/node": ELF}, "x/go.mod"),
        (GO, {"main.go": "package main"}, "ambiguous"),
        (
            lab(keyed("command: java Main, build: javac *.java")),
            {"s/A.java": "", "s/B.java": ""},
            "s/A.java",
        ),
        (lab(keyed("command: python -m kv.node")), {"w/kv/node.py": ""}, "w/kv/node.py"),
        (lab(keyed("command: ./node")), {"w/partita.yaml": "build: make"}, "w/partita.yaml"),
        (lab(keyed("")), {"w/dockerfile": "FROM scratch"}, "w/dockerfile"),
        (FREE, {"w/Partita.YML": OWN, "w/Dockerfile": "", "w/solution.py": ""}, "w/Partita.YML"),
        (FREE, {"partita.yaml.txt": OWN, "docker/Dockerfile": ""}, "partita.yaml.txt"),
        (FREE, {"a/partita.yaml": OWN, "b/partita.yaml": OWN + "#"}, "ambiguous"),
        (FREE, {"server.py": SERVER}, "ambiguous"),
        (lab("algorithm: abd"), {"solution.py": SERVER}, "ambiguous"),
        (
            lab("algorithm: abd, plain_grpc: yes"),
            {"partita.yaml": OWN, "a.py": LOCK},
            "partita.yaml",
        ),
    ],
)
def test_a_program_is_found_or_flagged(text, files, expected):
    assert found(files, text) == [expected]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"w/server.py": OTHER}, "w/server.py"),
        ({"w/logic.py": ""}, "w/logic.py"),
        ({"a/server.py": SERVER, "b/server.py": OTHER}, "ambiguous"),
        ({"main.py": OTHER}, "ambiguous"),
    ],
)
def test_a_provided_server_never_hides_the_student_s(files, expected):
    write(".", {"server.py": SERVER})
    assert found(files, lab(keyed(more="provided: server.py"))) == [expected]


TWO = lab(keyed(more="name: store"), keyed(more="name: lock").replace("abd", "ricart-agrawala"))


@pytest.mark.parametrize(
    ("text", "files", "expected"),
    [
        (
            TWO,
            {"Lab2-Lock/server.py": SERVER, "store_zip/server.py": OTHER},
            ["store_zip/server.py", "Lab2-Lock/server.py"],
        ),
        (TWO, {"lock/server.py": SERVER}, ["no-solution", "lock/server.py"]),
        (
            TWO,
            {"1/server.py": "import mutex_pb2", "2/server.py": "import abd_pb2"},
            ["2/server.py", "1/server.py"],
        ),
        (TWO, {"1/server.py": SERVER, "2/server.py": OTHER}, ["ambiguous", "ambiguous"]),
        (TWO, {"lock/server.py": SERVER, "store/kv.py": OTHER}, ["ambiguous", "lock/server.py"]),
        (TWO.replace("server", "kv", 1), {"server.py": SERVER}, ["no-solution", "server.py"]),
        (
            TWO.replace("server", "kv", 1),
            {"server.py": SERVER + "import mutex_pb2", "kv.py": OTHER},
            ["kv.py", "server.py"],
        ),
    ],
)
def test_each_part_gets_its_own_program(text, files, expected):
    assert found(files, text) == expected


@pytest.mark.parametrize("other", ["server-1.py", "main.py"])
def test_the_instructor_chooses_the_file_that_the_command_runs(other):
    files = {other: OTHER} | ({"server.py": SERVER} if "server" in other else {})
    assert loaded(files, chosen=[other]).files["server.py"] == OTHER.encode()


def test_files_get_back_what_handing_in_took():
    sent = {
        "Partita-2.yaml": "\ufeffcommand: ./run.sh\r\nbuild: make\r\n",
        "RUN.sh": "#!/bin/sh\r\nexec python server.py\r\n",
        "raft_pb2 (1).py": "",
        "stale.o": ELF,
        "gen/stale.go": "",
        ".dockerignore": "gen",
        "lib/fast.so": ELF,
    }
    solution = loaded(sent, FREE)
    assert sorted(solution.files) == [
        ".dockerignore",
        "lib/fast.so",
        "partita.yaml",
        "raft_pb2.py",
        "run.sh",
    ]
    assert "run.sh" in solution.executables and b"\r" not in solution.files["run.sh"]


def test_a_command_s_folder_is_put_back_around_loose_files():
    solution = loaded({"server.py": "", "log.py": ""}, lab(keyed("command: python src/server.py")))
    assert {"src/server.py", "src/log.py"} <= set(solution.files)


def test_a_second_copy_of_a_helper_is_flagged():
    part = assignment(KEYED).parts[0]
    sent = write("one", {"server.py": SERVER, "log.py": "a", "log-1.py": "b"})
    assert SolutionFinder(sent, [part]).find(part).passed_over == ("log-1.py",)


def test_the_course_s_files_fill_gaps_and_replace_nothing():
    write(".", {"kv.proto": PROTO, "lib/util.py": "given"})
    text = lab(keyed(more="provided: [kv.proto, lib]"))
    assert loaded({"server.py": ""}, text).files["kv.proto"] == PROTO.encode()
    files = loaded({"protos/KV.proto": PROTO, "lib/util.py": "mine"}, text).files
    assert "kv.proto" not in files and files["lib/util.py"] == b"mine"


def test_a_number_that_belongs_to_a_name_stays():
    given = {"conf/node-1.json": "1", "conf/node-2.json": "2", "lab-3.proto": PROTO}
    write(".", given)
    sent = {"server.py": "import lab_3_pb2, lab_pb2", "lab.proto": PROTO.replace("K", "Peer")}
    files = loaded(sent, lab(keyed(more="provided: [conf, lab-3.proto]"))).files
    assert {name: data.decode() for name, data in files.items() if data} == given | sent


def test_a_proto_keeps_the_number_under_which_it_is_imported():
    assert "pa-2.proto" in loaded({"server.py": "import pa_2_pb2", "pa-2.proto": PROTO}).files


@pytest.mark.parametrize("own", ["command: python cheat.py\nadapter: mine.py", "command: ["])
def test_the_part_overrules_the_submission(own):
    sent = {"server.py": "", "mine.py": ADAPTER, "Dockerfile": "FROM x", "partita.yaml": own}
    solution = loaded(sent)
    assert solution.program.command == ("python", "server.py")
    assert solution.program.adapter is None and "Dockerfile" not in solution.files


def test_a_submission_cannot_set_what_is_judged():
    with pytest.raises(InputError, match=r"^partita.yaml:2: own_protocol: unknown key"):
        loaded({"partita.yaml": OWN + "own_protocol: true"}, lab("algorithm: abd"))


def test_a_virtual_environment_with_links_is_left_out():
    data = BytesIO()
    with ZipFile(data, "w") as archive:
        (link := ZipInfo("lab/env/bin/python")).external_attr = 0o120777 << 16
        for name in (link, "lab/env/pyvenv.cfg", "lab/server.py"):
            archive.writestr(name, "")
    assert list(unpack(zip_entries(ZipFile(data)))) == [("lab", "server.py")]


def test_students_with_go_programs_are_told_from_their_wrapper():
    files = [f"late/{name}/lab/{file}" for name in ("ada", "bo") for file in ("go.mod", "main.go")]
    with open_download(write("class", dict.fromkeys([*files, "cy/go.mod"], ""))) as download:
        contents = download.sorted_out(assignment(GO), lambda name: False, lambda name: False)
    assert sorted(each.sender.name for each in contents.submissions) == ["ada", "bo", "cy"]


COURSE = "adapter: adapter.py, provided: kv.proto, settle: 9s, scenarios: [{nodes: 3}]"


def test_the_students_copy_needs_no_other_file():
    write(".", {"adapter.py": ADAPTER.replace("\n", "\r\n"), "kv.proto": PROTO, "mine/a.py": ""})
    plan = assignment(lab(keyed(more=f"{COURSE}, reference: mine")))
    copy = write("elsewhere", {"a.yaml": as_yaml(plan, private=False)}) / "a.yaml"
    (part,) = read_assignment(copy).parts
    assert part == plan.parts[0].public and not part.reference
    assert (part.scenarios[0].own_protocol, part.scenarios[0].settle_s) == (True, 9)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("lab.yaml", "server.py", "server.py -v"),
        ("lab.yaml", "own_protocol: yes", "own_protocol: no"),
        ("lab.yaml", "9s", "8s"),
        ("adapter.py", "pass", "return None"),
        ("kv.proto", "Read", "Look"),
    ],
)
def test_a_stored_result_depends_on_all_that_the_part_says(file, old, new):
    def key():
        (part,) = read_assignment(Path("lab.yaml")).parts
        return result_key(part, SolutionFinder(Path("one"), [part]).find(part).solution)

    text = lab(keyed(more=COURSE.partition(", scenarios")[0]))
    write(".", {"lab.yaml": text, "adapter.py": ADAPTER, "kv.proto": PROTO, "one/server.py": ""})
    before = key()
    assert key() == before
    write(".", {file: Path(file).read_text(encoding="utf-8").replace(old, new)})
    assert key() != before


@pytest.mark.parametrize(
    ("part", "said"),
    [
        ("algorithm: ntp, program: {command: x}", "cannot take an ordinary gRPC program"),
        ("algorithm: chandy-lamport, own_protocol: yes", "does not allow a protocol"),
        (keyed("command: 'x {prot}'"), r"lab.yaml:3: parts\[0\].program.command: unknown"),
        (keyed(more="provided: ../kv.proto"), "inside the folder"),
        (keyed(more="provided: kv.proto"), "there is no file"),
        (keyed(more="adapter: gone.py"), "does not exist"),
        (keyed(more="reference: gone"), "there is no folder"),
        (keyed(more="scenarios: [{compose: {file: lab.yaml, nodes: [a, b, c]}}]"), "Compose file"),
        (keyed(more="scenarios: [{program: {command: x}}]"), "Give its keys in the part"),
    ],
)
def test_a_mistake_in_the_part_is_named(part, said):
    with pytest.raises(InputError, match=said):
        assignment(lab(part))


def test_code_that_everyone_has_makes_no_copy():
    def program(**files):
        return Solution("", "", {f"{name}.py": text.encode() for name, text in files.items()})

    assert is_copy(program(a=LOCK), program(b=LOCK))
    assert not is_copy(program(a=LOCK), program(b=LOCK), [LOCK.encode()])
    assert not is_copy(program(kv_pb2_grpc=LOCK), program(kv_pb2_grpc=LOCK))
