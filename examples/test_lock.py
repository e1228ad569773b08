"""Tests of one's own, with the `cluster` fixture. Try: pytest examples --partita-impl lab"""


def test_of_two_requests_at_once_only_one_gets_in(cluster):
    cluster.start("ricart-agrawala", nodes=2)
    cluster.hold("Request")
    first, second = cluster.begin(1, "Acquire"), cluster.begin(2, "Acquire")
    assert len(cluster.held) == 2  # Neither has heard of the other yet.

    cluster.deliver("Request", sender=2)
    cluster.deliver("Request", sender=1)
    first.result()
    assert not second.done

    cluster.call(1, "Release")
    second.result()
    cluster.check()


def test_a_partition_only_delays_the_lock(cluster):
    cluster.start("ricart-agrawala", nodes=3)
    cluster.partition([1], [2, 3])
    acquire = cluster.begin(1, "Acquire")
    cluster.wait(1)
    assert not acquire.done

    cluster.heal()
    acquire.result()
    cluster.check()
