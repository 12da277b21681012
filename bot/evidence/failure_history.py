"""Writes judged failures to the history, and asks it what is known to be flaky."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

from bot.ci.fingerprint import fingerprint
from bot.ci.job_names import base_name, device_kind
from bot.comments.secrets import masked
from bot.diagnosis.assessment import Assessment
from bot.diagnosis.attribution import Outcome, Precedents, Witness
from bot.evidence.change import Change
from bot.github.actions import CiJob
from bot.logs.failure import Reading
from bot.store import failures
from bot.store.failures import FailureRecord

_DAY = 86_400
_MOST_PER_JOB = 200
_LONGEST_TEXT = 4000
_LONGEST_NAME = 2000  # bytes: it is indexed, and PostgreSQL refuses an entry of about 2,700


def precedents(change: Change, job: CiJob, readings: Iterable[Reading]) -> Precedents:
    """A pull request's own runs, before or after it landed, never excuse it."""
    context, repo = change.context, change.context.github.name
    keys = {key for each in readings for failure in each.failures if (key := fingerprint(failure))}
    since = time.time() - context.policy.diagnosis.flaky_days * _DAY
    flaky = {
        each.fingerprint: Witness(each.sha, each.job_url)
        for each in failures.cured(context.database, repo, list(keys), since)
        if each.fingerprint
        and base_name(each.job.partition(" / ")[2]) == base_name(job.name)
        and each.sha != change.sha
        and (each.pull is None or each.pull != change.number)
    }
    earlier = failures.at_commit(context.database, repo, change.sha) if flaky else []
    repeated = (e.fingerprint for e in earlier if _is_of(e, job) and e.execution != job.execution)
    return Precedents(flaky=flaky, repeated=frozenset(filter(None, repeated)))


def record(change: Change, assessment: Assessment, jobs: Sequence[CiJob]) -> None:
    """`jobs` are the commit's latest. One that now passes shows that its failures were flaky."""
    database, repo = change.context.database, change.context.github.name
    blanks = {job.html_url: _blank(change, job) for job in jobs if job.conclusion != "success"}
    records, counts = {}, Counter[str]()
    for each in _records(assessment, blanks):
        counts[each.execution] += 1
        if counts[each.execution] <= _MOST_PER_JOB:
            records[each.execution, each.slot] = each
    failures.record(database, repo, change.sha, list(records.values()))
    stored = {e.execution: e for e in failures.at_commit(database, repo, change.sha) if not e.cured}
    cured = [
        execution
        for execution, each in stored.items()
        if {job.conclusion for job in jobs if _is_of(each, job)} == {"success"}
    ]
    if cured:
        failures.mark_cured(database, repo, change.sha, cured)


def _records(assessment: Assessment, blanks: dict[str, FailureRecord]) -> Iterator[FailureRecord]:
    for job in assessment.unread:
        if blank := blanks.get(job.url):
            outcome = Outcome.UNSTABLE if job.unstable else Outcome.UNKNOWN
            yield replace(blank, outcome=outcome.value, title="Unread", headline=job.unread)
    for judged in assessment.findings:
        advice = _clean(judged.finding.advice)
        for case in judged.cases:
            failure = case.symptom.failure
            yield replace(
                blanks[case.job.url],
                slot=_digest(f"{failure.test} {failure.headline}"),
                outcome=judged.outcome.value,
                fingerprint=case.symptom.key,
                cause=judged.finding.cause,
                test=failure.test and _test_name(failure.test),
                title=judged.finding.title,
                headline=_clean(failure.headline),
                excerpt=_clean("\n".join(failure.evidence)),
                advice=advice,
            )
    for job in assessment.facts.jobs:
        for test in (test for reading in job.readings for test in reading.flaky_tests):
            flake = replace(blanks[job.url], slot=_digest(test), test=_test_name(test))
            yield replace(flake, outcome=Outcome.FLAKY.value, title="Passed on a retry")


def _blank(change: Change, job: CiJob) -> FailureRecord:
    return FailureRecord(
        sha=change.sha,
        execution=job.execution,
        slot="",
        pull=change.number,
        branch=change.branch,
        run_id=job.run_id,
        job=job.title,
        job_url=job.html_url,
        runner=job.runner_name,
        device=device_kind(job.name, job.labels),
        failed_at=job.completed_at.timestamp() if job.completed_at else time.time(),
        outcome=Outcome.UNKNOWN.value,
        on_branch=change.is_on_branch,
    )


def _is_of(record: FailureRecord, job: CiJob) -> bool:
    return (record.run_id, record.job) == (job.run_id, job.title)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def _test_name(test: str) -> str:
    return _clean(test).encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")


def _clean(text: str) -> str:
    """PostgreSQL stores no NUL, and nothing should store a secret."""
    return masked(text.replace("\0", ""))[:_LONGEST_TEXT]
