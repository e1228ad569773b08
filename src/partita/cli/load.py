"""The `load` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.options import Json, Name
from partita.cli.output import STATUS, finish
from partita.cli.standing import with_cluster

if TYPE_CHECKING:
    from partita.engine.history import History
    from partita.standing.cluster import StandingCluster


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
    from partita.engine.load import judge_load
    from partita.engine.scenario_file import parse_scenario, scenario_data
    from partita.problems import find
    from partita.report.load import load_data, load_text

    async def play(standing: "StandingCluster") -> "History":
        data = scenario_data(standing.scenario)
        data.update(duration=duration, seed=seed)
        for setting in settings or ():
            key, _, value = setting.partition("=")
            data["workload"][key] = value
        return await standing.load(parse_scenario(data, find))

    history = with_cluster(name, play)
    algorithm = find(history.scenario.algorithm)
    judgement = judge_load(algorithm, history)
    data = load_data(algorithm, history, judgement)
    finish(STATUS[judgement.verdict], as_json, data, load_text(judgement, data))
