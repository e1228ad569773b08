"""The pytest plugin. Every pytest run loads it, so it imports the rest only when it is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from partita.testing.cluster import Cluster


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("partita")
    group.addoption(
        "--partita-backend",
        action="append",
        choices=["sim", "process", "compose"],
        help="where the `cluster` fixture runs; repeat it for several "
        "(default: sim, or real nodes for a program that it cannot run)",
    )
    group.addoption("--partita-impl", help="the solution to test, in place of what tests name")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    backends = metafunc.config.getoption("partita_backend")
    if backends and "partita_backend" in metafunc.fixturenames:
        metafunc.parametrize("partita_backend", backends)


@pytest.fixture
def partita_backend() -> str:
    return "sim"


@pytest.fixture
def cluster(request: pytest.FixtureRequest, partita_backend: str) -> "Iterator[Cluster]":
    """A cluster to `start`, steer and `check`. It is removed when the test ends."""
    from partita.testing.cluster import Cluster

    impl = request.config.getoption("partita_impl")
    chosen = request.config.invocation_params.dir / impl if impl else None
    named = partita_backend != "sim" or request.config.getoption("partita_backend")
    with Cluster(partita_backend if named else None, chosen) as made:
        yield made
