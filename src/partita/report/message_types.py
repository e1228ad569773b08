"""Lists a run's types of message, and says whether the textbook's count of them applies."""

from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.engine.spec_parts import Formula
from partita.model.scenario import Scenario
from partita.model.trace import Send


def message_types(algorithm: Algorithm, history: History) -> list[str]:
    """Returns the lab's types, unless the protocol is the program's own, then all others sent."""
    known = [] if history.scenario.own_protocol else list(algorithm.contract.peer_messages)
    return [*known, *sorted({send.type for _, send in history.all(Send)}.difference(known))]


def formula_of(algorithm: Algorithm, scenario: Scenario) -> Formula | None:
    """Returns the algorithm's cost, which says nothing of a program's own protocol."""
    return None if scenario.own_protocol else algorithm.formula
