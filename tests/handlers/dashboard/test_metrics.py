import re
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from bot.engine import DurableQueue
from bot.errors import RateLimited
from bot.queue import Ticket
from bot.store import job_runs, pauses, rate_limits, workers
from bot.store.database import Database
from bot.store.job_runs import JobRun
from tests.handlers.dashboard import site
from tests.handlers.dashboard.sample import REPO, confirm, failure

MANUAL = Path(__file__).parents[3] / "docs/dashboard.md"


def scrape(client):
    lines = client.get("/metrics").text.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name.removeprefix("sheriff_"): float(value) for name, value in pairs}


def end(store, state, seconds):
    job_runs.end(store, JobRun("id", REPO, "sync", 12, 1, time.time(), state, "", seconds))


def test_the_figures_come_from_the_database_and_need_no_password(client_for, store, tmp_path):
    now, queue = time.time(), site.open_service(tmp_path).queue
    for state, seconds in (("done", 0.25), ("done", 4), ("failed", 9000)):
        end(store, state, seconds)
    for id, delay in (("a", 0), ("b", 0), ("c", 500)):
        queue.put(Ticket(id, "sync", {}, "jobs", f"{REPO} sync"), delay)
    for id, until in (("live", now + 60), ("dead", now - 1)):
        workers.check_in(store, workers.LiveWorker(id, "host", ("jobs",)), until)
    confirm(store, failure())
    confirm(store, failure(failed_at=now - 90_000), id="yesterday's")
    pauses.begin(store, REPO, pauses.ActivePause("ada", 12))
    rate_limits.note(store, "example", RateLimited(600), now)

    client = client_for(password="open sesame", queue=queue)
    figures = scrape(client)
    expected = {
        "database_up": 1,
        'jobs_total{name="sync",outcome="done"}': 2,
        'jobs_total{name="sync",outcome="failed"}': 1,
        'jobs_total{name="answer-command",outcome="failed"}': 0,
        'job_duration_seconds_bucket{le="0.1",name="sync"}': 0,
        'job_duration_seconds_bucket{le="5.0",name="sync"}': 2,
        'job_duration_seconds_bucket{le="+Inf",name="sync"}': 3,
        'job_duration_seconds_count{name="sync"}': 3,
        'job_duration_seconds_sum{name="sync"}': 9004.25,
        'queue_jobs{lane="jobs",state="queued"}': 2,
        'queue_jobs{lane="jobs",state="delayed"}': 1,
        'queue_oldest_seconds{lane="runner-cpu"}': 0,
        'workers{lane="jobs"}': 1,
        'workers{lane="runner-cpu"}': 0,
        'runner_tasks{runner="cpu"}': 0,
        "paused_repositories": 1,
    }
    assert {name: figures[name] for name in expected} == expected
    assert round(figures['runner_last_day_seconds{runner="cpu"}'], 1) == 104.5
    assert 0 < figures['queue_oldest_seconds{lane="jobs"}'] <= time.time() - now + 1
    assert 0 < figures["rate_limit_seconds"] <= 600
    assert not re.search("example|sample|test_nn|release/", client.get("/metrics").text)


def test_it_answers_when_the_database_does_not(client_for, tmp_path):
    gone = f"sqlite:///{tmp_path}/gone/sheriff.db"
    assert scrape(client_for(database=Database(gone), queue=DurableQueue(Database(gone)))) == {
        "database_up": 0
    }


def test_the_manual_lists_every_metric_and_alerts_on_no_other(client, store):
    end(store, "done", 1)
    served = {
        family.name + "_total" * (family.type == "counter"): (
            family.type,
            sorted(family.samples[0].labels.keys() - {"le"}),
        )
        for family in text_string_to_metric_families(client.get("/metrics").text)
    }
    manual = MANUAL.read_text()
    rows = re.findall(r"(?m)^\| `(sheriff_\w+)` \| (\w+) \|([^|]*)\|", manual)
    assert {name: (kind, re.findall(r"\w+", labels)) for name, kind, labels in rows} == served
    assert set(re.findall(r"sheriff_\w+", manual)) == set(served)
