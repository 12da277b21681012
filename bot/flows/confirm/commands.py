"""`!confirm` and `!bisect`: from the command to an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from bot.commands.bisect import Bisect
from bot.commands.confirm import Confirm
from bot.commands.fix import Fix
from bot.config.runners import Runner
from bot.confirm.naming import names_test, same_test
from bot.confirm.probe.model import DeviceKind, Request
from bot.errors import BadInput
from bot.evidence.change import Change
from bot.evidence.ci_history import CiHistory
from bot.evidence.commit_range import CommitRange, find_range
from bot.evidence.logs import Unread
from bot.experiments import experiments, from_ci, tasks
from bot.experiments.from_ci import FailedTests
from bot.experiments.runners import RERUNS, runner_of, runners_of
from bot.flows.confirm.reply import ShowExperiment
from bot.github.actions import CiJob
from bot.github.model import Pull
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.store import experiments as store

_MOST_COMMITS = 64  # how far back a bisection of trunk goes
_NO_RUNNER = "Sheriff has no runner to run tests on; a server can be given one in config.yaml."


@dataclass(frozen=True)
class Plan:
    """What a command asks to have tested, and where."""

    task: tasks.ConfirmTask
    runner: Runner
    subject: CommitRange
    job: tuple[str, str] | None  # the title and address of the CI job that failed
    untested: str | None  # another test or error that CI has there


def confirm(context: Context, asked: Asked, command: Confirm | Bisect) -> None:
    if begun := experiments.read(context, asked.purpose):  # CI may have moved on since
        experiments.resume(context, begun)
        return
    if context.environment.is_serverless and (command.device or _needs_runner(command)):
        raise BadInput(
            "That needs a runner, and so Sheriff's server. Here Sheriff can only re-run the job "
            "as it is: ask again without `--device`, `--narrow` and `--keep-tests`."
        )
    planned = plan(context, asked, command)
    task, runner = planned.task, planned.runner
    if task.job and _is_under_way(context, task):
        raise BadInput("Sheriff is re-running that job already, and will edit its earlier reply.")
    show = ShowExperiment(
        repo=context.github.name, asked=asked, job=planned.job, untested=planned.untested
    )
    experiments.start(context, asked.purpose, task, runner, show, planned.subject.pull)


def plan(context: Context, asked: Asked, command: Confirm | Bisect | Fix) -> Plan:
    runners = _runners(runners_of(context), command.device)
    subject = find_range(context, asked, command)
    ci = CiHistory(context, subject.branch)
    runner, causes = _what_failed(context, ci, subject, command, runners)
    seen = next(iter(causes), None)
    if runner is RERUNS:
        _check_rerun(command, subject)
    task = _task(context, ci, command, subject, runner, seen)
    if seen and not task.request.tests:
        raise BadInput(
            f"The log of `{seen.job.title}` names no test, and has no script that a runner could "
            f"repeat. Name the tests to run: `!{command.word} TEST…`."
        )
    job = (seen.job.title, seen.job.html_url) if seen else None
    return Plan(task, runner, subject, job, _untested(causes, task.request))


def _task(
    context: Context,
    ci: CiHistory,
    command: Confirm | Bisect | Fix,
    subject: CommitRange,
    runner: Runner,
    seen: FailedTests | None,
) -> tasks.ConfirmTask:
    request = Request(subject.base, subject.head, narrow="if-cheap")
    if seen:
        request = seen.request(subject.base, subject.head, runner)
    logged = request.tests
    if command.tests and runner is not RERUNS:
        as_seen = all(any(same_test(name, test) for test in logged) for name in command.tests)
        request = replace(
            request, tests=command.tests, headline=request.headline if as_seen else None
        )
    request = _with_options(request, command)
    if isinstance(command, Bisect):
        request = _bisection(context, ci, request, subject, seen)
    if isinstance(command, Bisect) and runner is RERUNS and not subject.pull:
        request = replace(request, head=_first_failure(context, request))
    if subject.pull:
        request = _as_merged(context, ci, request, subject.pull, seen)
    # The job's script may not run a test that did not fail in it.
    is_the_jobs = all(any(names_test(name, test) for test in logged) for name in command.tests)
    if seen and (is_the_jobs or runner is RERUNS):
        return seen.task(context, ci, request, runner)
    return tasks.ConfirmTask(request=request)


def _with_options(request: Request, command: Confirm | Bisect | Fix) -> Request:
    kind = next((k for k in get_args(DeviceKind) if k == (command.device or "").lower()), None)
    return replace(
        request,
        device=kind or request.device,
        narrow="yes" if command.narrow else request.narrow,
        keep_tests=command.keep_tests,
    )


def _needs_runner(command: Confirm | Bisect | Fix) -> bool:
    return command.narrow or command.keep_tests


def _check_rerun(command: Confirm | Bisect | Fix, subject: CommitRange) -> None:
    lack = "No runner in config.yaml stands in for the job, so Sheriff can only re-run it as it is."
    if _needs_runner(command):
        raise BadInput(f"{lack} Ask again without `--narrow` and `--keep-tests`.")
    if subject.pull and subject.head != subject.pull.head.sha:
        raise BadInput(
            f"{lack} To re-run an earlier commit's job could cancel the current one's, so ask "
            f"about `{subject.pull.head.sha[:7]}`."
        )


def _is_under_way(context: Context, task: tasks.ConfirmTask) -> bool:
    line = store.active(context.database, context.github.name, RERUNS.name)
    others = (tasks.ConfirmTask.model_validate(e.task) for e in line if e.pull)
    return any(e.job == task.job and {*task.request.tests} <= {*e.request.tests} for e in others)


def _first_failure(context: Context, request: Request) -> str:
    """CI's results are all that re-runs can bisect with."""
    span = f"{request.base}..{request.head}"
    line = context.mirror.repository.log("--first-parent", "--reverse", span, "--")
    return next((each.sha for each in line if each.sha in request.failed_in_ci), request.head)


def _runners(runners: Sequence[Runner], device: str | None) -> list[Runner]:
    """Those that `--device` allows. It gives a runner's name, or a kind of device."""
    if device and not runners:
        raise BadInput(f"{_NO_RUNNER} Without `--device`, Sheriff re-runs the job that failed.")
    wanted = (device or "").lower()
    fitting = [each for each in runners if wanted in ("", each.name.lower(), each.device)]
    if not fitting and wanted in get_args(DeviceKind):
        fitting = [each for each in runners if each.device is None]  # its probe will tell
    if device and not fitting:
        names = ", ".join(f"`{each.name}`" for each in runners)
        raise BadInput(f"No runner fits `--device {device}`. Name one of these: {names}.")
    return fitting


def _what_failed(
    context: Context,
    ci: CiHistory,
    subject: CommitRange,
    command: Confirm | Bisect | Fix,
    runners: Sequence[Runner],
) -> tuple[Runner, list[FailedTests]]:
    """The causes, best first: new before old, tests before steps, a runner's before re-runs."""

    def runner_for(job: CiJob) -> Runner:
        own = runner_of(context, ci, job)
        if own and own in runners:
            return own
        return runners[0] if command.device else RERUNS  # by name, it stands in for any job

    head = subject.head
    failed = from_ci.failed_jobs(ci, head)
    failed.sort(key=lambda job: runner_of(context, ci, job) not in runners)
    causes = [
        replace(seen, failures=wanted)
        for seen in from_ci.failed_tests(context, ci, failed)
        if (wanted := tuple(each for each in seen.failures if _is_wanted(each.test or "", command)))
    ]
    causes += () if command.tests else from_ci.failed_steps(context, ci, failed)
    if len(causes) > 1 and (subject.pull or not isinstance(command, Bisect)):
        causes.sort(key=lambda seen: from_ci.is_old(ci, seen, subject.base))
    if causes:
        return runner_for(causes[0].job), causes
    if command.tests and runners:
        served = (runner for runner in map(runner_for, failed) if runner is not RERUNS)
        return next(served, runners[0]), []
    if command.tests:
        raise BadInput(f"No job at `{head[:7]}` has that test among its failures. {_NO_RUNNER}")
    how = f" Name the tests to run: `!{command.word} TEST…`." if runners else ""
    raise BadInput(_why_no_tests(ci, head, failed) + how)


def _is_wanted(test: str, command: Confirm | Bisect | Fix) -> bool:
    return not command.tests or any(names_test(name, test) for name in command.tests)


def _untested(causes: Sequence[FailedTests], request: Request) -> str | None:
    others = (each.test or seen.job.title for seen in causes[1:] for each in seen.failures)
    return next((e for e in others if not any(names_test(name, e) for name in request.tests)), None)


def _why_no_tests(ci: CiHistory, head: str, failed: Sequence[CiJob]) -> str:
    if not failed:
        return f"No CI job has failed at `{head[:7]}`."
    if isinstance(unread := ci.readings(failed[0]), Unread):
        return f"`{failed[0].title}` failed. {unread.reason}"
    return f"Sheriff found no failing test in the log of `{failed[0].title}`."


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
