"""What a failed job's log says of how it ran: its script, and the packages that it had."""

import re
from dataclasses import replace
from functools import cache, partial

from bot.ci.job_keys import JobKey
from bot.confirm.probe.model import Request
from bot.confirm.probe.packages import moved, package_name
from bot.confirm.step_script import job_script
from bot.evidence.ci_history import CiHistory
from bot.evidence.workflow_steps import steps_defined
from bot.git.repository import Repository
from bot.github.actions import CiJob
from bot.history.revisions import changed_files
from bot.jobs.job import Context
from bot.logs.failure import Failure

_DECIDES_PACKAGES = re.compile(
    r"requirements|constraints|[.-]lock\b|pyproject\.toml|setup\.(?:py|cfg)|environment.*\.ya?ml"
    r"|Dockerfile|tox\.ini|_pins/|^\.github/(?:workflows|actions)/"
)
_WORD = re.compile(r"\w[\w.-]*")


def with_script(
    context: Context, ci: CiHistory, request: Request, job: CiJob, failure: Failure
) -> Request:
    """The script is code, so it comes only from a job at the tested commit, or at a landed one."""
    account, run = ci.account_of(job), ci.runs.run(job.run_id)
    steps = [each for each in account.steps if each.failed] if account else []
    is_landed = context.policy.watches(run.head_branch, context.github.repo.default_branch)
    is_ours = run.head_repo == context.github.name and run.event in ("push", "schedule")
    if not (
        steps and job.failed_steps and (job.head_sha == request.head or (is_ours and is_landed))
    ):
        return request
    step = next((each for each in steps if each.name == failure.step), steps[0])
    listed = next((e for e in job.failed_steps if e.name == step.name), job.failed_steps[0])
    earlier = job.steps[: job.steps.index(listed)]
    began_alone = all(
        e.started_at != listed.started_at or e.conclusion == "skipped" for e in earlier
    )
    defined = cache(partial(steps_defined, context.mirror.repository, request.head, run.path))
    script, differences = job_script(step, began_alone, defined)
    return replace(
        request,
        script=script and replace(script, is_the_test=not failure.test),
        differences=differences,
        variables=(script.variables if script else {}) | request.variables,
    )


def with_packages(context: Context, ci: CiHistory, request: Request, job: CiJob) -> Request:
    """Those that the job had, and those that have moved since its last pass up to the base."""
    if not (installed := packages_of(context, ci, job)):
        return request
    key = JobKey.of(ci.runs.run(job.run_id).workflow_id, job.name, job.labels)
    green = ci.passing_twin(job, ci.counterpart(key, request.base), request.base)
    start = request.merge_base or request.base
    edited = _edited_words(context.mirror.repository, start, request.head)
    at_base = {request.base} & {green and green.head_sha} - {*request.passed_in_ci}
    return replace(
        request,
        installed=installed,
        packages=moved(packages_of(context, ci, green), installed) if green else (),
        edited_packages=tuple(name for name in installed if name in edited),
        passed_in_ci=(*request.passed_in_ci, *at_base),
    )


def _edited_words(repository: Repository, base: str, head: str) -> set[str]:
    """Those on the changed lines of files that say what to install. A lock file's name is above."""
    words: set[str] = set()
    for path in filter(_DECIDES_PACKAGES.search, changed_files(repository, base, head)):
        context = "-U1" if "lock" in path else "-U0"
        diff = repository.run(
            "diff-tree", "-p", context, base, head, "--", f":(literal){path}"
        ).text
        lines = (line for line in diff.splitlines() if line[:1] in "+- ")
        words.update(package_name(word) for line in lines for word in _WORD.findall(line))
    return words


def packages_of(context: Context, ci: CiHistory, job: CiJob) -> dict[str, str]:
    """Less the project itself, whose version may follow its commit."""
    if (account := ci.account_of(job)) is None:
        return {}
    commits = [job.head_sha[:7], *(each.commit[:7] for each in account.checkouts)]
    own = package_name(context.github.name.partition("/")[2])
    return {
        package_name(name): version
        for name, version in account.packages.items()
        if package_name(name) != own and not any(commit in version for commit in commits)
    }
