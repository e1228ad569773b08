"""Examiner on a Dask worker, with a sandbox of that machine's own."""

import pickle
import subprocess
import sys

from partita.grading.assignment import Assignment
from partita.grading.examiner import Examiner
from partita.grading.isolation import Isolation, sandbox
from partita.model.errors import MachineError
from partita.runner.simulator import take_pipes

_PROGRAM = "from partita.grading.abroad import main; main()"


def examiners_in_a_sandbox(assignment: Assignment) -> Examiner:
    """Making one changes a whole process's environment, which other jobs share here."""
    command = [sys.executable, "-P", "-c", _PROGRAM]
    done = subprocess.run(command, input=pickle.dumps(assignment), capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MachineError(said or "the sandbox could not be made.")
    isolation: Isolation = pickle.loads(done.stdout)
    return Examiner(assignment, isolation)


def main() -> None:
    inbox, outbox = take_pipes()
    with outbox:
        try:
            pickle.dump(sandbox(pickle.load(inbox), lambda text: None), outbox)
        except MachineError as error:
            sys.exit(" ".join(str(error).split()))
