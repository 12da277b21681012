"""What a failed job is compared with: the same job, at the commits before the change."""

from collections.abc import Iterator

from bot.ci.comparison import Baseline
from bot.ci.job_keys import JobKey, bumped_values
from bot.ci.results import JobResult, State
from bot.evidence.change import Change
from bot.evidence.ci_history import CiHistory
from bot.history.revisions import Revisions, is_prose


def baselines(
    ci: CiHistory, change: Change, head: JobResult, key: JobKey, revisions: Revisions
) -> list[Baseline]:
    """From the tested base back to the nearest result. `key` is the job's on the base branch."""
    renames = change.renames([each.test for each in head.failures if each.test])
    # Unless the change itself moved the job to other versions, they may be what it fails on.
    is_its_job = all(value in change.diff for value in bumped_values(key, head.key))
    found = []
    for result in _results(
        ci, change, key, revisions, [step.name for step in head.steps if step.log]
    ):
        since = change.changed_since(result.sha, revisions.tested_base)
        current = is_its_job and all(map(is_prose, since))
        if current or not (result.failures and change.is_held_by(result.sha)):
            landed, twins = change.has_landed(result.sha), ci.failed_twins(result)
            found.append(Baseline(result, current, landed, renames, since, change.files, twins))
    return found


def _results(
    ci: CiHistory, change: Change, key: JobKey, revisions: Revisions, steps: list[str]
) -> Iterator[JobResult]:
    seen = set()
    for line in change.baseline_commits(revisions):
        for sha in line:
            results = list(map(ci.with_coverage, ci.at(sha, key)))
            if sha not in seen:
                seen.add(sha)
                yield from results
            if any(_speaks_for_its_commit(each, steps) for each in results):
                break


def _speaks_for_its_commit(result: JobResult, failed_steps: list[str]) -> bool:
    if any(map(result.passed_without, failed_steps)):
        return False
    by_machine = any(each.infrastructure for each in result.failures)
    return result.state is not State.RUNNING and result.has_result and not by_machine
