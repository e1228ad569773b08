"""Tells a run on real nodes from one on a virtual clock."""

from partita.engine.history import History, per_history
from partita.model.trace import Invoke, Serve


@per_history
def in_real_time(history: History) -> bool:
    """Returns True if time went on while nodes worked, as it does not in the simulator or in
    lockstep. The trace's times then differ a little from those that the nodes saw."""
    invoked_s = {invoke.call: invoke.time for _, invoke in history.all(Invoke)}
    return any(e.time != invoked_s.get(e.call, e.time) for _, e in history.all(Serve))
