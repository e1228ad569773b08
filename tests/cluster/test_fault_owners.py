"""The hub keeps the faults of a `chaos` command apart from those of others."""

import asyncio

import pytest

from partita.cluster import commands, lifecycle
from partita.cluster.wire import Order
from partita.model.errors import InputError
from partita.model.faults import Clock, Fault
from partita.standing.chaos_player import undo_abandoned
from partita.standing.cluster import connect
from tests.support import partita

HALVES, ONE_ALONE = (Fault("partition", groups=(group,)) for group in ((1, 2), (1,)))
LOSS = Fault("loss", rate=0.1)


def clock(node, offset_s):
    return Fault("clock", node, clock=Clock(offset_s))


async def by_chaos(standing, *faults):
    for fault in faults:
        await standing.session.ask(commands.InjectOwnedFault("chaos", fault))


async def condition(standing):
    status = await standing.session.ask(commands.GetStatus())
    return [node.state for node in status.nodes], set(status.faults)


@pytest.fixture
def play(cluster_name):
    partita("up", "active-replication", "--nodes", 4, "--backend", "process")

    async def connected(story):
        async with connect(cluster_name) as standing:
            await story(standing, cluster_name)

    return lambda story: asyncio.run(connected(story))


def test_only_what_is_still_its_own_is_undone(play):
    async def story(standing, name):
        await standing.session.carry_out_orders()
        traitor = Fault("byzantine", 4, strategy=("lie",))
        await by_chaos(
            standing, HALVES, Fault("cut", link=(3, 4)), clock(1, 1), clock(2, 1), traitor
        )
        await by_chaos(standing, Fault("crash", 1), Fault("pause", 2), Fault("pause", 3))
        for fault in (ONE_ALONE, LOSS, clock(2, 5), Fault("resume", 3), Fault("pause", 3)):
            await standing.inject(fault)
        for fault in (HALVES, clock(2, 1), clock(2, 0), Fault("resume", 3), Fault("crash", 3)):
            with pytest.raises(InputError):
                await by_chaos(standing, fault)

        await undo_abandoned(name, "chaos")
        states = ["running", "running", "paused", "running"]
        assert await condition(standing) == (states, {ONE_ALONE, LOSS, clock(2, 5)})

    play(story)


def test_a_restart_and_a_resume_that_it_did_not_carry_out_are_finished(play):
    async def story(standing, name):
        session = standing.session
        await by_chaos(standing, Fault("pause", 2), Fault("resume", 2), Fault("crash", 1))
        restart = asyncio.create_task(by_chaos(standing, Fault("restart", 1)))
        orders = []
        while Order("launch", 1) not in orders:
            orders += await session.ask(commands.TakeOrders())
        lifecycle.find(name).pause(2)

        await undo_abandoned(name, "chaos")
        await restart
        assert await condition(standing) == (["running"] * 4, set())
        await asyncio.wait_for(standing.cluster.activity(), 60)  # Every node has to answer.

    play(story)
