"""Joins the metrics that the hub counts for a program's nodes with those that they serve."""

import asyncio

from prometheus_client.metrics_core import Metric

from partita.cluster.hub.programs import own_pages
from partita.cluster.hub.programs.meter import NodeMeter
from partita.cluster.hub.programs.run import ProgramRun
from partita.cluster.hub.tasks import checked
from partita.engine.calls.rpcs import Rpcs
from partita.engine.incarnation import Incarnation
from partita.model.setup import Setup
from partita.node.own_metrics import merged


class ProgramMetrics:
    def __init__(self, setup: Setup) -> None:
        self.meter = NodeMeter(setup, Rpcs(setup).peer_types())
        self._own: dict[Incarnation, list[Metric]] = {}
        self._scraping: asyncio.Task[None] | None = None

    def families(self, run: ProgramRun) -> list[Metric]:
        """Returns all metrics.

        A node's own metrics are those of the last scrape, for as long as the node runs.
        """
        own = [
            each
            for incarnation, page in self._own.items()
            if incarnation.state == "running"
            for each in page
        ]
        return merged([*self.meter.families(run.outcomes), *own])

    def scrape_soon(self, run: ProgramRun) -> asyncio.Task[None]:
        """Starts to fetch the nodes' own pages, unless that is under way."""
        if self._scraping is None or self._scraping.done():
            self._scraping = checked(self._scrape(run))
        return self._scraping

    async def _scrape(self, run: ProgramRun) -> None:
        if path := run.program.metrics_path:
            incarnations = [
                incarnation
                for incarnation in run.fabric.incarnations.values()
                if incarnation.state == "running"
            ]
            pages = (
                own_pages.scrape(run.deployment, incarnation.node, path)
                for incarnation in incarnations
            )
            self._own = dict(zip(incarnations, await asyncio.gather(*pages), strict=True))
