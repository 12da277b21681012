"""GET /metrics, for Prometheus.

Workers have no port and web processes are many, so every figure comes from the database. There is
no password, so none names a repository, a branch or a test.
"""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from flask import Blueprint, Response
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from bot.engine import Stage
from bot.flows.catalogue import JOBS
from bot.operations.health import Health
from bot.service import Service
from bot.store import job_runs, rate_limits
from bot.store.job_runs import JobCounts
from bot.store.reports import totals
from handlers.web.lanes import Lane, lanes

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"  # which every Prometheus reads
_DAY = 86_400
_BUCKETS = {bound: str(float(bound)).replace("inf", "+Inf") for bound in job_runs.BUCKETS}

log = logging.getLogger(__name__)


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("metrics", __name__)

    @routes.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(_FromDatabase(service)), content_type=_TEXT_FORMAT)

    return routes


@dataclass(frozen=True)
class _FromDatabase(Collector):
    service: Service

    def collect(self) -> list[Metric]:
        try:
            tallies = job_runs.tallies(self.service.database)
            figures = [
                _attempts(tallies),
                _durations(tallies),
                *_queue(lanes(self.service)),
                *_runners(self.service),
                *_obstacles(self.service),
                *_alarms(self.service.health()),
            ]
        except Exception as error:
            log.error("The metrics can't be read from the database: %s", error)
            figures = []
        up = GaugeMetricFamily("sheriff_database_up", "1 if the database answers.", bool(figures))
        return [up, *figures]


def _attempts(tallies: list[JobCounts]) -> Metric:
    # Starting at 0 lets `increase` see a job's first failure.
    counts = Counter({(name, "failed"): 0 for name in JOBS})
    for tally in tallies:
        counts[tally.name, tally.state] += tally.attempts
    family = CounterMetricFamily(
        "sheriff_jobs", "Attempts at jobs, by how they ended.", labels=["name", "outcome"]
    )
    for labels, attempts in sorted(counts.items()):
        family.add_metric(labels, attempts)
    return family


def _durations(tallies: list[JobCounts]) -> Metric:
    by_name = defaultdict(list)
    for tally in tallies:
        by_name[tally.name].append(tally)
    family = HistogramMetricFamily(
        "sheriff_job_duration_seconds", "How long attempts took.", labels=["name"]
    )
    for name, own in by_name.items():
        buckets = [
            (label, sum(each.attempts for each in own if each.bucket <= bound))
            for bound, label in _BUCKETS.items()
        ]
        family.add_metric([name], buckets, sum(each.seconds for each in own))
    return family


def _queue(queue: list[Lane]) -> Iterator[Metric]:
    backlog = GaugeMetricFamily("sheriff_queue_jobs", "Unfinished jobs.", labels=["lane", "state"])
    for lane in queue:
        for stage in get_args(Stage):
            backlog.add_metric([lane.name, stage], lane.jobs[stage])
    yield backlog
    waits = {lane.name: lane.longest_wait for lane in queue}
    yield _gauge("sheriff_queue_oldest_seconds", "The longest wait of a due job.", "lane", waits)
    alive = {lane.name: len(lane.hosts) for lane in queue}
    yield _gauge("sheriff_workers", "Live workers.", "lane", alive)


def _runners(service: Service) -> Iterator[Metric]:
    database, repos = service.database, service.config.repositories
    idle = {runner.name: 0.0 for runner in service.config.runners}
    used = idle | totals.runner_seconds(database, repos, time.time() - _DAY)
    yield _gauge("sheriff_runner_last_day_seconds", "Runner time in 24 hours.", "runner", used)
    busy = idle | totals.unfinished_experiments(database, repos)
    yield _gauge("sheriff_runner_tasks", "Confirmations and audits under way.", "runner", busy)


def _obstacles(service: Service) -> Iterator[Metric]:
    database, repos = service.database, service.config.repositories
    left = max(totals.rate_limit_ends(database) - time.time(), 0)
    yield GaugeMetricFamily("sheriff_rate_limit_seconds", "Until GitHub lifts its limit.", left)
    calls = min(
        (each.left(time.time()) for each in rate_limits.budgets(database)), default=math.nan
    )
    meaning = "Calls left this hour, for the installation that has fewest."
    yield GaugeMetricFamily("sheriff_api_calls_remaining", meaning, calls)
    missed = totals.missed_deliveries(database)
    yield GaugeMetricFamily("sheriff_missed_deliveries", "Webhooks to ask for again.", missed)
    paused = totals.paused_repositories(database, repos)
    yield GaugeMetricFamily("sheriff_paused_repositories", "Repositories under !pause.", paused)


def _alarms(health: Health) -> Iterator[Metric]:
    yield GaugeMetricFamily("sheriff_hung_workers", "Silent, yet holding jobs.", len(health.hung))
    yield GaugeMetricFamily("sheriff_stuck_jobs", "Running for over two hours.", health.stuck_jobs)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
