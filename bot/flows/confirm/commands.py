"""`!confirm` and `!bisect`: from the command to an experiment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from bot.commands.bisect import Bisect
from bot.commands.confirm import Confirm
from bot.config.runners import Runner
from bot.confirm.naming import same_test
from bot.confirm.probe.model import DeviceKind, Request
from bot.errors import BadInput
from bot.evidence.change import Change
from bot.evidence.ci_history import CiHistory
from bot.evidence.commit_range import CommitRange, find_range
from bot.evidence.logs import Unread
from bot.experiments import experiments, from_ci, tasks
from bot.experiments.from_ci import FailedTests
from bot.flows.confirm.reply import ShowExperiment
from bot.github.actions import CiJob
from bot.github.model import Pull
from bot.jobs.asked import Asked
from bot.jobs.job import Context

_MOST_COMMITS = 64  # how far back a bisection of trunk goes


def confirm(context: Context, asked: Asked, command: Confirm | Bisect) -> None:
    if begun := experiments.read(context, asked.purpose):  # CI may have moved on since
        experiments.resume(context, begun)
        return
    runners = _runners(context.config.runners, command.device)
    subject = find_range(context, asked, command)
    ci = CiHistory(context, subject.branch)
    runner, seen = _what_failed(context, ci, subject.head, command, runners)
    request = Request(subject.base, subject.head)
    if seen:
        request = seen.request(subject.base, subject.head, runner)
    if command.tests:
        as_seen = all(
            any(same_test(name, test) for test in request.tests) for name in command.tests
        )
        request = replace(
            request, tests=command.tests, headline=request.headline if as_seen else None
        )
    if kind := next((k for k in get_args(DeviceKind) if k == (command.device or "").lower()), None):
        request = replace(request, device=kind)
    if isinstance(command, Bisect):
        request = _bisection(context, ci, request, subject, seen)
    if subject.pull:
        request = _as_merged(context, ci, request, subject.pull, seen)
    job = (seen.job.title, seen.job.html_url) if seen else None
    show = ShowExperiment(repo=context.github.name, asked=asked, job=job)
    task = tasks.ConfirmTask(request=request)
    experiments.start(context, asked.purpose, task, runner, show, subject.pull)


def _runners(runners: Sequence[Runner], device: str | None) -> list[Runner]:
    """Those that `--device` allows. It gives a runner's name, or a kind of device."""
    if not runners:
        raise BadInput(
            "Sheriff has no runner to run tests on. Its operator can add one under `runners:` "
            "in config.yaml."
        )
    wanted = (device or "").lower()
    fitting = [each for each in runners if wanted in ("", each.name.lower(), each.device)]
    if not fitting and wanted in get_args(DeviceKind):
        fitting = [each for each in runners if each.device is None]  # its probe will tell
    if not fitting:
        names = ", ".join(f"`{each.name}`" for each in runners)
        raise BadInput(f"No runner fits `--device {device}`. Name one of these: {names}.")
    return fitting


def _what_failed(
    context: Context, ci: CiHistory, head: str, command: Confirm | Bisect, runners: Sequence[Runner]
) -> tuple[Runner, FailedTests | None]:
    failed = from_ci.failed_jobs(ci, head)
    served = [job for job in failed if from_ci.runner_of(context, job) in runners]
    if command.device:  # asked for by name, a runner stands in for any job
        served += [job for job in failed if job not in served]
    for seen in from_ci.failed_tests(context, ci, served):
        wanted = tuple(each for each in seen.failures if _is_wanted(each.test or "", command))
        if wanted:
            return _runner_for(context, seen.job, runners), replace(seen, failures=wanted)
    if command.tests:
        return _runner_for(context, served[0], runners) if served else runners[0], None
    how = f"`!{command.word} TEST…`" + (" with `--device`" if failed and not served else "")
    raise BadInput(f"{_why_no_tests(ci, head, failed, served)} Name the tests to run: {how}.")


def _runner_for(context: Context, job: CiJob, allowed: Sequence[Runner]) -> Runner:
    own = from_ci.runner_of(context, job)
    return own if own and own in allowed else allowed[0]


def _is_wanted(test: str, command: Confirm | Bisect) -> bool:
    return not command.tests or any(same_test(name, test) for name in command.tests)


def _why_no_tests(
    ci: CiHistory, head: str, failed: Sequence[CiJob], served: Sequence[CiJob]
) -> str:
    if not failed:
        return f"No CI job has failed at `{head[:7]}`."
    if not served:
        return f"No runner in config.yaml stands in for `{failed[0].title}`."
    if isinstance(unread := ci.readings(served[0]), Unread):
        return f"`{served[0].title}` failed. {unread.reason}"
    return f"Sheriff found no failing test in the log of `{served[0].title}`."


def _bisection(
    context: Context,
    ci: CiHistory,
    request: Request,
    subject: CommitRange,
    seen: FailedTests | None,
) -> Request:
    """It starts from CI's results. On trunk, they also say how far back to go."""
    span = f"{subject.base}..{subject.head}" if subject.pull else subject.head
    commits = context.mirror.repository.log("--first-parent", f"-{_MOST_COMMITS + 1}", span, "--")
    line = [commit.sha for commit in commits[1:]]
    request = replace(request, bisect=True, base=subject.base if subject.pull else line[-1])
    seeded = from_ci.seeded(request, ci, seen, line) if seen else request
    return replace(seeded, base=request.base) if subject.pull else seeded


def _as_merged(
    context: Context, ci: CiHistory, request: Request, pull: Pull, seen: FailedTests | None
) -> Request:
    """A failure may show only in the merge that CI tested, so the runner tests that too."""
    runs = [run for run in ci.runs.at(request.head) if run.event.startswith("pull_request")]
    run = ci.runs.run(seen.job.run_id) if seen else next(iter(runs), None)
    found = ci.readings(seen.job) if seen else []
    accounts = [] if isinstance(found, Unread) else [e.account for e in found if e.account]
    checkouts = [each for account in accounts for each in account.checkouts]
    revisions = Change(context, request.head, pull.base.ref, pull).revisions(run, checkouts)
    if revisions is None or revisions.tested_base == revisions.merge_base:
        return request
    return replace(request, base=revisions.tested_base, merge_base=request.base)
