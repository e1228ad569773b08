"""Reads scenario files, checks them against their algorithm, and writes them back."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import yaml

from partita.engine import compose_schema
from partita.engine.assumptions import views
from partita.engine.overrides import Overrides
from partita.engine.program_schema import ScenarioProgram
from partita.engine.scenario_schema import (
    TOO_LITTLE_LOSS,
    NetworkSection,
    ScenarioFile,
    beyond_the_kernel,
)
from partita.engine.settings import KeyProblem, at, placed, validated
from partita.engine.spec import Algorithm
from partita.engine.topology_schema import TopologySection, fitted, topology_data
from partita.engine.yaml_file import KeyPath, YamlFile
from partita.model.errors import InputError, resolve
from partita.model.faults import ANY_NODE, NODE_MOVES, ROLES, Fault, Planned, Trigger, node_name
from partita.model.limits import LEAST_DIRECT_LOSS, MAX_NODES
from partita.model.program import ProgramKeys
from partita.model.scenario import Scenario
from partita.model.trace import BlameKind
from partita.model.units import format_duration, format_offset, format_span, name_nodes

Lookup = Callable[[str], Algorithm]


def read_scenario(path: Path, lookup: Lookup, overrides: Overrides | None = None) -> Scenario:
    file = YamlFile(path)
    data, place = (overrides or Overrides()).apply(file.data, file.place)
    return parse_scenario(data, lookup, place, path.parent)


def parse_scenario(
    data: Any,
    lookup: Lookup,
    place: Callable[[KeyPath], str] = lambda path: "",
    folder: Path = Path(),
) -> Scenario:
    """Checks a scenario's data and builds it. Its paths start from `folder`."""
    with placed(place):
        return _parse(data, lookup, folder)


def _parse(data: Any, lookup: Lookup, folder: Path) -> Scenario:
    data, system = compose_schema.with_system(data, folder)
    file = _with_nodes(validated(ScenarioFile, data))
    with at("algorithm"):
        algorithm = lookup(file.algorithm)
    if len(file.nodes) < algorithm.model.min_nodes:
        raise KeyProblem(f"{algorithm.name} needs {algorithm.model.min_nodes} or more.", "nodes")
    workload = validated(algorithm.problem.workload, file.workload, "workload")
    for key, nodes in workload.named_nodes().items():
        with at("workload", key):
            _require_known(nodes, file.nodes)
    _require_affordable(algorithm, len(file.nodes), file.topology)
    with at("topology"):
        _require_known(file.topology.named() if file.topology else (), file.nodes)
        asked = file.topology.graph(file.nodes) if file.topology else None
        topology = fitted(asked, algorithm, file.nodes)
    violates = None
    if file.expect:
        with at("expect", "violates"):
            properties = (*algorithm.properties, *algorithm.problem.properties)
            known = [*dict.fromkeys(each.name for each in properties), *get_args(BlameKind)]
            violates = resolve(file.expect.violates, known, "property")
    with at("own_protocol"):
        algorithm.require_support(program=False, own_protocol=file.own_protocol)
    with at("missing_calls"):
        rpcs = algorithm.contract.client_rpcs
        missing_calls = tuple(resolve(rpc, rpcs, "rpc") for rpc in file.missing_calls)
    scenario = Scenario(
        algorithm.name,
        file.nodes,
        dict(validated(algorithm.params, file.params, "params")),
        workload,
        (file.network or NetworkSection()).network(),
        duration_s=file.duration,
        violates=violates,
        seed=file.seed,
        topology=topology,
        own_protocol=file.own_protocol,
        settle_s=file.settle,
        missing_calls=missing_calls,
        sessions=file.sessions,
        client_service=algorithm.api.client_service,
        program=_program(file, algorithm, folder),
        system=system,
    )
    for key, links in workload.named_links().items():
        with at("workload", key):
            for link in links:
                _require_link(link, algorithm, scenario)
    faults = [
        check_planned(section.planned(), algorithm, scenario, index)
        for index, section in enumerate(file.faults or ())
    ]
    _require_possible_order(faults)
    return replace(scenario, faults=tuple(faults))


def _program(file: ScenarioFile, algorithm: Algorithm, folder: Path) -> ProgramKeys | None:
    """Returns the scenario's program keys. An `adapter` may be beside `program` or inside it."""
    if not (file.program or file.adapter):
        return None
    section = file.program or ScenarioProgram()
    if file.adapter:
        if section.adapter:
            raise KeyProblem("the adapter is given twice.", "adapter")
        ScenarioProgram(adapter=file.adapter).checked(folder)
        section = section.model_copy(update={"adapter": file.adapter})
    with at("program"):
        algorithm.require_support(program=True, own_protocol=False)
        return section.checked(folder, algorithm)


def _with_nodes(file: ScenarioFile) -> ScenarioFile:
    """Takes the nodes from a graph that is listed in full, unless `nodes` is given."""
    graph = file.topology
    if "nodes" in file.model_fields_set or not graph or (graph.shape and not graph.routers):
        return file
    if len(named := graph.named()) > MAX_NODES:
        raise KeyProblem(f"this has more than {MAX_NODES:,} nodes.", "topology")
    return file.model_copy(update={"nodes": tuple(sorted(named)) or file.nodes})


def _require_affordable(algorithm: Algorithm, count: int, asked: TopologySection | None) -> None:
    """Refuses too large a cluster, before anything is built for each pair of nodes."""
    shape = asked.shape if asked else next(iter(algorithm.model.shapes), None)
    meshed = shape is not None and shape.kind == "mesh"
    if count > MAX_NODES and (meshed or algorithm.model.knows != "contact"):
        what = "a full mesh" if meshed else algorithm.name
        raise KeyProblem(
            f"{what} has at most {MAX_NODES:,} nodes, not {count:,}, as its cost can grow with N². "
            "Only an overlay, whose nodes know a few contacts, may have more.",
            "nodes",
        )


def _require_known(named: Iterable[int], nodes: tuple[int, ...]) -> None:
    if unknown := sorted(set(named).difference(nodes)):
        raise InputError(f"there is no node {unknown[0]}, only {name_nodes(sorted(nodes))}.")


def check_fault(fault: Fault, algorithm: Algorithm, scenario: Scenario) -> None:
    """Raises InputError for a fault that could touch nothing, or cannot be applied."""
    nodes = scenario.nodes
    if scenario.system and fault.kind not in compose_schema.FAULTS:
        raise InputError(compose_schema.cannot_apply(f"`{fault.kind}` fault"))
    if scenario.program and fault.kind == "clock":
        raise InputError("an ordinary program reads the machine's clock, which cannot be set.")
    if scenario.program and scenario.own_protocol and fault.kind == "byzantine":
        raise InputError("Partita cannot forge the messages of a program's own protocol.")
    if scenario.network.direct:
        if fault.kind in ("delay", "duplicate", "reorder"):
            raise InputError(beyond_the_kernel(f"`{fault.kind}` fault"))
        if 0 < fault.rate < LEAST_DIRECT_LOSS:
            raise InputError(TOO_LITTLE_LOSS)
    _require_known((node for node in fault.nodes if node not in ROLES), nodes)
    if len(fault.groups) == 1 and len(fault.groups[0]) == len(nodes):
        raise InputError("one group of all nodes divides nothing.")
    if fault.link and not fault.has_roles:
        _require_link(fault.link, algorithm, scenario)


def _require_link(link: tuple[int, int], algorithm: Algorithm, scenario: Scenario) -> None:
    source, target = link
    view = views(algorithm.model, scenario.nodes, scenario.topology)[source]
    if target not in view.peers and not view.overlay:
        raise InputError(f"node {source} has no link to node {target}.")


def check_planned(
    planned: Planned, algorithm: Algorithm, scenario: Scenario, index: int
) -> Planned:
    """Returns the fault with its trigger's name spelt as in the trace. Raises KeyProblem."""
    with at("faults", index, planned.fault.kind):
        check_fault(planned.fault, algorithm, scenario)
    if scenario.duration_s and (planned.at_s or 0) > scenario.duration_s:
        ends = format_duration(scenario.duration_s)
        raise KeyProblem(f"this comes after the run's duration, {ends}.", "faults", index, "at")
    if not (after := planned.after):
        return planned
    with at("faults", index, "after", "node"):
        _require_known({after.node} - {ANY_NODE}, scenario.nodes)
    if scenario.system and after.step not in ("returns", "completes"):
        message = compose_schema.cannot_apply(f"trigger on what it {after.step}")
        raise KeyProblem(message, "faults", index, "after", after.step)
    if scenario.network.direct and after.step in ("sends", "receives"):
        message = beyond_the_kernel("trigger on a message")
        raise KeyProblem(message, "faults", index, "after", after.step)
    contract = algorithm.contract
    names: dict[str, tuple[Iterable[str], str]] = {
        "sends": (contract.peer_messages, "message"),
        "receives": (contract.peer_messages, "message"),
        "reports": (contract.reports, "report"),
        "returns": (contract.client_rpcs, "rpc"),
    }
    if scenario.own_protocol or scenario.program:  # They are checked once the solution is read.
        del names["sends"], names["receives"]
    if after.step not in names:
        return planned
    with at("faults", index, "after", after.step):
        return replace(planned, after=replace(after, name=resolve(after.name, *names[after.step])))


def _require_possible_order(faults: list[Planned]) -> None:
    """Refuses a restart with no crash before it, and a resume with no pause."""
    untimed = {p.fault.node for p in faults if p.after or p.fault.lasts_s is not None}
    if not untimed.isdisjoint(ROLES):  # Any node may be the one.
        return
    states: dict[int, str] = {}
    for index in sorted(range(len(faults)), key=lambda index: faults[index].at_s or 0):
        node, kind = faults[index].fault.node, faults[index].fault.kind
        if node is not None and kind in NODE_MOVES and node not in untimed:
            needs, becomes = NODE_MOVES[kind]
            if (state := states.get(node, "running")) not in needs:
                message = f"cannot {kind} node {node}: it is {state} at that time."
                raise KeyProblem(message, "faults", index, kind)
            states[node] = becomes


def scenario_data(scenario: Scenario) -> dict[str, Any]:
    """Returns the data that `parse_scenario` reads back as the same scenario."""
    network, keys = scenario.network, scenario.program
    rates = {"loss": network.loss or None, "duplicate": network.duplicate or None}
    way = {"mode": "direct"} if network.direct else {"delay": format_span(network.delay)}
    data = {
        "algorithm": scenario.algorithm,
        "nodes": list(scenario.nodes),
        "topology": scenario.topology and topology_data(scenario.topology),
        "seed": scenario.seed,
        "duration": scenario.duration_s and format_duration(scenario.duration_s),
        "own_protocol": scenario.own_protocol or None,
        "settle": scenario.settle_s and format_duration(scenario.settle_s),
        "program": keys and {**keys.values, **_given(folder=keys.folder or None)},
        "compose": scenario.system and compose_schema.system_data(scenario.system),
        "missing_calls": list(scenario.missing_calls) or None,
        "sessions": None if scenario.sessions else False,
        "params": dict(scenario.params) or None,
        "workload": scenario.workload.model_dump(mode="json", exclude_none=True),
        "network": _given(**way, **rates, reorder=network.reorder),
        "faults": [_fault_data(planned) for planned in scenario.faults] or None,
        "expect": {"violates": scenario.violates} if scenario.violates else "pass",
    }
    return _given(**data)


def scenario_text(scenario: Scenario) -> str:
    return yaml.safe_dump(scenario_data(scenario), sort_keys=False, default_flow_style=None)


def _fault_data(planned: Planned) -> dict[str, Any]:
    fault, after = planned.fault, planned.after
    link = list(map(_node_data, fault.link)) if fault.link else None
    values: dict[str, Any] = {
        "partition": [list(map(_node_data, group)) for group in fault.groups],
        "cut": "-".join(map(str, link)) if link and fault.both_ways else link,
        "heal": "all",
        "delay": fault.delay and format_span(fault.delay),
    }
    if fault.clock:
        offset = format_offset(fault.clock.offset_s)
        values["clock"] = {"node": fault.node, "offset": offset, "drift": fault.clock.drift}
    return _given(
        at=None if planned.at_s is None else format_duration(planned.at_s),
        after=after and _trigger_data(after),
        **{fault.kind: values.get(fault.kind, _node_data(fault.node or 0) or fault.rate)},
        strategy=",".join(fault.strategy) or None,
        link=None if fault.kind == "cut" else link,
        **{"for": None if fault.lasts_s is None else format_duration(fault.lasts_s)},
    )


def _node_data(node: int) -> int | str:
    return node_name(node) if node in ROLES else node


def _trigger_data(after: Trigger) -> dict[str, Any]:
    return _given(
        node="any" if after.node == ANY_NODE else after.node,
        **{after.step: after.name},
        count=after.count,
        **{"from": format_duration(after.since_s) if after.since_s else None},
    )


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
