from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from partita.kit import Algorithm, Formula, History, Model, Problem, message_cost
from partita.kit.figures import Caption, Figure, Phase
from partita.kit.text import brief, plural
from partita.kit.topology import Topology
from partita.problems import files
from partita.problems.callers import roles_in_turn
from partita.problems.rpc_stubs import checks, workload
from partita.problems.rpc_stubs.calls import Call, calls_of
from partita.problems.rpc_stubs.values import value_of
from partita.v1.rpc_stubs import rpc_stubs_pb2

_SERVICES = rpc_stubs_pb2.DESCRIPTOR.services_by_name
_LIMIT = "2 per remote call, 2 for each read or write through a pointer, and 4 for each pointer"


def _star(ids: Sequence[int]) -> Topology:
    server, *clients = ids
    peers = {server: tuple(sorted(clients)), **dict.fromkeys(clients, (server,))}
    return Topology(peers, roles_in_turn(ids, ["server"], ["client"]))


def _remote(history: History) -> list[Call]:
    return [call for call in calls_of(history) if not call.local]


def _allowance(history: History) -> tuple[int, str]:
    calls = _remote(history)
    pointers = sum(each.mode == "ref" for call in calls for each in call.definition.parameters)
    accesses = sum(call.effect.accesses for call in calls if call.effect)
    purpose = f"{plural(len(calls), 'remote call')} with {plural(pointers, 'pointer')}"
    return 2 * len(calls) + 2 * accesses + 4 * pointers, purpose


def _figures(history: History) -> Iterator[Figure]:
    for call in calls_of(history):
        yield Phase(call.at, call.node, f"in {call.name}", strong=True)
        if call.returned_at:
            yield Phase(call.returned_at, call.node)
            yield Caption(call.returned_at, brief(list(map(value_of, call.outcome.memory))))


def _measures(history: History) -> dict[str, float]:
    if not (calls := _remote(history)):
        return {}
    return {
        "bytes per call": fmean(sum(len(send.data) for _, send in call.sends) for call in calls),
        "callbacks per call": fmean(len(c.sent("Fetch")) + len(c.sent("Store")) for c in calls),
    }


RPC_STUBS = Problem(
    name="rpc-stubs",
    service=_SERVICES["Program"],
    reports=(),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    smallest=workload.smallest,
    smallest_in_words="f(x, x) in its three forms, and one call from each client",
    handout=Path(__file__).with_name("problem.md"),
    local_calls=frozenset({"Define", "Run"}),
    waits_in=frozenset({"Run"}),
    figures=_figures,
    measures=_measures,
    properties=(checks.TRANSPARENCY,),
)

ALGORITHM = Algorithm(
    name="rpc-stubs",
    title="Stubs and parameter passing",
    problem=RPC_STUBS,
    service=_SERVICES["Stubs"],
    model=Model(topology=_star, topology_name="clients around one server", min_nodes=2),
    cost="2 per call, and 2 per read or write through a pointer",
    properties=(*checks.SAFETY, checks.LIVENESS, message_cost(_LIMIT, _allowance)),
    settle_s=lambda scenario: 5.0,
    reference=files.reference(__file__).with_suffix(""),
    handout=files.handout(__file__),
    search_nodes=(2, 4),
    search_runs={"calm": 400, "reordered": 1_000, "stalled": 300},
    formula=Formula(
        "2",
        "remote call",
        lambda history: len(_remote(history)),
        lambda scenario: {"Request": 1, "Reply": 1},
    ),
)
