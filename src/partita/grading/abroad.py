"""Examiners on a Dask worker, with a sandbox of that machine's own."""

import pickle
import subprocess
import sys

from partita.grading.assignment import Assignment
from partita.grading.examiner import Examiners
from partita.grading.venue import Venue, sandbox
from partita.model.errors import MachineError
from partita.runner.simulator_worker import take_pipes

_PROGRAM = "from partita.grading.abroad import main; main()"


def examiners_in_a_sandbox(assignment: Assignment) -> Examiners:
    """Making one changes a whole process's environment, which other jobs share here."""
    command = [sys.executable, "-P", "-c", _PROGRAM]
    done = subprocess.run(command, input=pickle.dumps(assignment), capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MachineError(said or "the sandbox could not be made.")
    venue: Venue = pickle.loads(done.stdout)
    return Examiners(assignment, venue)


def main() -> None:
    inbox, outbox = take_pipes()
    with outbox:
        try:
            pickle.dump(sandbox(pickle.load(inbox), lambda text: None), outbox)
        except MachineError as error:
            sys.exit(" ".join(str(error).split()))
