from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, History, Model, Problem, Settings, message_cost
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.mailbox import checks, figures, settings, variety, workload
from partita.problems.mailbox.ledger import ledger_of
from partita.v1.mailbox import mailbox_pb2

_SERVICES = mailbox_pb2.DESCRIPTOR.services_by_name


class Params(Settings):
    capacity: Annotated[int, Field(ge=0, le=1_000)] = 2
    """How many letters each mailbox's buffer holds. With 0, mailboxes are unbuffered."""


def _allowance(history: History) -> tuple[int, str]:
    ledger = ledger_of(history)
    count = sum(call.node != ledger.keeper(call.address) for call in ledger.calls.values())
    return 2 * count, f"{plural(count, 'call')} to another node's mailbox"


MAILBOX = Problem(
    name="mailbox",
    service=_SERVICES["Correspondent"],
    reports=(),
    settings=settings.Workload,
    workload=workload.play,
    vary=variety.vary,
    smallest=variety.smallest,
    smallest_in_words="two posts and a receive, in each mode, direct and indirect",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Post", "Receive"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(checks.TERMINATION,),
)

ALGORITHM = Algorithm(
    name="mailbox",
    title="Send and receive through mailboxes",
    problem=MAILBOX,
    service=_SERVICES["Keeper"],
    model=Model(topology=partial(led_by_first, first="server", others="client"), min_nodes=2),
    cost="2 per call to another node's mailbox",
    properties=(
        *checks.PROPERTIES,
        message_cost("2 messages per call to another node's mailbox", _allowance),
    ),
    settle_s=lambda scenario: 3.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{"capacity": each} for each in (2, 0, 1, 0, 1, 3)],
    vary_workload=variety.vary,
    search_nodes=(3, 5),
    search_runs={"calm": 1_000, "reordered": 700, "stalled": 150},
)
