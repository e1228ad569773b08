"""The `load` command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from partita.cli.options import Json, Name
from partita.cli.output import FAILED, PASSED, UNDECIDED, finish
from partita.cli.standing import with_cluster

if TYPE_CHECKING:
    from partita.search.standing import Standing


def load(
    duration: Annotated[str, typer.Option(help="Start no operation after this long.")] = "5s",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A workload setting, as in a scenario."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the clients' pauses.")] = 0,
    name: Name = "main",
    as_json: Json = False,
) -> None:
    """Play the problem's clients against the cluster, and check what they see."""
    from partita.engine.scenario_file import parse_scenario, scenario_data
    from partita.problems import find
    from partita.report import load as load_report

    async def play(standing: "Standing") -> dict[str, Any]:
        data = scenario_data(standing.scenario)
        data.update(duration=duration, seed=seed)
        data["workload"] |= dict(setting.partition("=")[::2] for setting in settings or ())
        return load_report.load_data(
            standing.algorithm, await standing.load(parse_scenario(data, find))
        )

    data = with_cluster(name, play)
    status = FAILED if data["violations"] else UNDECIDED if data.get("undecided") else PASSED
    finish(status, as_json, data, load_report.load_text(data))
