"""A replicated key-value store that behaves as one copy would."""

from pathlib import Path

from partita.kit import Problem
from partita.problems.store import checks, figures, progress, settings, workload
from partita.v1.store import store_pb2

STORE = Problem(
    name="store",
    service=store_pb2.DESCRIPTOR.services_by_name["Store"],
    reports=(),
    settings=settings.Workload,
    workload=workload.play,
    vary=settings.Workload.varied,
    smallest=settings.Workload.smallest,
    smallest_in_words="one or two clients make one request each",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Get", "Put", "Cas"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(progress.TERMINATION,),
    black_box=(progress.TERMINATION,),
    reports_optional=True,
    dispensable_calls=frozenset({"Cas"}),
    stranded=checks.too_hard,
    requests=figures.spans,
)
