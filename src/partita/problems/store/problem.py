"""The store as a problem, and what reports and sweeps show of it."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import Display, History, Problem, ProgramSupport
from partita.kit.figures import Caption, Figure
from partita.problems import files
from partita.problems.store.progress import termination
from partita.problems.store.requests import requests_of
from partita.problems.store.workload import StoreWorkload
from partita.v1.store import store_pb2


def _figures(history: History) -> Iterator[Figure]:
    for request in requests_of(history):
        yield Caption(request.at, str(request))
        for answer in request.answers:
            yield Caption(answer.at, request.outcome(answer))


def _measures(history: History) -> dict[str, float]:
    requests = requests_of(history)
    if not requests:
        return {}
    return {
        "requests answered": sum(1 for request in requests if request.answer),
        "tries per request": fmean(len(request.tries) for request in requests),
    }


STORE = Problem(
    name="store",
    service=store_pb2.DESCRIPTOR.services_by_name["Store"],
    workload=StoreWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Get", "Put", "Cas"}),
    properties=(termination,),
    display=Display(_figures, _measures),
    programs=ProgramSupport(
        black_box=(termination,), reports_optional=True, dispensable_calls=frozenset({"Cas"})
    ),
)
