"""Files under DATA_DIR, in the working folder and in the temporary folder."""

# ruff: noqa: PTH103, PTH105, PTH107, PTH109, PTH110, PTH118, PTH120, PTH121, PTH123, PTH204, PTH205, PTH207, PTH208
import csv
import glob
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from observing import alone, escapes, raised

DATA = Path(os.environ["DATA_DIR"])


def folder(name):
    (DATA / name).mkdir()
    return DATA / name


def error_of(function, *args):
    """An error's type and text, without the path of DATA_DIR."""
    kind, text = raised(function, *args)
    return kind, text.replace(str(DATA), "DATA")


def case_times_of_files_follow_the_clock():
    def newest():
        return max(os.scandir(home), key=lambda entry: entry.stat().st_mtime_ns).name

    home = folder("times")
    for name in "acb":
        time.sleep(0.03)
        (home / "new").write_text(name, encoding="utf-8")
        (home / "new").replace(home / name)
    yield [path.name for path in sorted(home.iterdir(), key=os.path.getmtime)], newest()
    yield [abs(time.time() - os.path.getctime(path)) < 100 for path in (home, home / "a")]
    time.sleep(0.03)
    with open(home / "a", "ab") as file:
        file.write(b"more")
    yield newest()
    time.sleep(0.03)
    (home / "c").touch()
    yield newest()
    os.utime(home / "c", (5, 7))
    yield os.path.getmtime(shutil.copy2(home / "c", home / "d")), (home / "d").stat()[6:9:2]


def case_writes_wait_in_a_buffer():
    path = folder("buffered") / "state"
    path.write_text("old", encoding="utf-8")
    with path.open("w", encoding="utf-8") as file:
        yield path.read_bytes()
        file.write("new")
        yield path.read_bytes()
        file.flush()
        yield os.fsync(file.fileno()), path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        yield file.write(b"N"), file.truncate(2), file.seek(0), file.read()
    yield raised(file.write, b"late")[0]
    open(path, "a", encoding="utf-8").write("dropped")  # noqa: SIM115
    yield path.read_bytes(), path.stat().st_size


def case_errors():
    base = folder("errors")
    (base / "file").touch()
    yield error_of(open, base / "missing"), error_of(open, base / "no" / "folder", "w")
    yield error_of(open, base / "file", "x"), error_of(os.mkdir, base), error_of(open, base)
    yield error_of(os.replace, base / "missing", base / "file"), error_of(os.rmdir, base)
    yield error_of(os.mkdir, base / "no" / "folder"), error_of(os.listdir, base / "missing")
    yield error_of(open, "no_such_folder/log.txt", "a"), error_of(os.remove, "no_such_file")


def case_an_atomic_replacement():
    base = folder("atomic")
    descriptor, name = tempfile.mkstemp(dir=base)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        json.dump([1], file)
    os.replace(name, base / "state")
    with tempfile.NamedTemporaryFile("w", dir=base, delete=False, encoding="utf-8") as file:
        json.dump([2], file)
    shutil.move(file.name, base / "state")
    directory = os.open(base, os.O_RDONLY)
    yield os.fsync(directory), os.close(directory), os.listdir(base), (base / "state").read_bytes()


def case_descriptors():
    descriptor = os.open(folder("descriptors") / "log", os.O_RDWR | os.O_CREAT)
    yield os.write(descriptor, b"abcd"), os.pwrite(descriptor, b"B", 1), os.ftruncate(descriptor, 3)
    yield os.lseek(descriptor, 0, os.SEEK_SET), os.read(descriptor, 9), os.close(descriptor)
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        yield nowhere.write("text"), nowhere.flush()


def case_trees_of_files():
    base = folder("trees")
    os.makedirs(base / "a" / "b", exist_ok=True)
    os.makedirs(DATA, exist_ok=True)
    with open(base / "a" / "b" / "rows.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow([1, 2])
    shutil.copytree(base / "a", base / "c")
    yield sorted(str(each.relative_to(base)) for each in base.rglob("*"))
    yield len(glob.glob(f"{base}/*/b/*.csv")), (base / "c" / "b" / "rows.csv").read_bytes()
    shutil.rmtree(base / "a")
    yield [(folders, names) for _, folders, names in os.walk(base)], base.resolve().name


def case_temporary_files():
    with tempfile.TemporaryDirectory() as name:
        Path(name, "file").write_bytes(b"a")
        yield os.listdir(name)
    with tempfile.NamedTemporaryFile() as named, tempfile.TemporaryFile() as nameless:
        yield named.write(b"a"), nameless.write(b"b"), nameless.seek(0), nameless.read()
    yield os.path.exists(name), os.path.exists(named.name)


@alone
def case_the_working_folder():
    here = Path(__file__).parent
    yield os.path.samefile(os.getcwd(), here), os.path.exists("logs_of_a_node")
    os.makedirs("logs_of_a_node")
    Path("logs_of_a_node/dump.txt").write_bytes(b"line")
    yield (here / "logs_of_a_node/dump.txt").read_bytes(), Path("echo.proto").read_bytes()[:6]
    yield {"logs_of_a_node", "echo.proto"} <= set(os.listdir())
    Path("echo.proto").rename("renamed.proto")
    yield Path("echo.proto").exists(), Path("renamed.proto").read_bytes()[:6]


@escapes("the file /srv/state, which is outside its folders")
def case_a_write_outside_its_folders():
    yield Path("/srv/state").write_bytes(b"")


@escapes("the file /config.json, which is outside its folders")
def case_a_read_outside_its_folders():
    yield Path("../config.json").read_bytes()


@escapes("which is outside its folders")
def case_a_change_to_a_library():
    yield os.remove(os.path.join(os.path.dirname(json.__file__), "no_such_file"))


@escapes("uses a lock on a file")
def case_a_lock_on_a_file():
    import fcntl

    with open(DATA / "lock", "wb") as file:
        yield fcntl.flock(file, fcntl.LOCK_EX)
