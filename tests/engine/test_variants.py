"""A demonstration's parameters run a variant in place of the reference, whichever way one asks."""

from partita.engine.source import read_reference
from partita.engine.variants import reference_for
from partita.problems import find
from partita.v1.commit.commit_pb2 import Transaction
from tests.support import partita, partita_json, trial


def test_other_parameters_leave_the_reference_as_it_is():
    algorithm = find("ack-multicast")
    scenario = trial(algorithm=algorithm.name, params={"retransmit": "group"}).scenario
    assert reference_for(algorithm, scenario) == read_reference(algorithm)


def test_a_test_gets_the_variant(cluster):
    cluster.start("two-phase-commit", nodes=2, params={"one_phase": True})
    assert cluster.call(1, "Commit", Transaction(transaction=1)).committed  # With no work to do.


def test_a_run_gets_the_variant():
    result = partita_json("run", "one-phase-commit")
    assert result["properties"]["agreement"] == "broken"


def test_a_sweep_gets_it_only_at_the_points_that_ask_for_it():
    vary = "--vary", "params.one_phase=false,true"
    options = "--seeds", 1, "--jobs", 1, "--out", "out"
    said = partita("sweep", "one-phase-commit", *vary, *options, status=1).stdout
    assert "one_phase=false, seed 0: agreement was expected to fall, but held" in said
    assert "one_phase=true, seed 0" not in said
