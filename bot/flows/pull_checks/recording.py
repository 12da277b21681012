"""Writes a commit's judged failures to the history."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

from bot.ci.job_names import device_kind
from bot.ci.verdicts import Outcome
from bot.diagnosis.assessment import Assessment
from bot.evidence.change import Change
from bot.flows.pull_checks.summaries import summary_of
from bot.github.actions import CiJob
from bot.logs.failure import Failure
from bot.store import failures, pull_summaries
from bot.store.failures import FailureRecord

_MOST_PER_JOB = 200
_LONGEST_TEXT = 4000
_LINES_BEFORE, _LINES_AFTER = 16, 8  # a headline, in an excerpt
_LONGEST_NAME = 2000  # bytes: it is indexed, and PostgreSQL refuses an entry of about 2,700


def record(change: Change, assessment: Assessment, jobs: Sequence[CiJob]) -> None:
    """`jobs` are the commit's latest. One that now passes shows that its failures were flaky."""
    database, repo = change.context.database, change.context.github.name
    if change.pull:
        pull_summaries.save(database, repo, summary_of(change.pull))
    blanks = {job.html_url: _blank(change, job) for job in jobs if job.conclusion != "success"}
    records, counts = {}, Counter[str]()
    for each in _records(assessment, blanks):
        counts[each.execution] += 1
        if counts[each.execution] <= _MOST_PER_JOB:
            records[each.execution, each.slot] = each
    failures.record(database, repo, change.sha, list(records.values()))
    stored = {e.execution: e for e in failures.at_commit(database, repo, change.sha) if not e.cured}
    endings = defaultdict(set)
    for job in jobs:
        endings[job.run_id, job.title].add(job.conclusion)
    cured = [key for key, each in stored.items() if endings[each.run_id, each.job] == {"success"}]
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
            failure = case.seen.failure
            yield replace(
                blanks[case.job.url],
                slot=_digest(f"{failure.test} {failure.headline}"),
                outcome=judged.outcome.value,
                fingerprint=case.seen.key,
                cause=judged.finding.cause,
                test=failure.test and _test_name(failure.test),
                title=judged.finding.title,
                headline=_clean(failure.headline),
                excerpt=_excerpt(failure),
                advice=advice,
                detail=_clean("\n".join(failure.detail)),
            )
    for job in assessment.facts.jobs:
        for test in job.flaky_tests:
            flake = replace(blanks[job.url], slot=_digest(test), test=_test_name(test))
            yield replace(flake, outcome=Outcome.FLAKY.value, title="Passed on a retry")


def _excerpt(failure: Failure) -> str:
    """With the code around the headline, where that leaves out none of the evidence."""
    evidence, report = failure.evidence, failure.context
    places = [at for at, line in enumerate(report) if line.strip() and line in evidence]
    if places and set(evidence) <= set(report):
        at = next((each for each in places if failure.headline in report[each]), places[0])
        around = report[max(at - _LINES_BEFORE, 0) : at + _LINES_AFTER + 1]
        text = "\n".join(around).strip("\n")
        if set(evidence) <= set(around) and len(text) <= _LONGEST_TEXT:
            return _clean(text)
    return _clean("\n".join(evidence))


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
        job_name=job.name,
        labels="\n".join(job.labels),
    )


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def _test_name(test: str) -> str:
    return _clean(test).encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")


def _clean(text: str) -> str:
    """PostgreSQL stores no NUL."""
    return text.replace("\0", "")[:_LONGEST_TEXT]
