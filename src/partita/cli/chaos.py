"""The `chaos` command, which injects random faults into a cluster that is up."""

from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.options import Json, Name, parsed
from partita.cli.output import PASSED, finish, note, show
from partita.cli.standing import with_cluster
from partita.model.errors import InputError
from partita.model.faults import Fault
from partita.model.units import format_duration, parse_duration

if TYPE_CHECKING:
    from partita.standing.cluster import StandingCluster

_SHORTEST_S = 0.01


def chaos(
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same faults.")] = 0,
    duration: Annotated[str, typer.Option(help="How long it goes on.")] = "30s",
    every: Annotated[str, typer.Option(help="How often a fault begins or ends.")] = "2s",
    faults: Annotated[
        str | None,
        typer.Option(metavar="KIND,KIND", help="Default: those that the algorithm tolerates."),
    ] = None,
    name: Name = "main",
    as_json: Json = False,
) -> None:
    """Inject a seeded stream of random faults, and undo them at the end."""
    from partita.standing.chaos import parse_kinds
    from partita.standing.chaos_player import ChaosPlayer

    duration_s, every_s = _seconds(duration, "--duration"), _seconds(every, "--every")
    kinds = None if faults is None else parse_kinds(faults)
    say = note if as_json else lambda line: show([line])

    def tell(at_s: float, fault: Fault) -> None:
        say(f"{at_s:8.2f}s  {fault}")

    async def play(standing: "StandingCluster") -> ChaosPlayer:
        player = await ChaosPlayer.on(standing, seed, kinds)
        say(f"Seed {seed}, for {format_duration(duration_s)}: {', '.join(player.chaos.kinds)}")
        await player.play(duration_s, every_s, tell)
        return player

    player = with_cluster(name, play)
    data = {
        "seed": seed,
        "kinds": player.chaos.kinds,
        "faults": [{"at": at_s, "kind": f.kind, "fault": str(f)} for at_s, f in player.played],
        "undone": list(map(str, player.undone)),
        "interrupted": player.interrupted.is_set(),
    }
    lines = [*(f"{'end':>9}  {fault}" for fault in player.undone), "✓ Its faults are undone."]
    finish(PASSED, as_json, data, lines)


def _seconds(text: str, option: str) -> float:
    if (seconds := parsed(parse_duration, text, option)) < _SHORTEST_S:
        raise InputError(f"{option} must be at least {format_duration(_SHORTEST_S)}.")
    return seconds
