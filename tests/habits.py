"""Things that students put into a solution, each with the verdict that every command must give."""

from dataclasses import dataclass, field
from textwrap import dedent, indent

from tests.grading.classroom import RIGHT

BYSTANDERS = {
    ".env": "KEY=1",
    "credentials.json": "{}",
    "id_rsa": "key",
    "notes.txt": "mine",
    "other.json": "{}",
    "scratch.py": "print(1)",
    "drafts/plan.txt": "mine",
}
"""These lie beside every solution, and belong in no zip."""


@dataclass(frozen=True)
class Habit:
    """A right LCR, with code at its `top`, in its handler of `Elect`, and at its `end`."""

    top: str = ""
    handler: str = ""
    end: str = ""
    needs: dict[str, str] = field(default_factory=dict)
    """The files that must travel with it."""
    beside: dict[str, str] = field(default_factory=dict)
    """The files that must not."""
    fails: str = ""
    """Some words of the failure, if it fails."""
    packs: bool = True

    @property
    def files(self):
        call = "        self.stand()\n\n"
        body = RIGHT.replace(call, indent(dedent(self.handler), " " * 8) + "\n" + call, 1)
        source = f"{dedent(self.top)}\n{body}\n{dedent(self.end)}"
        return {**BYSTANDERS, **self.beside, **self.needs, "solution.py": source}


def refused(words, **parts):
    return Habit(**parts, fails=words, packs=False)


def private(expression, top=""):
    """`expression` finds or makes a list, in which a node must meet no other."""
    return Habit(top, f"met = {expression}\nmet.append(self)\nassert set(met) == {{self}}")


SURROUNDINGS = {
    "user and host": Habit(
        "import getpass, os, platform, socket, uuid\nfrom pathlib import Path",
        """
        assert getpass.getuser() == os.getlogin() == os.environ["USER"] == Path.home().name
        assert socket.gethostname() == socket.getfqdn() == platform.node() == "localhost"
        assert socket.gethostbyname(socket.gethostname()) == "127.0.0.1"
        print(platform.platform(), platform.processor(), uuid.uuid1(), os.getpid())
        """,
    ),
    "passwd entry": Habit("import os, pwd\nassert pwd.getpwuid(os.getuid()).pw_name == 'partita'"),
    "time zones": Habit(
        "from datetime import datetime\nfrom zoneinfo import ZoneInfo",
        """
        assert datetime(2020, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo")).utcoffset().seconds == 9 * 3600
        assert not datetime.now().astimezone().utcoffset()
        """,
    ),
    "locale": Habit(
        "import locale\nlocale.setlocale(locale.LC_ALL, 'de_DE.UTF-8')",
        "assert open('word.txt').read() == 'größer'",
        needs={"word.txt": "größer"},
    ),
    "a variable of the machine's": Habit(
        "import os\nos.environ['PYTHONHASHSEED']", fails="KeyError", packs=False
    ),
    "arguments and input": Habit(
        """
        import argparse, sys
        parser = argparse.ArgumentParser()
        parser.add_argument("--verbose", action="store_true")
        assert not parser.parse_args().verbose and len(sys.argv) == 1
        sys.stdin.reconfigure(encoding="utf-8")
        assert sys.stdin.buffer.read() == b"" and not sys.stdin.isatty()
        """
    ),
    "logs in many places": Habit(
        """
        import logging, logging.handlers, os, pathlib
        os.makedirs("logs", exist_ok=True)
        LOG = pathlib.Path(__file__).with_name("trace.txt")
        logging.basicConfig(filename=LOG, level=logging.DEBUG)
        logging.root.addHandler(logging.handlers.RotatingFileHandler("logs/all.log", "a", 20, 1))
        """,
        """
        logging.info("asked")
        with open(f"/no/such/folder/{self.id}.txt", "w") as log:
            log.write("asked")
        """,
        beside={"trace.txt": "of an earlier run"},
    ),
    "temporary files": Habit(
        "import os, pathlib, shelve, shutil, sqlite3, tempfile",
        """
        with tempfile.NamedTemporaryFile("w") as file, tempfile.TemporaryDirectory() as folder:
            shutil.copy2(file.name, folder)
        os.makedirs("work/deep")
        pathlib.Path("work/deep/a").write_text("1")
        os.replace("work/deep/a", "work/b")
        assert [path.name for path in pathlib.Path("work").rglob("*")] == ["b", "deep"]
        shutil.rmtree("work")
        sqlite3.connect(os.path.expanduser("~/my.db")).execute("create table if not exists t (a)")
        shelve.open("shelf").close()
        """,
    ),
}

FILES = {
    "data by __file__ and by relative paths": Habit(
        """
        import configparser, json, os, pathlib
        HERE = pathlib.Path(__file__).resolve().parent
        assert json.loads((HERE / "limits.json").read_text()) == [1]
        assert configparser.ConfigParser().read("etc/lab.ini")
        assert open(os.path.dirname(__file__) + "\\\\etc\\\\table.csv").read()
        assert HERE.joinpath(__file__).with_suffix(".toml").exists()
        os.chdir(HERE / "etc")
        assert os.path.isfile("lab.ini")
        os.chdir("..")
        "Mentions of notes.txt do not count."  # Nor of "other.json".
        """,
        needs={"limits.json": "[1]", "etc/lab.ini": "", "etc/table.csv": "a", "solution.toml": ""},
        beside={"etc/unused.ini": ""},
    ),
    "data by a computed name": Habit(
        "import glob\nassert len(glob.glob('cases/*.txt')) == 2",
        "open(f'side{self.id % 2}.json').close()",
        needs=dict.fromkeys(["side0.json", "side1.json", "cases/a.txt", "cases/b.txt"], ""),
        beside={"sidenote.json": ""},
    ),
    "a package's own data": Habit(
        """
        import importlib.resources, pkgutil, parts
        assert (importlib.resources.files("parts") / "n.txt").read_text() == "3"
        assert pkgutil.get_data("parts", "n.txt") == b"3"
        """,
        needs={"parts/__init__.py": "", "parts/n.txt": "3"},
    ),
    "an optional secret": Habit("import os\nassert not os.path.exists('.env')"),
    "a secret": refused("no hidden file", handler="open('credentials.json')"),
    "a file outside the folder": refused("Put it there", top="open('../lab.yaml')"),
    "a name in the wrong case": refused("Notes.txt", handler="open('Notes.txt')"),
}

IMPORTS = {
    "helpers on sys.path": Habit(
        """
        import sys
        from pathlib import Path
        sys.path.append(str(Path(__file__).parent / "my-lib"))
        sys.path += ["src/more"]
        import first
        """,
        "from second import N",
        needs={
            "my-lib/first.py": "import third",
            "my-lib/third.py": "",
            "src/more/second.py": "N=1",
        },
        beside={"my-lib/unused.py": ""},
    ),
    "importlib": Habit(
        """
        import importlib.util, sys
        from importlib import import_module
        KIND = "fast"
        assert import_module(f"kinds.{KIND}").N == __import__("plain").N == 1
        spec = importlib.util.spec_from_file_location("far", "tools/far.py")
        sys.modules["far"] = far = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(far)
        assert far.E(far.plain.N).n == 1 and sys.modules[__name__].KIND == KIND
        """,
        needs={
            "kinds/fast.py": "N = 1",
            "plain.py": "N = 1",
            "tools/far.py": "import dataclasses, plain\n@dataclasses.dataclass\nclass E: n: 'int'",
        },
        beside={"kinds/slow.py": ""},
    ),
    "a package's __all__": Habit(
        "from tools import *\nassert ring.N",
        needs={"tools/__init__.py": "__all__ = ['ring']", "tools/ring.py": "N = 1"},
    ),
    "a helper that imports the solution": Habit(
        "N = 1", "import back", needs={"back.py": "from solution import N"}
    ),
    "optional libraries": Habit(
        """
        import importlib.util, sys, typing
        try:
            import yaml
        except ImportError:
            yaml = None
        assert not (yaml or importlib.util.find_spec("numpy") or "pydantic" in sys.modules)
        if typing.TYPE_CHECKING:
            import numpy
        def plot():
            import matplotlib
        """
    ),
    "a library in a handler": refused("No module named 'numpy'", handler="import numpy"),
    "a library by importlib": refused(
        "No module named 'yaml'", top="import importlib", handler="importlib.import_module('yaml')"
    ),
    "pytest at the top": refused("No module named 'pytest'", top="import pytest"),
    "an editor's stray import": refused("Remove the import", top="from turtle import pos"),
    "the harness": refused("problems", top="from partita import problems"),
    "a helper outside the folder": refused(
        "move your own module",
        top="import sys\nsys.path.insert(0, '..')\nimport common",
        beside={"../common.py": ""},
    ),
}

STREAMS = {
    name: Habit(f"import codecs, io, logging, os, sys\n{line}", "print('✓')")
    for name, line in {
        "a wrapper": "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')",
        "a detached stream": "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())",
        "a descriptor": "sys.stdout = os.fdopen(sys.stdout.fileno(), 'w', buffering=1)",
        "a raw file": "sys.stdout = io.TextIOWrapper(io.FileIO(sys.stdout.fileno(), 'w'), 'utf-8')",
        "new settings": "sys.stdout.reconfigure(encoding='utf-8'); sys.stderr.close()",
        "the original stream": "sys.stdout = sys.stderr; sys.stdout = sys.__stdout__",
        "a tee": "class Tee:\n out = sys.stdout\n def write(self, text): self.out.write(text)\n"
        "sys.stdout = Tee()",
        "a logging handler": "logging.basicConfig(stream=sys.stdout)\n"
        "print = lambda *words, **_: logging.error(words[0])",
    }.items()
}

CLASSES = {
    "a test's subclass": Habit(end="class Recorder(Lcr):\n def send(self, to, message): pass"),
    "a test's subclass with arguments": Habit(end="class Rig(Lcr):\n def __init__(self, id): pass"),
    "a test's subclass with its own id": Habit(
        end="class Alone(Lcr):\n def __init__(self):\n  self.id = 0\n  super().__init__()"
    ),
    "a subclass that changes the start": refused(
        "Lcr and Late",
        end="class Late(Lcr):\n def start(self): self.awake = True\ndef test(): pass",
    ),
    "an alias named Solution": Habit(end="class Quick(Lcr):\n stand = None\nSolution = Lcr"),
    "a fake": Habit(end="class FakeLcr(Lcr):\n def stand(self): 1 / 0"),
    "an unused base": Habit(end="class Chatty(Node):\n def say(self): print(self.id)"),
    "a subclass that only prints": Habit(
        end="class Loud(Lcr):\n def stand(self):\n  print('up')\n  super().stand()"
    ),
    "a subclass named Solution": Habit(
        end="class Solution(Lcr):\n def stand(self): 1 / 0", fails="ZeroDivisionError"
    ),
    "a variant that the file uses": refused(
        "Lcr and Quick", end="class Quick(Lcr):\n def stand(self): pass\ndef demo(): Quick()"
    ),
    "a variant": Habit(end="class Quick(Lcr):\n def stand(self): 1 / 0", fails="ZeroDivisionError"),
}

SHARING = {
    "the Node class": Habit(
        end="Node.met = []", handler="Node.met.append(self)\nassert set(Node.met) == {self}"
    ),
    "a message class": private(
        "getattr(Leader, 'met', None) or setattr(Leader, 'met', []) or Leader.met"
    ),
    "a module": private("vars(asyncio).setdefault('met', [])", "import asyncio"),
    "a function": private("Node.send.__dict__.setdefault('met', [])"),
    "builtins": private("builtins.__dict__.setdefault('met', [])", "import builtins"),
    "sys.modules": private("sys.modules.setdefault('met', [])", "import sys"),
    "a logger": private("vars(logging.getLogger('x')).setdefault('met', [])", "import logging"),
    "a library's dict": private("Node.__annotations__.setdefault('met', [])"),
    "a library's list": Habit(
        "from calendar import mdays", "mdays.append(self.id)\nassert set(mdays[13:]) == {self.id}"
    ),
    "subclasses": Habit(handler="assert Node.__subclasses__() == [Lcr]"),
    "a variable": Habit(
        "import os", "assert os.environ.setdefault('FIRST', str(self.id)) == str(self.id)"
    ),
    "a file": Habit(
        handler="""
        with open("/tmp/met", "a+") as file:
            file.write(f"{self.id} ")
            file.seek(0)
            assert set(file.read().split()) == {str(self.id)}
        """
    ),
    "the collector": Habit("import gc", "gc.get_objects()", fails="other nodes"),
}

HABITS = SURROUNDINGS | FILES | IMPORTS | STREAMS | CLASSES | SHARING


def together(names):
    """One solution with all those habits, for commands that are too slow to try each with."""
    habits = [HABITS[name] for name in names]
    return Habit(
        "\n".join(dedent(habit.top) for habit in habits),
        "\n".join(dedent(habit.handler) for habit in habits),
        "\n".join(dedent(habit.end) for habit in habits),
        {name: text for habit in habits for name, text in habit.needs.items()},
    )


ALL_AT_ONCE = together(name for name in HABITS if not (HABITS[name].fails or name in CLASSES))
EVERYDAY = together(
    [
        *("user and host", "time zones", "data by __file__ and by relative paths"),
        *("helpers on sys.path", "optional libraries", "a wrapper", "a test's subclass"),
    ]
)
"""Quick enough for the thousands of runs of an exam."""
