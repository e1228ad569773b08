"""Runs a cluster's reaper. It loads little until its harness has gone."""

import sys
from time import monotonic, sleep

from partita.cluster.reaper import was_abandoned

_QUIET_S = {"process": 0.5, "compose": 3.0}
"""What was asked for just before the harness ended can still appear for this long."""
_TIMEOUT_S = 120


def _reap(name: str, backend: str) -> None:
    from partita.cluster.lifecycle import remove
    from partita.model.errors import MachineError

    began_s = busy_s = monotonic()
    while (now_s := monotonic()) < began_s + _TIMEOUT_S:
        try:
            if remove(name, backend):
                busy_s = monotonic()
            elif now_s > busy_s + _QUIET_S[backend]:
                return
        except (MachineError, OSError):  # Docker may be restarting.
            busy_s = monotonic()
        sleep(0.25)


if __name__ == "__main__" and was_abandoned():
    _state_folder, name, backend = sys.argv[1:]
    _reap(name, backend)
