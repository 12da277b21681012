"""What other commits' stored failures say of a job's: which are flaky, and which an outage."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from bot.ci.attribution import FailureHistory
from bot.ci.job_keys import JobKey
from bot.ci.matching import fingerprint
from bot.ci.results import JobResult
from bot.ci.verdicts import Witness
from bot.evidence.change import Change
from bot.evidence.ci_history import CiHistory
from bot.evidence.logs import Unread
from bot.github import actions, links
from bot.github.refusals import NotFound
from bot.logs.failure import Failure
from bot.store import failures
from bot.store.failures import FailureRecord

_DAY = 86_400
_MOST_COMMITS = 5  # looked into for one failure, as each may have to be fetched
# A full disk or a missing driver may be a change's own doing, but not that of three unrelated ones.
_OUTAGE_SECONDS = 6 * 3600
_FRESH_OUTAGE_SECONDS = 3600
_OTHER_CHANGES = 2


def failure_history(change: Change, result: JobResult, executions: set[str]) -> FailureHistory:
    """Only from runs that lack the change. `executions` are of the result's own shards."""
    context, now = change.context, time.time()
    database, repo = context.database, context.github.name
    holds_change = cache(change.is_held_by)

    def lacking_change(records: list[FailureRecord]) -> dict[str, list[FailureRecord]]:
        by_key = defaultdict(list)
        for each in records:
            is_own = each.sha == change.sha or (each.pull and each.pull == change.number)
            if each.fingerprint and _key_of(each).is_like(result.key) and not is_own:
                by_key[each.fingerprint].append(each)
        return {
            key: [each for each in found[:_MOST_COMMITS] if not holds_change(each.sha)]
            for key, found in by_key.items()
        }

    keys = list({each.key for each in result.failures if each.key})
    since = now - context.policy.diagnosis.flaky_days * _DAY
    cured = lacking_change(failures.cured(database, repo, keys, since)[::-1])
    earlier = failures.at_commit(database, repo, change.sha) if cured else []
    titles = {shard.title for shard in result.shards}
    again = (e for e in earlier if e.run_id == result.run.id and e.job in titles)

    doubtful = [
        e.key for e in result.failures if e.key and e.may_be_machine and not e.infrastructure
    ]
    lately = failures.lately(database, repo, doubtful, now - _OUTAGE_SECONDS) if doubtful else []
    # The layers of a stack have different bases.
    one_each = {(e.fingerprint, e.pull or e.sha): e for e in lately if e.branch == change.branch}
    met = lacking_change(list(one_each.values()))
    return FailureHistory(
        flakes={
            key: [(_failure(change, each), _witness(each)) for each in found]
            for key, found in cured.items()
        },
        repeated=frozenset(e.fingerprint or "" for e in again if e.execution not in executions),
        outages={
            key: _witness(unrelated[0])
            for key, found in met.items()
            if len(unrelated := [e for e in found if change.is_unrelated_to(e.sha)])
            >= _OTHER_CHANGES
        },
    )


def is_outage(change: Change, fingerprints: Sequence[str]) -> bool:
    """Whether other changes have just met one of these faults, and no re-run has cured it there."""
    context, since = change.context, time.time() - _FRESH_OUTAGE_SECONDS
    met = failures.lately(context.database, context.github.name, fingerprints, since)
    others = {each.pull or each.sha for each in met if not each.cured and each.sha != change.sha}
    return len(others - {change.number}) >= _OTHER_CHANGES


def _key_of(record: FailureRecord) -> JobKey:
    return JobKey.of(0, record.job_name, record.labels.split("\n"))


def _failure(change: Change, record: FailureRecord) -> Failure:
    """With no server its text is not kept, so the log is read again."""
    if not record.headline and (link := links.parse(record.job_url)):
        with suppress(NotFound):
            job = actions.job(change.context.github, link.id)
            found = CiHistory(change.context, change.branch).readings(job)
            logged = (e for r in ([] if isinstance(found, Unread) else found) for e in r.failures)
            if same := next((e for e in logged if fingerprint(e) == record.fingerprint), None):
                return same
    detail = tuple(record.detail.split("\n")) if record.detail else ()
    return Failure(record.headline, 0, (), record.test, detail=detail)


def _witness(record: FailureRecord) -> Witness:
    return Witness(record.sha, record.job_url)
