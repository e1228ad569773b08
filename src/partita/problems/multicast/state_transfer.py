"""Checks that a joiner begins with just what the members had delivered."""

from collections import Counter

from partita.kit import CheckResult, Finding, History, Reported, kept_if, safety
from partita.kit.text import quoted
from partita.problems.multicast.multicast_log import multicast_log
from partita.problems.multicast.views import InstalledView, founders, views_of
from partita.v1.multicast.dynamic_group_pb2 import State

States = dict[int, Reported[State]]
"""The State that each node reported."""


@safety("state-transfer")
def state_transfer(history: History) -> CheckResult:
    """A joiner's `State` holds exactly what the other members had when its first view began, and
    it delivers none of that again."""
    views, founding = views_of(history), founders(history.scenario)
    states: States = {}
    for report in history.reports(State):
        if report.node in states or (report.node in founding and report.message.texts):
            text = f"node {report.node} reported a State, but only a joiner does, and only once"
            return Finding(text, (report.at,))
        states[report.node] = report
    first_views = [own[0] for own in views.by_member.values() if own]
    joins = [view for view in first_views if view.node not in founding]
    for entry in joins:
        state = states.get(entry.node)
        if not state or state.at > entry.at:
            text = f"node {entry.node} joined in {entry}, but reported no State before that"
            return Finding(text, (entry.at,))
        if finding := _bad_text(history, entry, state) or _unlike_others(history, entry, states):
            return finding
    return kept_if(joins, "no node joined")


def _bad_text(history: History, entry: InstalledView, state: Reported[State]) -> Finding | None:
    """Finds a text in a joiner's state that is invented, repeated, or delivered as well."""
    for text, count in Counter(state.message.texts).items():
        has = f"node {entry.node} joined with {quoted(text)} in its state"
        if (message := multicast_log(history).by_text.get(text)) is None:
            return Finding(f"{has}, which no client had multicast", (state.at,))
        if count > 1:
            return Finding(f"{has} {count} times", (state.at,))
        if (again_at := entry.member.delivered.get(message)) is not None:
            return Finding(f"{has}, and delivered it as well", (state.at, again_at))
    return None


def _unlike_others(history: History, entry: InstalledView, states: States) -> Finding | None:
    """Compares a joiner's state with an older member of its first view.

    If no other member got as far as that view, the state must only include what one had earlier.
    """
    views, state = views_of(history), states[entry.node]

    def preference(view: InstalledView) -> tuple[int, bool]:
        is_older_member = view is not views.by_member[view.member][0]
        return view.number, is_older_member

    others = [
        view
        for view in views.installed
        if view.number <= entry.number and view.member is not entry.member
    ]
    if not others:
        return None
    witness = max(others, key=preference)
    expected, received = _texts_before(witness, states), dict.fromkeys(state.message.texts)
    joined = f"node {entry.node} joined in {entry}"
    for text, at in expected.items():
        if text not in received:
            return Finding(
                f"{joined} without {quoted(text)} in its state, but node {witness.node} had that "
                "from an earlier view",
                (at, state.at, entry.at),
            )
    if witness.number < entry.number:
        return None
    for text in received:
        if text not in expected:
            return Finding(
                f"{joined} with {quoted(text)} in its state, but node {witness.node} began that "
                "view without it",
                (state.at, entry.at, witness.at),
            )
    return None


def _texts_before(view: InstalledView, states: States) -> dict[str, int]:
    """Returns the texts that a node had as the view began, each with the report that shows it."""
    state = states.get(view.node)
    inherited = dict.fromkeys(state.message.texts, state.at) if state else {}
    return inherited | {m.text: at for m, at in view.member.delivered.items() if at < view.at}
