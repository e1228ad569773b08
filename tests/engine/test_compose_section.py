"""A scenario's `compose:` section, and the labels on a system's own metrics."""

from pathlib import Path

import pytest

from partita.cluster.hub.system.pages import PageChanges
from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.engine.system_source import read_system
from partita.model.errors import InputError
from partita.problems import find

NODES = ["db-1", "db-2", "db-10"]


def scenario(compose=(), **keys):
    Path("docker-compose.yml").touch()
    data = {"algorithm": "raft", "compose": {"nodes": NODES, **dict(compose)}}
    return parse_scenario(data | keys, find)


def test_faults_name_a_node_by_its_service_or_its_number():
    faults = [
        {"at": "1s", "crash": "db-10"},
        {"at": "1s", "partition": [["db-1", "2"], ["db-10"]]},
        {"at": "1s", "cut": "db-10->db-1"},
        {"at": "1s", "cut": "db-1-db-2"},
        {"after": {"node": "db-2", "returns": "Put"}, "loss": "0.5", "link": ["db-2", "1"]},
    ]
    planned = scenario(faults=faults).faults
    assert [str(each.fault) for each in planned] == [
        "crash 3", "partition 1,2 | 3", "cut 3→1", "cut 1–2", "loss 0.5 2→1",
    ]  # fmt: skip
    assert planned[-1].after.node == 2


def test_a_stored_scenario_reads_back_after_its_files_have_gone():
    Path("a.py").touch()
    keys = {"port": [1, 2, 3], "metrics": {"db-2": ":9100/stats"}, "adapter": "a.py"}
    read = scenario(keys, network={"loss": "0.1"})
    assert (read.system.client_ports, read.system.metrics_ports) == ({1: 1, 2: 2, 3: 3}, {2: 9100})
    assert read.system.files == (str(Path("docker-compose.yml").resolve()),)
    assert read.own_protocol and read.network.direct
    Path("docker-compose.yml").unlink()
    assert parse_scenario(scenario_data(read), find) == read


@pytest.mark.parametrize(
    ("compose", "keys", "words"),
    [
        ({"nodes": 3}, {}, "compose.nodes: name up to 100 of the file's services"),
        ({"nodes": "a,a"}, {}, "a is named twice"),
        ({"file": "other.yaml"}, {}, "compose.file: there is no file other.yaml"),
        ({"port": "12379:2379"}, {}, "only the port inside the container"),
        ({"port": [1, 2]}, {}, "one for each of the 3"),
        ({"port": {"db-3": 1}}, {}, "db-3 is not one of the nodes"),
        ({"metrics": "/metrics"}, {}, "write the port"),
        ({"debian_packages": "--evil"}, {}, "not a package's name"),
        ({}, {"nodes": 5}, "leave this key out"),
        ({}, {"network": {"delay": "1s"}}, "network.delay: an existing system's messages"),
        ({}, {"faults": [{"at": "1s", "delay": "1s"}]}, "has no `delay` fault"),
        ({}, {"faults": [{"at": "1s", "crash": "db-3"}]}, "db-3 is not one of the nodes"),
        ({}, {"faults": [{"after": {"node": 1, "writes": "x"}, "crash": 1}]}, "no trigger on"),
        ({}, {"program": {"command": "x"}}, "the Compose file says how"),
        ({}, {"algorithm": "bully"}, "is judged by its nodes' reports"),
    ],
)
def test_a_mistake_is_named(compose, keys, words):
    with pytest.raises(InputError) as raised:
        read = scenario(compose, **keys)
        read_system(read, find(read.algorithm))
    assert words in str(raised.value)


def test_a_page_gets_its_node_and_keeps_only_what_has_changed():
    page = '# TYPE a counter\na{{node="x",b="}} \\"node=\\"",}} {} 17\n# TYPE c gauge\nc 2\n'
    changes, first = (
        PageChanges(3),
        '# TYPE a counter\na{node="3",exported_node="x",b="} \\"node=\\""}',
    )
    assert changes.of(page.format(1)) == f'{first} 1\n# TYPE c gauge\nc{{node="3"}} 2\n'
    assert changes.of("") == changes.of(page.format(1)) == ""
    assert changes.of(page.format(5)) == f"{first} 5\n"
