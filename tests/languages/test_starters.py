"""The starters of ordinary programs: what `new` writes, and that it builds, runs and is judged."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_tools import protoc

from partita.engine.source import read_solution
from partita.model.shipped import shipped
from partita.problems import find, names
from partita.runner.cluster import ClusterRunner
from partita.starters.contracts import contracts_of
from partita.starters.lab import lab_files, write_lab
from tests.languages.starters import MAIN, NEEDS_GO, NEEDS_JAVA, PLUMBING, filled_in
from tests.support import ROOT, partita, partita_json, trial

RA = "ricart-agrawala"
KINDS = [
    (name, own)
    for name in names()
    for own in (False, True)
    if not (find(name).why_no_own_protocol if own else find(name).why_no_programs)
]
SOAK, DOCKER = pytest.mark.soak, pytest.mark.docker
GO_STORE = ROOT / "tests/programs/go_store"
LANGUAGES = [
    "python-grpc",
    pytest.param("go", marks=[SOAK, NEEDS_GO]),
    pytest.param("java", marks=[SOAK, NEEDS_JAVA]),
]


def code_lines(text):
    lines = map(str.strip, text.splitlines())
    return [line for line in lines if line and not line.startswith(("#", "//", "/*", '"""'))]


def violation(*arguments):
    (found, *_) = partita_json("check", *arguments, status=1)["violations"]
    return found["property"], found["message"]


@pytest.mark.parametrize("language", MAIN)
def test_every_lab_that_takes_a_program_has_a_starter(language):
    for name, own in KINDS:
        algorithm = find(name)
        files = lab_files(algorithm, language, own_protocol=own)
        source, handout = files[MAIN[language]], files["handout.md"]
        rpcs = [rpc for service in contracts_of(algorithm, own).services for rpc in service.rpcs]
        assert all(f" {rpc.name.lower()}(" in source.lower() for rpc in rpcs), name
        plumbing = [line for line in code_lines(source.split(PLUMBING)[1]) if line != "}"]
        assert len(plumbing) <= 55, name
        assert f"Fill in `{MAIN[language]}`" in handout
        assert not re.search(r"self\.(send|peers|nodes|random)|asyncio|await", handout), name
        assert ("--own-protocol" in files["README.md"]) == own


def test_a_protocol_of_ones_own_comes_without_the_labs():
    said = partita("new", "raft", "lab", "--own-protocol").stdout
    assert "partita check raft lab --own-protocol" in said
    assert {path.name for path in Path("lab").glob("*.proto")} == {"store.proto", "peer.proto"}
    text = "".join(path.read_text(encoding="utf-8") for path in Path("lab").iterdir())
    assert "linearizability" in text
    assert not re.search("AppendEntries|election_timeout|election-safety", text)


def test_the_source_of_peer_proto_and_its_description_agree():
    write_lab(find("raft"), Path("lab"), own_protocol=True)
    assert protoc.main(["protoc", "-Ilab", "--descriptor_set_out=set", "peer.proto"]) == 0
    (compiled,) = FileDescriptorSet.FromString(Path("set").read_bytes()).file
    described = contracts_of(find("raft"), True).peers.descriptor.file.serialized_pb
    assert compiled == FileDescriptorProto.FromString(described)


def test_every_contract_names_a_go_package():
    for path in shipped("protos").rglob("*.proto"):
        assert re.search(r'go_package = "lab/pb/[a-z]+pb";', path.read_text(encoding="utf-8")), path


def test_a_lab_that_takes_no_program_gets_the_starter_with_virtual_time():
    said = partita("new", "flooding", "lab", "--language", "java").text
    assert "cannot take an ordinary gRPC program" in said
    assert Path("lab/Plumbing.java").is_file()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("flooding --language go", "LANs"),
        ("bully --language go --virtual-time", "--virtual-time has no go starter"),
        ("raft --own-protocol --virtual-time", "Leave --virtual-time out"),
        ("vector-clock --own-protocol", "does not allow a protocol of one's own"),
    ],
)
def test_a_starter_that_cannot_be_is_refused(arguments, words):
    assert words in partita("new", *arguments.split(), status=2).text
    assert not list(Path().glob("*/handout.md"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_untouched_starter_says_what_is_not_written_yet(language):
    partita("new", RA, "lab", "--language", language)
    kind, message = violation(RA, "lab", "--backend", "process", "--runs", 1, "--stage", "calm")
    assert kind == "load-error"
    assert f"not written yet: acquire in {Path(MAIN[language]).name.lower()}" in message.lower()
    assert "adapter" not in message


def test_it_says_so_where_the_client_api_is_optional():
    write_lab(find("bully"), Path("lab"), "python-grpc")
    assert "not written yet: Elect" in violation("bully", "lab", "--runs", 1, "--stage", "calm")[1]


@SOAK
@DOCKER
@pytest.mark.parametrize("language", MAIN)
def test_it_says_so_in_containers_too(language):
    partita("new", "raft", "lab", "--language", language, "--own-protocol")
    _, message = violation("raft", "lab", "--own-protocol", "--backend", "compose")
    assert "not written yet" in message


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_readme_runs_nodes_by_hand(language):
    """Its own lines, on free ports. A client's call reaches the method that is not written."""
    write_lab(find(RA), Path("lab"), language)
    readme = Path("lab/README.md").read_text(encoding="utf-8")
    with ExitStack() as stack:
        free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        ports = {str(5001 + n): str(each.getsockname()[1]) for n, each in enumerate(free)}
    lines = re.sub(r"\b500[123]\b", lambda port: ports[port[0]], readme).splitlines()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = {"cwd": "lab", "env": os.environ | {"PATH": path}}
    (build,) = (line for line in lines if line.startswith(("python -m grpc_tools", "sh build")))
    subprocess.run(shlex.split(build), check=True, **shell)
    with ExitStack() as stack:
        for line in (line for line in lines if line.startswith("NODE_ID=")):
            node = stack.enter_context(subprocess.Popen(["env", *shlex.split(line)], **shell))
            stack.callback(node.kill)
        for port in ports.values():
            channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{port}"))
            acquire = channel.unary_unary("/partita.v1.mutex.Mutex/Acquire")
            with pytest.raises(grpc.RpcError, match="not written yet"):
                acquire(b"", wait_for_ready=True, timeout=120)


def test_a_filled_in_python_starter_passes():
    solution = read_solution(Path(filled_in("python-grpc", "lamport-mutex")))
    with ClusterRunner("process", [1, 2, 3], lambda text: None) as runner:
        outcome = runner.run(trial(algorithm="lamport-mutex", nodes=3), solution)
    assert outcome.judgement.verdict == "pass"


@SOAK
@pytest.mark.parametrize("backend", ["process", pytest.param("compose", marks=DOCKER)])
@pytest.mark.parametrize(
    ("language", "name"),
    [("python-grpc", "lamport-mutex"), pytest.param("java", "bully", marks=NEEDS_JAVA)],
)
def test_a_filled_in_starter_passes_its_check(language, name, backend):
    result = partita_json("check", name, filled_in(language, name), "--backend", backend)
    assert result["verdict"] == "pass"


@DOCKER
def test_a_go_store_is_built_and_judged_in_containers():
    one_run = "--backend", "compose", "--stage", "calm", "--runs", 1
    result = partita_json("check", "raft", GO_STORE, "--own-protocol", *one_run)
    assert (result["verdict"], result["properties"]["linearizability"]) == ("pass", "kept")
    assert result["messages"] > 0


@SOAK
@pytest.mark.parametrize(
    "backend", [pytest.param("process", marks=NEEDS_GO), pytest.param("compose", marks=DOCKER)]
)
def test_a_go_store_with_its_own_protocol_passes(backend):
    result = partita_json("check", "raft", GO_STORE, "--own-protocol", "--backend", backend)
    assert result["verdict"] == "pass"


@SOAK
@DOCKER
def test_an_ordinary_go_module_builds_on_partita_go_with_no_network():
    """It has a name and versions of its own, today's API, and the usual lines in its Dockerfile."""
    shutil.copytree(GO_STORE, "lab", ignore=shutil.ignore_patterns("partita.yaml", "build.sh"))
    for path in (*Path("lab").glob("*.go"), *Path("lab").glob("proto/*")):
        text = path.read_text().replace('"lab/', '"example.com/ada/kv/')
        text = text.replace("grpc.Dial(", "grpc.NewClient(")
        path.write_text(text)
    requires = "google.golang.org/grpc v1.76.0\ngolang.org/x/net v0.42.0 // indirect"
    module = f"module example.com/ada/kv\ngo 1.26.1\ntoolchain go1.26.2\nrequire (\n{requires}\n)\n"
    Path("lab/go.mod").write_text(module)
    Path("lab/partita.yaml").write_text("")
    options = "--go_opt=module=example.com/ada/kv --go-grpc_opt=module=example.com/ada/kv"
    steps = [
        *("FROM partita-go", "WORKDIR /src", "COPY go.mod .", "RUN go mod download", "COPY . ."),
        f"RUN protoc -Iproto --go_out=. --go-grpc_out=. {options} proto/*.proto",
        *("RUN go build -o /kv .", 'CMD ["/kv"]'),
    ]
    Path("lab/Dockerfile").write_text("\n".join(steps))
    assert partita_json("check", "raft", "lab", "--own-protocol", "--runs", 1)["verdict"] == "pass"


@SOAK
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("name", "own"), KINDS)
def test_every_starter_builds_starts_and_fails_helpfully(language, name, own):
    write_lab(find(name), Path("lab"), language, own_protocol=own)
    options = ["--backend", "process", "--runs", 1, *(["--own-protocol"] if own else [])]
    assert "not written yet" in violation(name, "lab", *options)[1]
