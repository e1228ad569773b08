"""The fault commands and `chaos`, for a cluster that is up."""

from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.options import Json, Name, parsed
from partita.cli.output import PASSED, finish, note, show
from partita.cli.standing import NodeArgument, with_cluster
from partita.cli.systems import node_in
from partita.model.errors import InputError
from partita.model.faults import STRATEGIES, Clock, Fault
from partita.model.units import (
    format_duration,
    parse_duration,
    parse_offset,
    parse_rate,
    parse_span,
)

if TYPE_CHECKING:
    from partita.standing.cluster import StandingCluster

_SHORTEST_S = 0.01
Rate = Annotated[str, typer.Argument(help="A share of messages, like 0.2 or 20%.")]
Link = Annotated[
    tuple[int, int] | None, typer.Option(metavar="FROM TO", help="Default: every link.")
]


def _inject(name: str, fault: Fault) -> None:
    with_cluster(name, lambda standing: standing.inject(fault))
    show([f"✓ {fault}"])


def crash(node: NodeArgument, name: Name = "main") -> None:
    """Kill a node. Only its disk survives."""
    _inject(name, Fault("crash", node))


def restart(node: NodeArgument, name: Name = "main") -> None:
    """Boot a crashed node again."""
    _inject(name, Fault("restart", node))


def pause(node: NodeArgument, name: Name = "main") -> None:
    """Freeze a node, with its memory whole."""
    _inject(name, Fault("pause", node))


def resume(node: NodeArgument, name: Name = "main") -> None:
    """Let a paused node go on."""
    _inject(name, Fault("resume", node))


def partition(
    groups: Annotated[list[str], typer.Argument(help="Like 1,2 3,4,5. The rest form one more.")],
    name: Name = "main",
) -> None:
    """Split the cluster into groups, in place of any earlier split."""
    from partita.engine.scenario_schema import parse_groups

    ids = [[node_in(name, word) for word in group.split(",")] for group in groups]
    split = parsed(lambda _: parse_groups(ids), "", "partition")
    _inject(name, Fault("partition", groups=split))


def cut(
    sender: NodeArgument,
    receiver: NodeArgument,
    both: Annotated[bool, typer.Option("--both", help="The other direction too.")] = False,
    name: Name = "main",
) -> None:
    """Cut one direction of one link."""
    _inject(name, Fault("cut", link=(sender, receiver), both_ways=both))


def delay(
    time: Annotated[str, typer.Argument(help="Like 500ms or 10ms..2s.")],
    link: Link = None,
    name: Name = "main",
) -> None:
    """Set how long messages take."""
    _inject(name, Fault("delay", link=link, delay=parsed(parse_span, time, "delay")))


def loss(rate: Rate, link: Link = None, name: Name = "main") -> None:
    """Lose a share of messages."""
    _inject(name, Fault("loss", link=link, rate=parsed(parse_rate, rate, "loss")))


def duplicate(rate: Rate, link: Link = None, name: Name = "main") -> None:
    """Deliver a share of messages twice."""
    _inject(name, Fault("duplicate", link=link, rate=parsed(parse_rate, rate, "duplicate")))


def reorder(rate: Rate, link: Link = None, name: Name = "main") -> None:
    """Hold a share of messages back, so that others pass them."""
    _inject(name, Fault("reorder", link=link, rate=parsed(parse_rate, rate, "reorder")))


def clock(
    node: NodeArgument,
    offset: Annotated[str, typer.Option(help="How far it is ahead, like 2s or -500ms.")] = "0s",
    drift: Annotated[float, typer.Option(min=-0.99, max=1, help="Its gain each second.")] = 0.0,
    name: Name = "main",
) -> None:
    """Set one node's clock wrong. Its timers are not affected."""
    _inject(
        name, Fault("clock", node, clock=Clock(parsed(parse_offset, offset, "--offset"), drift))
    )


def byzantine(
    node: NodeArgument,
    strategy: Annotated[
        str, typer.Option(help=f"Of {', '.join(STRATEGIES)}. Several, like lie,honest, take turns.")
    ] = STRATEGIES[0],
    name: Name = "main",
) -> None:
    """Forge or withhold a node's messages, until `--strategy honest`."""
    from partita.engine.scenario_schema import parse_strategy

    _inject(name, Fault("byzantine", node, strategy=parsed(parse_strategy, strategy, "--strategy")))


def heal(name: Name = "main") -> None:
    """End every fault on the network."""
    _inject(name, Fault("heal"))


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
