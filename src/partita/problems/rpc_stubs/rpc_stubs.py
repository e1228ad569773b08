"""The lab on stubs: marshalling in XDR, and passing by value, copy/restore and reference."""

from collections.abc import Iterator
from functools import partial

from partita.kit import (
    Algorithm,
    Display,
    Formula,
    History,
    Model,
    Problem,
    Search,
    calls_return,
    message_cost,
)
from partita.kit.figures import Caption, Figure, Phase
from partita.kit.roles import star
from partita.kit.text import brief, plural
from partita.problems import files
from partita.problems.rpc_stubs import checks
from partita.problems.rpc_stubs.procedure_calls import ProcedureCall, procedure_calls_of
from partita.problems.rpc_stubs.workload import StubWorkload
from partita.v1.rpc_stubs import rpc_stubs_pb2

_SERVICES = rpc_stubs_pb2.DESCRIPTOR.services_by_name
_LIMIT = "2 per remote call, 2 for each read or write through a pointer, and 4 for each pointer"


def _remote(history: History) -> list[ProcedureCall]:
    return [run for run in procedure_calls_of(history) if not run.local]


def _allowance(history: History) -> tuple[int, str]:
    runs = _remote(history)
    pointers = sum(each.mode == "ref" for run in runs for each in run.definition.parameters)
    accesses = sum(run.effect.accesses for run in runs if run.effect)
    purpose = f"{plural(len(runs), 'remote call')} with {plural(pointers, 'pointer')}"
    return 2 * len(runs) + 2 * accesses + 4 * pointers, purpose


def _figures(history: History) -> Iterator[Figure]:
    for run in procedure_calls_of(history):
        call = run.call
        yield Phase(call.at, call.node, f"in {run.name}", strong=True)
        if call.returned_at:
            yield Phase(call.returned_at, call.node)
            yield Caption(call.returned_at, brief(run.memory_after))


def _measures(history: History) -> dict[str, float]:
    if not (runs := _remote(history)):
        return {}
    sends = [send for run in runs for _, send in run.sends]
    return {
        "bytes per call": sum(len(send.data) for send in sends) / len(runs),
        "callbacks per call": sum(send.type in ("Fetch", "Store") for send in sends) / len(runs),
    }


RPC_STUBS = Problem(
    name="rpc-stubs",
    service=_SERVICES["Program"],
    workload=StubWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Run"}),
    display=Display(_figures, _measures),
    properties=(checks.transparency,),
)

ALGORITHM = Algorithm(
    name="rpc-stubs",
    title="Stubs and parameter passing",
    problem=RPC_STUBS,
    service=_SERVICES["Stubs"],
    model=Model(
        topology=partial(star, centre="server", others="client"),
        topology_name="clients around one server",
        min_nodes=2,
    ),
    cost="2 per call, and 2 per read or write through a pointer",
    properties=(
        *checks.SAFETY,
        calls_return("liveness", "Every call returns."),
        message_cost(_LIMIT, _allowance),
    ),
    settle_s=5.0,
    reference=files.reference(__file__).with_suffix(""),
    handout=files.handout(__file__),
    search=Search(nodes=(2, 4), runs={"calm": 400, "reordered": 1_000, "stalled": 300}),
    formula=Formula(
        "2",
        "remote call",
        lambda history: len(_remote(history)),
        lambda scenario: {"Request": 1, "Reply": 1},
    ),
)
