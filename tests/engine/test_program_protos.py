import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from partita.cluster import program_folder
from partita.cluster.machines import UNGUARDED, BuildFailed
from partita.engine.descriptors import files_of
from partita.engine.generated import with_generated
from partita.engine.program_source import program_of, read_adapter
from partita.engine.protoc import compile_protos
from partita.model.errors import InputError
from tests.support import ROOT

COMMON = 'syntax = "proto3";\npackage kv;\nmessage Key { string name = 1; }\n'
STORE = (ROOT / "protos/partita/v1/store/store.proto").read_text()
USE = "\nassert pb.Put(key={'name': 'a'}).key.name == 'a' and rpc.KvStub\n"
FLAT = "import kv_pb2 as pb, kv_pb2_grpc as rpc" + USE


def kv(common="common.proto"):
    return f"""syntax = "proto3";
        package kv;
        import "{common}";
        import "google/protobuf/empty.proto";
        service Kv {{ rpc Set(Put) returns (google.protobuf.Empty); }}
        message Put {{ Key key = 1; }}
    """


def program(files, keys="command: x"):
    data = {name: text.encode() for name, text in {"partita.yaml": keys, **files}.items()}
    return program_of(Path(), data)


def run(files, *command):
    for name, data in with_generated(program(files)).files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    return subprocess.run([sys.executable, *(command or ["s.py"])], capture_output=True, text=True)


def services(protos):
    return [each.full_name for file in files_of(protos) for each in file.services_by_name.values()]


@cache
def modules():
    compiled = compile_protos({"kv.proto": kv().encode(), "common.proto": COMMON.encode()})
    return {
        "kv_pb2.py": compiled["kv.proto"].messages,
        "kv_pb2_grpc.py": compiled["kv.proto"].services,
        "common_pb2.py": compiled["common.proto"].messages,
    }


@pytest.mark.parametrize(
    ("imported", "script", "code"),
    [
        ("common.proto", "s.py", FLAT),
        ("common.proto", "src/s.py", "import sys; sys.path.append('proto')\n" + FLAT),
        ("proto/common.proto", "s.py", "from proto import kv_pb2 as pb, kv_pb2_grpc as rpc" + USE),
        ("common.proto", "s.py", "import gen.kv_pb2 as pb, gen.kv_pb2_grpc as rpc" + USE),
        ("common.proto", "app/s.py", "from . import kv_pb2 as pb, kv_pb2_grpc as rpc" + USE),
    ],
)
def test_missing_modules_appear_where_the_code_imports_them(imported, script, code):
    files = {"proto/kv.proto": kv(imported), "proto/common.proto": COMMON, script: code}
    done = run(files, *(["-m", "app.s"] if script.startswith("app") else [script]))
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("path", "imported", "module"),
    [
        ("store.proto", "partita/v1/store/store.proto", "store_pb2"),
        ("protos/partita/v1/store/store.proto", "store.proto", "partita.v1.store.store_pb2"),
    ],
)
def test_a_copy_of_partitas_own_proto_wins_over_the_installed_one(path, imported, module):
    own = f"""syntax = "proto3"; import "{imported}";
        message Entry {{ partita.v1.store.Request request = 1; }}"""
    code = f"import own_pb2, {module} as store\nown_pb2.Entry(request=store.Request()), store.Mine"
    done = run({path: STORE + "message Mine {}", "own.proto": own, "s.py": code})
    assert (done.returncode, done.stderr) == (0, "")


def test_modules_that_were_handed_in_run_and_name_the_services():
    solution = program({**modules(), "s.py": FLAT})
    assert with_generated(solution) == solution
    assert services(solution.program.protos) == ["kv.Kv"]


def test_a_missing_module_fits_those_that_were_handed_in():
    protos = {"api/kv.proto": kv(), "api/common.proto": COMMON}
    done = run({**protos, "kv_pb2.py": modules()["kv_pb2.py"], "s.py": FLAT})
    assert (done.returncode, done.stderr) == (0, "")


def test_a_module_that_is_too_new_is_made_again_or_says_so():
    newer = re.sub(r"PUBLIC,\s+\d+", "PUBLIC, 99", modules()["kv_pb2.py"])
    files = {**modules(), "kv_pb2.py": newer, "s.py": FLAT}
    assert "kv_pb2.py needs protobuf 99." in run(files).stderr
    assert run({**files, "kv.proto": kv(), "common.proto": COMMON}, "-B", "s.py").returncode == 0
    assert with_generated(program(files), own_image=True).files["kv_pb2.py"] == newer.encode()


def test_a_stale_module_says_so():
    files = {**modules(), "kv.proto": kv() + "message Get {}", "common.proto": COMMON, "s.py": FLAT}
    assert "kv_pb2.py does not match kv.proto: they differ at Get" in run(files).stderr


def test_a_broken_proto_fails_only_the_code_that_imports_it():
    files = {"kv.proto": kv(), "common.proto": COMMON, "s.py": FLAT}
    files |= {"old/old.proto": 'syntax = "proto3";\nmessage A {\n  int x = 1;\n}'}
    files |= {"client/kv.proto": kv(), "old.py": "import old_pb2"}
    assert services(program(files).program.protos) == ["kv.Kv"]
    assert run(files).returncode == 0
    said = run(files, "old.py").stderr
    assert 'File "old/old.proto", line 3' in said and '"int" is not defined' in said


def test_an_adapter_takes_its_own_protos_and_no_submissions():
    Path("proto").mkdir()
    Path("proto/kv.proto").write_text(kv())
    Path("proto/common.proto").write_text(COMMON)
    shutil.copytree(ROOT / "tests/programs/minimal", "submissions/ada")
    Path("adapter.py").write_text("import helper, kv_pb2")
    Path("helper.py").touch()
    adapter = read_adapter(Path("adapter.py"))
    assert sorted(adapter.files) == ["adapter.py", "helper.py"]
    assert services(adapter.protos) == ["kv.Kv"]
    Path("proto/common.proto").write_text(COMMON + "nonsense")
    with pytest.raises(InputError, match=r"proto/common\.proto:4: Expected top-level"):
        read_adapter(Path("adapter.py"))


def build(script, **files):
    solution = program(files, f"command: x\nbuild: {script}")
    program_folder.prepare(solution, Path("built").resolve(), UNGUARDED, print)


def test_a_build_has_the_python_with_grpc_and_a_protoc():
    build("[python -c 'import grpc', protoc -o made x.proto]", **{"x.proto": COMMON})
    assert Path("built/made").exists()


def test_python_has_its_usual_names_where_it_was_installed_under_another(monkeypatch):
    Path("python3.99").write_text("#!/bin/sh\necho $1 >> asked\n")
    Path("python3.99").chmod(0o755)
    monkeypatch.setattr(program_folder, "executable", lambda *_: str(Path("python3.99").resolve()))
    build("[python first, python3 second]", **{"x.proto": COMMON})
    assert Path("built/asked").read_text().split()[:2] == ["first", "second"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("|\n  echo './main.go:2:5: undefined: x'\n  false", "main.go:2: undefined: x"),
        ("[no-such-compiler, 'true']", "a tool that this machine lacks"),
        ("echo working; sleep 600", "the build took over 1s.\nworking"),
    ],
)
def test_a_build_that_fails_says_why(script, said, monkeypatch):
    if "sleep" in script:
        monkeypatch.setattr(program_folder, "MAX_BUILD_S", 1)
    with pytest.raises(BuildFailed) as caught:
        build(script, **{"main.go": "package main\nvar y = x\n"})
    assert said in str(caught.value)


def test_a_module_that_was_made_from_a_long_path_with_a_space_is_read():
    name = "distributed_systems_assignment_number_two/key value.proto"
    made = compile_protos({name: COMMON.encode()})[name].messages
    files = {"key value.proto": COMMON.encode(), "key_value_pb2.py": made.encode()}
    assert compile_protos(files)["key value.proto"].problem is None
