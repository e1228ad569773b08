"""The commands for a cluster that stays up: `up`, `status`, `call`, `load`, `logs` and `down`."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from partita.cli import systems
from partita.cli.options import (
    BackendName,
    Impl,
    Json,
    Name,
    OwnProtocol,
    ProgramFile,
    Settle,
    backend_option,
    parsed,
    port_option,
)
from partita.cli.output import FAILED, PASSED, STATUS, finish, progress, show
from partita.model.errors import InputError, resolve
from partita.model.faults import CALM_DELAY
from partita.model.shipped import shipped_scenarios
from partita.model.units import format_span, parse_duration, plural

if TYPE_CHECKING:
    from partita.engine.history import History
    from partita.model.verdict import Violation
    from partita.standing.cluster import StandingCluster

T = TypeVar("T")
_USUAL_DELAY = ("delay", format_span(CALM_DELAY))
NodeArgument = Annotated[
    int,
    typer.Argument(
        help="A node's id, or its service in a Compose file.",
        parser=str,
        callback=systems.node_named,
    ),
]


def with_cluster(name: str, work: "Callable[[StandingCluster], Awaitable[T]]") -> T:
    import asyncio

    from partita.standing.cluster import connect

    async def connected() -> T:
        async with connect(name) as standing:
            return await work(standing)

    return asyncio.run(connected())


def up(
    what: Annotated[
        str | None,
        typer.Argument(
            metavar="ALGORITHM|FILE",
            help="Or a scenario, whose faults are not played, or a Compose file.",
        ),
    ] = None,
    nodes: Annotated[
        str | None,
        typer.Option(help="How many (default: 5), or a Compose file's services, like a,b,c."),
    ] = None,
    topology: Annotated[
        str | None, typer.Option(help="As in a scenario: a shape like ring, or edges like 1-2,2-3.")
    ] = None,
    impl: Impl = None,
    own_protocol: OwnProtocol = False,
    settle: Settle = None,
    program: ProgramFile = None,
    backend: Annotated[
        BackendName | None,
        backend_option(
            "Where nodes run. Default: compose, or process for a program with no image."
        ),
    ] = None,
    mode: Annotated[
        str | None, typer.Option(help="The network: relay, or direct with faults in the kernel.")
    ] = None,
    port: Annotated[int, port_option("For Prometheus.")] = 0,
    grafana: Annotated[
        bool, typer.Option("--grafana", help="Also start Grafana, with a dashboard.")
    ] = False,
    compose: systems.ComposeFiles = None,
    client_port: systems.ClientPort = None,
    adapter: systems.AdapterFile = None,
    metrics: systems.MetricsPage = None,
    debian_packages: systems.DebianPackages = None,
    name: Name = "main",
    as_json: Json = False,
) -> None:
    """Bring up a cluster that stays until `partita down`."""
    import asyncio

    from partita.cli.inputs import overrides, scenario_at, solution_for
    from partita.cluster import lifecycle
    from partita.cluster.machines import BuildFailed, ClusterSpec
    from partita.engine.backend import real_backend, require_fit
    from partita.engine.judge import blamed
    from partita.engine.scenario_file import parse_scenario, scenario_data
    from partita.model.trace import Failure
    from partita.problems import find_or_load

    if backend == BackendName.sim:
        raise InputError("a simulated cluster cannot stay up: use --backend process or compose.")
    if port and backend == BackendName.process:
        raise InputError("--port is for Prometheus, which only --backend compose has.")
    if grafana and backend == BackendName.process:
        raise InputError("--grafana needs Prometheus, which only --backend compose has.")
    what, files = systems.split_target(what, compose or [])
    is_scenario = Path(what).is_file() or Path(what).suffix or what in shipped_scenarios()
    given = overrides(own_protocol, settle, program)
    data, place = given.apply({"algorithm": what}, lambda path: "")
    if is_scenario:
        data = scenario_data(replace(scenario_at(what, given), faults=()))
    if mode is not None:
        network = {k: v for k, v in data.get("network", {}).items() if (k, v) != _USUAL_DELAY}
        data["network"] = network | {"mode": mode}
    if topology is not None:
        data["topology"] = topology
    of_system = {"port": client_port, "metrics": metrics, "debian_packages": debian_packages}
    data = systems.with_options(data, files, adapter, nodes, **of_system)
    scenario, solution = solution_for(parse_scenario(data, find_or_load, place), impl)
    if not backend:
        needs_no_prometheus = solution.program and not (port or grafana)
        backend = BackendName(
            real_backend(solution, scenario) if needs_no_prometheus else "compose"
        )
    require_fit(backend, solution, scenario)
    spec = ClusterSpec.of(solution, scenario)
    try:
        with (
            progress() as (say, _),
            lifecycle.cluster(
                backend,
                scenario.nodes,
                say,
                prometheus_port=port,
                grafana=grafana,
                standing_name=name,
                spec=spec,
            ) as machines,
        ):
            from partita.standing.cluster import begin  # It loads while the nodes do.

            if violation := asyncio.run(begin(machines, scenario, solution)):
                _fail(violation, as_json)
    except BuildFailed as failure:
        _fail(blamed(0, Failure(0, 0, failure.blame)), as_json)
    commands = ", ".join(
        lifecycle.command(verb, name) for verb in ("status", "watch", "load", "down")
    )
    title, services = scenario.algorithm, ""
    if system := scenario.system:
        title = Path(system.files[0]).name
        services = ": " + ", ".join(f"{node} is {name}" for node, name in system.nodes.items())
    text = [
        f"{title} is up on {backend}, with {plural(len(scenario.nodes), 'node')}{services}.",
        *([f"Prometheus: {machines.prometheus}"] if machines.prometheus else []),
        *([f"Grafana: {machines.grafana}"] if machines.grafana else []),
        f"Next: {commands}",
    ]
    result = {"algorithm": scenario.algorithm, "nodes": scenario.nodes}
    urls = {"prometheus": machines.prometheus, "grafana": machines.grafana}
    finish(PASSED, as_json, result | urls, text)


def _fail(violation: "Violation", as_json: bool) -> NoReturn:
    from partita.model.verdict import Judgement
    from partita.report import summary

    judgement = Judgement("fail", (violation,))
    lines = [*summary.headline(judgement), *summary.source_lines(violation)]
    finish(FAILED, as_json, summary.verdict_data(judgement), lines)


def down(name: Name = "main") -> None:
    """Remove the cluster, and all that it made."""
    from partita.cluster import lifecycle

    show(["The cluster is down." if lifecycle.remove(name) else "No cluster was up."])


def status(name: Name = "main", as_json: Json = False) -> None:
    """Show each node's state and latest reports, and every fault that holds."""
    from partita.report.status import status_data, status_text, system_data

    async def look(standing: "StandingCluster") -> dict[str, Any]:
        if standing.scenario.system:
            return await system_data(standing)
        return status_data(standing)

    data = with_cluster(name, look)
    finish(PASSED, as_json, data, status_text(data))


def call(
    node: NodeArgument,
    rpc: Annotated[str, typer.Argument(help="A client rpc, such as Acquire.")],
    request: Annotated[str, typer.Argument(metavar="[JSON]", help="The request's fields.")] = "{}",
    timeout: Annotated[str, typer.Option(help="How long to wait for the return.")] = "10s",
    file: Annotated[
        str | None,
        typer.Option(metavar="FIELD=PATH", help="Fill a bytes field of the request from a file."),
    ] = None,
    save: Annotated[
        str | None,
        typer.Option(metavar="FIELD=PATH", help="Write a bytes field of the response to a file."),
    ] = None,
    name: Name = "main",
    as_json: Json = False,
) -> None:
    """Make one client call, and print the response as JSON."""
    import asyncio

    from google.protobuf import json_format

    from partita.cli.payloads import BytesField
    from partita.model.trace import Abort
    from partita.node.messages import to_data
    from partita.report.text import failed_text, log_line

    timeout_s = parsed(parse_duration, timeout, "--timeout")

    async def make_call(standing: "StandingCluster") -> dict[str, Any] | str:
        standing.require_node(node)
        rpcs = standing.algorithm.contract.client_rpcs
        chosen = rpcs[resolve(rpc, rpcs, "rpc")]
        try:
            message = json_format.Parse(request, chosen.request())
        except json_format.ParseError as error:
            reason = " ".join(str(error).split())
            fields = ", ".join(chosen.request.DESCRIPTOR.fields_by_name) or "none"
            raise InputError(
                f"that is no {chosen.request_name}, whose fields are {fields}: {reason}"
            ) from None
        if file is not None:
            BytesField.named("--file", file, chosen.request).fill(message)
        saved = None if save is None else BytesField.named("--save", save, chosen.response)
        failure = await standing.first_failure(node)
        calling = asyncio.ensure_future(
            standing.cluster.call(node, chosen.name, message.SerializeToString())
        )
        endings: list[asyncio.Future[Any]] = [calling, failure]
        await asyncio.wait(endings, timeout=timeout_s, return_when="FIRST_COMPLETED")
        if failure.done() and (line := log_line(failure.result())):
            return f"node {node} failed: {line.text}"
        if calling.cancel():
            return f"{chosen.name} has not returned after {timeout}. It is still open at the node."
        if (response := calling.result()) is None:
            aborts = (e for e in reversed(standing.cluster.events) if isinstance(e, Abort))
            if status := next((abort.status for abort in aborts if abort.node == node), ""):
                return f"{failed_text(chosen.name, status, 500)}. It may have taken effect."
            return f"node {node} is down."
        answer = chosen.response.FromString(response)
        return to_data(answer) | (saved.save(answer) if saved else {})

    result = with_cluster(name, make_call)
    if isinstance(result, str):
        finish(FAILED, as_json, {"error": result}, [result])
    finish(PASSED, as_json, result, [json.dumps(result)])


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


def logs(
    which: Annotated[
        str | None, typer.Argument(metavar="[NODE]", help="Default: every node.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    name: Name = "main",
) -> None:
    """Print what the nodes have logged, with the faults in between."""
    from partita.model.trace import Event
    from partita.report.text import log_line, log_prefix, printable

    if containers := systems.system_named(name):
        return systems.print_logs(containers, which, follow=follow)
    node = None if which is None else systems.node_in(name, which)

    def print_line(event: Event) -> None:
        if (line := log_line(event)) and (node is None or line.node in (node, None)):
            print(log_prefix(event.time, line.node) + line.text, flush=True)

    async def read(standing: "StandingCluster") -> None:
        if node is not None:
            standing.require_node(node)
        for each in standing.scenario.nodes if node is None else [node]:
            for line in standing.session.machines.printed(each).splitlines():
                print(f"{'printed':>10} {f'node {each}':<8} {printable(line)}")
        await standing.read_lines(print_line, follow=follow)

    return with_cluster(name, read)
