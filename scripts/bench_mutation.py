"""Runs `partita mutate` on the catalogue's references, and prints a table of the rates.

Each algorithm's result is kept in the folder, and is not measured again under the same options.
So an interrupted run goes on where it stopped. After a change to the code, use a new folder.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from partita.mutation.summary import STATUSES, cells
from partita.problems import built_in

_OPTIONS = ("mutants", "runs", "seed")


def measure(algorithm: str, options: argparse.Namespace) -> dict[str, Any]:
    """Returns what `--json` printed, now or in an earlier run. An error is not kept."""
    given = [f"--{name}={value}" for name in _OPTIONS if (value := getattr(options, name))]
    stored = Path(options.out, f"{algorithm}{''.join(given)}.json")
    if stored.exists():
        return dict(json.loads(stored.read_bytes()))
    jobs = [f"--jobs={options.jobs}"] if options.jobs else []
    command = [sys.executable, "-m", "partita", "mutate", algorithm, "--json", *given, *jobs]
    printed = subprocess.run(command, stdout=subprocess.PIPE).stdout
    result = dict(json.loads(printed)) if printed else {"error": "it printed nothing"}
    if "error" not in result:
        stored.parent.mkdir(parents=True, exist_ok=True)
        partial = stored.with_suffix(".partial")
        partial.write_bytes(printed)
        partial.replace(stored)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", help="default: the whole catalogue")
    parser.add_argument("--out", default="runs/mutation", help="where results are kept")
    for name in (*_OPTIONS, "jobs"):
        parser.add_argument(f"--{name}", type=int, help="as for `partita mutate`")
    options = parser.parse_args()
    headings = [heading.capitalize() for heading in ("mutants", *STATUSES, "rate")]
    rows = [["Algorithm", *headings], ["---", *("---:" for _ in headings)]]
    errors = []
    for algorithm in options.algorithms or built_in():
        print(algorithm, file=sys.stderr, flush=True)
        result = measure(algorithm, options)
        if "error" in result:
            errors.append(f"{algorithm}: {result['error']}")
        else:
            checked = f"{len(result['mutants'])} of {result['available']}"
            rows.append([f"`{algorithm}`", checked, *cells(result["total"])])
    for row in rows:
        print(f"| {' | '.join(row)} |")
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
