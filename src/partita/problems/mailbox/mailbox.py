"""The lab on message passing: blocking and non-blocking sends and receives, through mailboxes."""

from functools import partial
from typing import Annotated

from partita.kit import (
    Algorithm,
    Display,
    Field,
    History,
    Model,
    Parameters,
    Problem,
    Search,
    message_cost,
)
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.mailbox import checks, figures
from partita.problems.mailbox.mailboxes import mailboxes_of
from partita.problems.mailbox.workload import MailboxWorkload
from partita.v1.mailbox import mailbox_pb2

_SERVICES = mailbox_pb2.DESCRIPTOR.services_by_name


class Params(Parameters):
    capacity: Annotated[int, Field(ge=0, le=1_000)] = 2
    """How many letters each mailbox's buffer holds. With 0, mailboxes are unbuffered."""


def _allowance(history: History) -> tuple[int, str]:
    boxes = mailboxes_of(history)
    count = sum(each.node != boxes.keeper(each.address) for each in boxes.operations)
    return 2 * count, f"{plural(count, 'call')} to another node's mailbox"


MAILBOX = Problem(
    name="mailbox",
    service=_SERVICES["Correspondent"],
    workload=MailboxWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Post", "Receive"}),
    display=Display(figures.figures, figures.measures),
    properties=(checks.termination,),
)

ALGORITHM = Algorithm(
    name="mailbox",
    title="Send and receive through mailboxes",
    problem=MAILBOX,
    service=_SERVICES["Keeper"],
    model=Model(topology=partial(led_by_first, first="server", others="client"), min_nodes=2),
    cost="2 per call to another node's mailbox",
    properties=(
        checks.one_receiver,
        checks.integrity,
        checks.named_sender,
        checks.rendezvous,
        checks.within_capacity,
        checks.refusal,
        checks.empty_receive,
        checks.order,
        checks.addressing,
        checks.waits_with_cause,
        message_cost("2 messages per call to another node's mailbox", _allowance),
    ),
    settle_s=3.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=[{"capacity": each} for each in (2, 0, 1, 0, 1, 3)],
        nodes=(3, 5),
        runs={"calm": 1_000, "reordered": 700, "stalled": 150},
    ),
)
