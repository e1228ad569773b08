"""Lists the environment variables that the starter of an ordinary program reads."""

from dataclasses import dataclass

from partita.engine.assumptions import views
from partita.engine.launch import Place, launch_of
from partita.engine.spec import Algorithm
from partita.model.program import Program
from partita.model.scenario import Scenario

_FIRST_PORT = 5001


@dataclass(frozen=True)
class Param:
    name: str
    variable: str
    kind: str
    """bool, int, float, duration or text."""
    default: str


@dataclass(frozen=True)
class Variables:
    names: tuple[str, ...]
    """The variables that say where a node is in its cluster, as far as the lab needs them."""
    params: tuple[Param, ...]
    by_hand: tuple[dict[str, str], ...]
    """The values of `names` for each node of a small cluster on localhost."""


def variables_of(algorithm: Algorithm, scenario: Scenario) -> Variables:
    """Lists the variables. `scenario` gives the cluster to run by hand, and the defaults."""
    model = algorithm.model
    known = views(model, scenario.nodes, scenario.topology)
    params = dict(scenario.params)
    if scenario.own_protocol:  # The others tune the lab's own algorithm.
        text, _ = algorithm.handout_parts()
        params = {n: v for n, v in params.items() if n == model.round_trip or f"`{n}`" in text}
    params |= algorithm.params.derived(scenario)
    places = {
        node: Place(f"localhost:{port}", port, 0, f"node-data/{node}")
        for port, node in enumerate(scenario.nodes, _FIRST_PORT)
    }
    envs = [launch_of(Program(), view, params, places).env for view in known.values()]

    is_mesh = not model.shapes and all(len(v.peers) == len(known) - 1 for v in known.values())
    needed = {
        "NODE_ID": True,
        "PORT": True,
        "PEERS": True,
        "ADDRESSES": model.knows == "contact",
        "NODES": model.knows == "all" and not is_mesh,
        "INCOMING": bool(model.shapes) and model.knows != "contact",
        "ROLES": any(view.roles for view in known.values()),
        "DATA_DIR": "restart" in model.tolerates,
    }
    names = tuple(name for name, is_needed in needed.items() if is_needed)
    durations = algorithm.params.durations()
    kinds = {bool: "bool", int: "int", float: "float"}
    described = []
    for name, value in params.items():
        kind = "duration" if name in durations else kinds.get(type(value), "text")
        variable = f"PARAM_{name.upper()}"
        described.append(Param(name, variable, kind, envs[0][variable]))
    return Variables(names, tuple(described), tuple({n: env[n] for n in names} for env in envs))
