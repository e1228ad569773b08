import copy

import pytest

from partita.node.disk import Disk
from partita.v1.election.election_pb2 import Leader


@pytest.fixture
def writes():
    return []


@pytest.fixture
def disk(writes):
    return Disk({}, writes.append)


def test_each_kind_of_value_comes_back_after_a_restart(disk, writes):
    values = {
        "json": {"a": [1, None, "x"]},
        "bytes": b"\0 \xff",
        "empty": b"",
        "message": Leader(id=3),
    }
    disk.update(values)
    (one_atomic_write,) = writes
    assert dict(Disk(one_atomic_write, writes.append)) == values


def test_a_bad_value_writes_nothing_of_its_update(disk, writes):
    for bad in ({1: "int key"}, {2}, object()):
        with pytest.raises(TypeError, match=r"self\.disk"):
            disk.update(good=1, bad=bad)
    assert (writes, dict(disk)) == ([], {})


@pytest.mark.parametrize(
    "change",
    [
        lambda disk: disk["a"]["log"].append(1),
        lambda disk: disk["a"].update(x=1),
        lambda disk: disk["a"].__setitem__("x", 1),
        lambda disk: disk.setdefault("new", []).append(1),
    ],
)
def test_changing_a_value_in_place_says_to_write_it_back(disk, change):
    disk["a"] = {"log": []}
    with pytest.raises(TypeError, match="write it back"):
        change(disk)


def test_copies_are_free_to_change(disk):
    disk["a"] = {"log": [1]}
    deep = copy.deepcopy(disk["a"])
    deep["log"].append(2)
    disk["a"] = deep
    assert disk["a"]["log"] + [3] == [1, 2, 3]


def test_a_changed_message_must_be_written_back_before_the_next_output(disk):
    disk["m"] = Leader(id=1)
    message = disk["m"]
    message.id = 2
    disk["m"] = message
    disk.check_lent()
    disk["m"].id = 3
    with pytest.raises(TypeError, match="write it back"):
        disk.check_lent()
