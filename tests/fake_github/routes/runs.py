"""Workflow runs, jobs, logs and artifacts."""

import operator
import re
from datetime import UTC, datetime
from pathlib import Path

from tests.fake_github.api import route
from tests.fake_github.payloads import runs as payloads
from tests.fake_github.refusals import Refusal, first, not_found
from tests.fake_github.state.runs import zipped

_READ, _WRITE = "actions:read", "actions:write"
_MOST_FOUND = 1000
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def page_of_runs(call, runs):
    found = [run for run in reversed(runs) if _matches(call.query, run)]
    is_search = call.query.keys() - {"page", "per_page", "exclude_pull_requests"}
    page = call.page(found[:_MOST_FOUND] if is_search else found, lambda r: payloads.run(r.latest))
    if call.query.get("exclude_pull_requests", "").lower() in ("true", "1"):
        page = [{**run, "pull_requests": []} for run in page]
    return {"total_count": len(found), "workflow_runs": page}


@route("GET", "~/actions/runs", _READ)
def list_runs(call):
    return page_of_runs(call, call.repo.runs)


@route("GET", "~/actions/runs/<int:run>", _READ)
@route("GET", "~/actions/runs/<int:run>/attempts/<int:attempt>", _READ)
def get_run(call, run, attempt=None):
    return payloads.run(_attempt(call, run, attempt))


@route("GET", "~/actions/runs/<int:run>/jobs", _READ)
@route("GET", "~/actions/runs/<int:run>/attempts/<int:attempt>/jobs", _READ)
def list_jobs(call, run, attempt=None):
    jobs = _attempt(call, run, attempt).jobs
    if call.query.get("filter") == "all":
        jobs = [job for each in _run(call, run).attempts for job in each.jobs]
    return call.counted_page("jobs", jobs, payloads.job)


@route("GET", "~/actions/runs/<int:run>/logs", _READ)
@route("GET", "~/actions/runs/<int:run>/attempts/<int:attempt>/logs", _READ)
def download_run_logs(call, run, attempt=None):
    found = _attempt(call, run, attempt)
    _check_download(call, expired=any(job.log_expired for job in found.jobs))
    if found.status != "completed":
        raise not_found()
    logs = {
        f"{index}_{job.name.replace('/', '_')}.txt": _content(job.log)
        for index, job in enumerate(found.jobs)
        if job.log is not None
    }
    return call.github.storage.redirect(zipped(logs), f"logs_{run}.zip")


@route("POST", "~/actions/runs/<int:run>/cancel", _WRITE)
@route("POST", "~/actions/runs/<int:run>/force-cancel", _WRITE)
def cancel(call, run):
    _run(call, run).cancel()
    return 202, {}


@route("POST", "~/actions/runs/<int:run>/rerun", _WRITE)
def rerun(call, run):
    _run(call, run).rerun(by=call.login)
    return 201, {}


@route("POST", "~/actions/runs/<int:run>/rerun-failed-jobs", _WRITE)
def rerun_failed_jobs(call, run):
    _run(call, run).rerun(failed_only=True, by=call.login)
    return 201, {}


@route("POST", "~/actions/jobs/<int:job>/rerun", _WRITE)
def rerun_job(call, job):
    found = _job(call, job)
    if found not in found.run.jobs:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    found.run.rerun(jobs=[found], by=call.login)
    return 201, {}


@route("GET", "~/actions/jobs/<int:job>", _READ)
def get_job(call, job):
    return payloads.job(_job(call, job))


@route("GET", "~/actions/jobs/<int:job>/logs", _READ)
def download_job_log(call, job):
    found = _job(call, job)
    _check_download(call, found.log_expired)
    if found.log is None and found.conclusion in (None, "skipped", "cancelled"):
        raise not_found()
    return call.github.storage.redirect(found.log, f"{job}/job-logs.txt")  # a late log: XML 404


@route("GET", "~/actions/artifacts", _READ)
@route("GET", "~/actions/runs/<int:run>/artifacts", _READ)
def list_artifacts(call, run=None):
    artifacts = _run(call, run).artifacts if run else _artifacts(call)
    wanted = [each for each in reversed(artifacts) if call.query.get("name") in (None, each.name)]
    return call.counted_page("artifacts", wanted, payloads.artifact)


@route("GET", "~/actions/artifacts/<int:artifact>", _READ)
def get_artifact(call, artifact):
    return payloads.artifact(first(each for each in _artifacts(call) if each.id == artifact))


@route("GET", "~/actions/artifacts/<int:artifact>/zip", _READ)
def download_artifact(call, artifact):
    found = first(each for each in _artifacts(call) if each.id == artifact)
    _check_download(call, found.expired, "Artifact has expired")
    return call.github.storage.redirect(found.data, f"{artifact}/artifact.zip")


@route("GET", "~/actions/runners", "administration:read")
def list_runners(call):
    return call.counted_page("runners", call.repo.runners, lambda runner: _runner(*runner))


def _runner(number, name, labels, online, busy):
    status, labels = "online" if online else "offline", [{"name": each} for each in labels]
    return {
        "id": number,
        "name": name,
        "os": "Linux",
        "status": status,
        "busy": busy,
        "labels": labels,
    }


def _check_download(call, expired, message="Gone"):
    if call.login is None:  # even in a public repository
        raise Refusal(403, "Must have admin rights to Repository.")
    if expired:
        raise Refusal(410, message)


def _content(log):
    return log.read_bytes() if isinstance(log, Path) else log


def _run(call, number):
    return first(run for run in call.repo.runs if run.id == number)


def _attempt(call, run, number):
    return first(a for a in reversed(_run(call, run).attempts) if number in (None, a.number))


def _job(call, number):
    attempts = (attempt for run in call.repo.runs for attempt in run.attempts)
    return first(job for attempt in attempts for job in attempt.jobs if job.id == number)


def _artifacts(call):
    return [artifact for run in call.repo.runs for artifact in run.artifacts]


def _matches(query, run):
    exact = {
        "actor": run.actor,
        "branch": run.branch,
        "event": run.event,
        "head_sha": run.head_sha,
        "check_suite_id": str(run.check_suite_id),
    }
    return (
        all(query.get(name, value) == value for name, value in exact.items())
        and query.get("status", run.status) in (run.status, run.conclusion)
        and ("created" not in query or _within(query["created"], run.created_at))
    )


def _within(wanted, seconds):
    """GitHub's search syntax for dates: D, >D, >=D, <D, <=D and D..D, each a day or a time."""
    if ".." in wanted:
        bounds = zip((">=", "<="), wanted.split(".."), strict=True)
        return all(bound == "*" or _within(sign + bound, seconds) for sign, bound in bounds)
    sign, text = re.fullmatch(r"([<>]?=?)(.+)", wanted).groups()
    bound, moment = datetime.fromisoformat(text), datetime.fromtimestamp(int(seconds), UTC)
    pair = (moment, bound.replace(tzinfo=bound.tzinfo or UTC))
    return _COMPARISONS.get(sign, operator.eq)(*(pair if "T" in text else map(datetime.date, pair)))
