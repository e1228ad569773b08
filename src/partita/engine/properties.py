"""A property, what it needs of a run, and its three outcomes: kept, broken and not judged."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from inspect import cleandoc
from typing import Any, Self

from partita.engine.history import History
from partita.engine.lab_errors import LabError
from partita.model.verdict import Violation


@dataclass(frozen=True)
class Finding:
    """What a check found wrong, and the positions of the events that show it."""

    message: str
    """A clause that says what happened, like `nodes 1 and 2 held the lock at the same time`."""
    events: tuple[int, ...] = ()
    """The positions (`at`) that the diagram marks."""


@dataclass(frozen=True)
class NotJudged:
    """A check's answer when the run gave it nothing to test."""

    reason: str
    """Completes "NAME was not judged: ", as in "no node crashed"."""


CheckResult = Finding | NotJudged | None
"""What a check returns. None means that the property was tested and held."""
Need = Callable[[History], str | None]
"""A condition on a run. It returns None if the run meets it, and otherwise why it does not."""


@dataclass(frozen=True)
class Property:
    """A promise that runs are judged by. `@safety` and `@liveness` make one from a function."""

    name: str
    """What results and scenarios call it, like `mutual-exclusion`."""
    meaning: str
    """The promise as a sentence, for the handout."""
    check: Callable[[History], CheckResult]
    """A pure function of the trace. It returns the first thing that it finds wrong."""
    at_end: bool = False
    """Whether it is judged only once the cluster has settled, as liveness must be."""
    promised: Callable[[Mapping[str, Any]], bool] = lambda params: True
    """Tells under which parameters the algorithm promises it."""
    from_boot: bool | None = None
    """Whether it needs all that happened since boot, so that `partita load` does not judge it. By
    default, those that are `at_end` do."""
    needs: tuple[Need, ...] = ()
    """The conditions without which `check` could blame a right solution."""

    def only_if(self, condition: str, promised: Callable[[Mapping[str, Any]], bool]) -> Self:
        """Returns a copy that is promised only under some parameters, which `condition` names."""
        return replace(self, meaning=f"{self.meaning} Only if {condition}.", promised=promised)

    def needing(self, *needs: Need) -> Self:
        """Returns a copy that is judged only on runs that also meet these conditions."""
        return replace(self, needs=(*self.needs, *needs))

    def on_finding(self, revise: Callable[[History, Finding], CheckResult]) -> Self:
        """The same, but `revise` may add a cause to a finding, or excuse it as `NotJudged`."""

        def check(history: History) -> CheckResult:
            result = self.check(history)
            return revise(history, result) if isinstance(result, Finding) else result

        return replace(self, check=check)

    def judge(self, history: History) -> Violation | NotJudged | None:
        """Decides whether the run broke the property, kept it (None), or cannot tell."""
        history = history.for_checkers
        if reason := self._unmet_need(history):
            return NotJudged(reason)
        result = self.check(history)
        if isinstance(result, Finding):
            return Violation(self.name, result.message, tuple(result.events), at_end=self.at_end)
        if result is None or isinstance(result, NotJudged):
            return result
        raise LabError(
            f"the property {self.name} gave a {type(result).__name__}. It must return a Finding, "
            "NotJudged or None."
        )

    def violation(self, history: History) -> Violation | None:
        """Returns how the run broke the property, if it did."""
        outcome = self.judge(history)
        return outcome if isinstance(outcome, Violation) else None

    def _unmet_need(self, history: History) -> str | None:
        from_boot = self.at_end if self.from_boot is None else self.from_boot
        if from_boot and not history.from_boot:
            return "a load does not see the cluster from boot"
        if self.at_end and not history.settled:
            return "the cluster had not settled"
        for need in self.needs:
            if reason := need(history):
                return reason
        return None


Check = Callable[[History], CheckResult]


def safety(
    name: str, *, needs: Iterable[Need] = (), from_boot: bool = False
) -> Callable[[Check], Property]:
    """Makes a property of a check that holds at every moment. Its docstring is the meaning."""
    return lambda check: Property(
        name, _meaning(check), check, from_boot=from_boot, needs=tuple(needs)
    )


def liveness(
    name: str, *, needs: Iterable[Need] = (), from_boot: bool | None = None
) -> Callable[[Check], Property]:
    """Makes a property of a check that is judged only once the cluster has settled."""
    return lambda check: Property(
        name, _meaning(check), check, at_end=True, from_boot=from_boot, needs=tuple(needs)
    )


def _meaning(check: Check) -> str:
    """Returns the first paragraph of the check's docstring, on one line."""
    if not check.__doc__:
        raise ValueError(f"{check.__name__} needs a docstring that says what the property means")
    return " ".join(cleandoc(check.__doc__).split("\n\n")[0].split())


def labs_protocol(history: History) -> str | None:
    """A need of every property that its algorithm does not list under `black_box`."""
    return "it needs the lab's own messages or reports" if history.scenario.own_protocol else None


def sees_all_calls(history: History) -> str | None:
    """A need of a property that must know every call since boot, which a later load does not."""
    return None if history.has_all_calls else "the cluster had served calls before this load"


def no_crash_or_loss(history: History) -> str | None:
    """A need of a property that holds only while nodes and links do not fail."""
    return None if history.faultless else "a node crashed, or messages could be lost or repeated"


def sends_in_order(history: History) -> str | None:
    """A need of a property that compares when a node sent something with its other steps.

    Such a property is not judged for an ordinary gRPC program, whose sends may wait in a queue. A
    property that only compares the sends of two boots of a node can do without it.
    """
    return None if history.certain else "a plain gRPC node's sends may show late"
