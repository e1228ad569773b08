"""What a workload does differently in a load, whose cluster has a past."""

from partita.engine.client import Client


def is_load(client: Client) -> bool:
    """Returns True if the workload plays on a cluster that was already up."""
    return client.first_number > 1


def fresh_name(client: Client, name: str) -> str:
    """Returns the name itself in a run, and in a load one that no earlier load has used."""
    return f"{name}-{client.first_number}" if is_load(client) else name
