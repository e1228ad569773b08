"""All that a lab is written with. Names that few labs need are in this package's modules."""

from pydantic import Field

from partita.engine.assumptions import Model, minority
from partita.engine.backend import Work
from partita.engine.client import Client, NodeDown
from partita.engine.history import History, parse, per_history
from partita.engine.properties import (
    CheckResult,
    Finding,
    Need,
    NotJudged,
    Property,
    liveness,
    no_crash_or_loss,
    safety,
    sees_all_calls,
    sends_in_order,
)
from partita.engine.records import (
    Call,
    Delivered,
    Injected,
    Reported,
    Retried,
    Returned,
    Sent,
    Uptime,
    dispatch,
    group_by,
    in_order,
    last_before,
)
from partita.engine.setting_fields import Fixed
from partita.engine.settings import (
    Counts,
    Duration,
    DurationSpan,
    KeyProblem,
    NodeId,
    NodeIds,
    Parameters,
    Pauses,
    Rate,
    Settings,
    Varies,
    Word,
)
from partita.engine.spec import Algorithm, Problem, settle_time
from partita.engine.spec_parts import Display, Formula, ProgramSupport, Search
from partita.engine.workload import Request, Workload
from partita.kit.calm import when_calm
from partita.kit.clients import Backoff, ClosedLoop, Probes, Session, Turns
from partita.kit.cost import formula_cost, message_cost
from partita.kit.evidence import first_finding, in_loads_too, kept_if, only_kept_if
from partita.kit.termination import (
    calls_return,
    connected_majority,
    majority_answers,
    still_sending,
    unfinished_calls,
)
from partita.model.choices import Stream
from partita.model.faults import Clock, Fault, FaultKind
from partita.model.scenario import Scenario
from partita.model.units import Span

__all__ = [
    "Algorithm",
    "Backoff",
    "Call",
    "CheckResult",
    "Client",
    "Clock",
    "ClosedLoop",
    "Counts",
    "Delivered",
    "Display",
    "Duration",
    "DurationSpan",
    "Fault",
    "FaultKind",
    "Field",
    "Finding",
    "Fixed",
    "Formula",
    "History",
    "Injected",
    "KeyProblem",
    "Model",
    "Need",
    "NodeDown",
    "NodeId",
    "NodeIds",
    "NotJudged",
    "Parameters",
    "Pauses",
    "Probes",
    "Problem",
    "ProgramSupport",
    "Property",
    "Rate",
    "Reported",
    "Request",
    "Retried",
    "Returned",
    "Scenario",
    "Search",
    "Sent",
    "Session",
    "Settings",
    "Span",
    "Stream",
    "Turns",
    "Uptime",
    "Varies",
    "Word",
    "Work",
    "Workload",
    "calls_return",
    "connected_majority",
    "dispatch",
    "first_finding",
    "formula_cost",
    "group_by",
    "in_loads_too",
    "in_order",
    "kept_if",
    "last_before",
    "liveness",
    "majority_answers",
    "message_cost",
    "minority",
    "no_crash_or_loss",
    "only_kept_if",
    "parse",
    "per_history",
    "safety",
    "sees_all_calls",
    "sends_in_order",
    "settle_time",
    "still_sending",
    "unfinished_calls",
    "when_calm",
]
