"""Re-runs of a pull request's jobs: those that were asked for, and one after a machine's fault."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.ci.reruns import Scope, scope_for
from bot.ci.results import CheckResult, GapKind, State
from bot.ci.verdicts import Ground
from bot.comments.render import render
from bot.diagnosis.assessment import Assessment
from bot.errors import BadInput
from bot.evidence.change import Change
from bot.evidence.ci_history import runs_in
from bot.evidence.failure_history import is_outage
from bot.experiments.rerun_plan import why_not_again
from bot.github import actions
from bot.github.actions import CiJob, WorkflowRun
from bot.github.model import Pull
from bot.github.refusals import Refused
from bot.jobs import writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.store import pauses

_AUTOMATIC = "machine/"  # how the purpose of an automatic re-run starts


@dataclass(frozen=True)
class Started:
    """A re-run that Sheriff has asked GitHub for."""

    purpose: str
    run_id: int
    after: int  # the attempt that it follows
    jobs: tuple[str, ...]
    has_all_failed: bool = False

    def serves(self, purpose: str, wanted: "WantedRun") -> bool:
        """Whether it is that request's own, or has since done what the request waited to do."""
        covers = {*wanted.jobs} <= {*self.jobs} if wanted.jobs else self.has_all_failed
        return self.purpose == purpose or (covers and 0 < wanted.attempt <= self.after)


@dataclass(frozen=True)
class WantedRun:
    id: int
    title: str
    url: str
    jobs: tuple[str, ...] = ()  # with none, whichever have failed when the run ends
    refusal: str | None = None
    attempt: int = 0  # its latest, when the re-run was asked for


@dataclass(frozen=True)
class RerunRequest:
    """A `!rerun`. It is stored while one of its runs has yet to end."""

    asked: Asked
    head: str
    runs: tuple[WantedRun, ...]


def is_rerunnable(context: Context, pull: Pull, run: WorkflowRun) -> bool:
    """Only the pull request's own CI. Other runs at its commit may deploy, or await approval."""
    if run.conclusion == "action_required":
        return False
    branch, github = run.head_branch or "", context.github
    if run.event != "push":
        return run.event.startswith("pull_request")
    if branch.startswith("ciflow/") or branch == f"pull-request/{pull.number}":  # bots' copies
        return True
    # Anyone can open a pull request from a branch that is not theirs, such as a release's.
    is_own = branch == pull.head.ref and not pull.from_fork and github.can_write(pull.author)
    return is_own and not context.policy.is_shared(branch, github.repo.default_branch)


def ended_badly(job: CiJob) -> bool:
    return job.failed or job.conclusion == "cancelled"


def times_asked(context: Context, sha: str, but: Asked) -> int:
    purposes = {each.purpose for each in _started(context, sha)} - {but.purpose}
    return sum(not purpose.startswith(_AUTOMATIC) for purpose in purposes)


def waiting(context: Context, number: int) -> list[RerunRequest]:
    return context.state.get(f"rerun-requests/{number}", list[RerunRequest]) or []


def going_after_faults(change: Change, assessment: Assessment) -> list[str]:
    """The jobs that Sheriff is re-running by itself."""
    going = {run.id for run in assessment.facts.runs if run.state is State.RUNNING}
    started = _started(change.context, change.sha) if going else []
    latest = {each.run_id: each for each in started if each.run_id in going}.values()
    return [job for each in latest if each.purpose.startswith(_AUTOMATIC) for job in each.jobs]


def need_a_look(change: Change, assessment: Assessment) -> bool:
    """Whether a request waits; or, as a workflow's own re-run may end unheard, one is going."""
    context, number = change.context, change.number or 0
    going = {run.id for run in assessment.facts.runs if run.state is State.RUNNING}
    ours = {each.run_id for each in _started(context, change.sha)}
    return bool(waiting(context, number) or (context.environment.is_serverless and going & ours))


def withdraw(context: Context, request: RerunRequest, reason: str) -> None:
    """What it has started already goes on, and the reply still says so."""
    own = (
        each for each in _started(context, request.head) if each.purpose == request.asked.purpose
    )
    started = {each.run_id: each.jobs for each in own}
    runs = [e if e.id in started else replace(e, refusal=e.refusal or reason) for e in request.runs]
    request.asked.reply(context, render("reruns/reply", runs=runs, started=started))
    _keep(context, request, is_waiting=False)


def carry_out(context: Context, request: RerunRequest) -> bool:
    """Start what can be started, and bring the reply up to date. True if some must wait."""
    runs, started = [], {}
    for run in request.runs:
        try:
            if not run.refusal:
                started[run.id] = _start(context, request.head, request.asked.purpose, run)
            runs.append(run)
        except BadInput as obstacle:
            context.note_refusal(obstacle)
            runs.append(replace(run, refusal=str(obstacle)))
    must_wait = None in started.values()
    if must_wait or waiting(context, request.asked.number):
        _keep(context, replace(request, runs=tuple(runs)), must_wait)
    request.asked.reply(context, render("reruns/reply", runs=runs, started=started))
    return must_wait


def carry_on(change: Change, assessment: Assessment) -> bool:
    """Start the re-runs that are due on a pull request. True if there were any."""
    context, pull = change.context, change.pull
    assert pull
    before = _started(context, change.sha)
    for request in waiting(context, pull.number):
        if pull.state != "open":
            withdraw(context, request, "The pull request was closed in the meantime.")
        elif request.head != change.sha:
            withdraw(context, request, f"`{change.sha[:7]}` was pushed since.")
        else:
            carry_out(context, request)
    if context.policy.rerun.automatic and pull.state == "open":
        _after_faults(change, pull, assessment)
    return _started(context, change.sha) != before


def _after_faults(change: Change, pull: Pull, assessment: Assessment) -> None:
    context, by_run = change.context, defaultdict(list)
    for job in _kept_from_tests(assessment):
        if job.run and job.run.state is not State.RUNNING:
            by_run[job.run].append(job)
    if not by_run or pauses.get(context.database, context.github.name):
        return
    faults = [case.seen.key for case in assessment.cases if case.seen.infrastructure]
    if is_outage(change, list(filter(None, faults))):
        return
    done = [each for each in _started(context, change.sha) if each.purpose.startswith(_AUTOMATIC)]
    for run, jobs in by_run.items():
        now = actions.run(context.github, run.id)
        past = (each for each in done if each.run_id == run.id and each.after < now.run_attempt)
        had = {name for each in past for name in each.jobs}
        names = tuple(job.name for job in jobs if job.name not in had)
        if not (names and is_rerunnable(context, pull, now)) or why_not_again(now):
            continue
        newer = (e for e in assessment.facts.runs if e.file == run.file and e.id > run.id)
        if now.conclusion == "cancelled" or any(newer):  # someone meant it to stop
            continue
        # To ask for several is to ask for all that failed, and a new failure is never re-run.
        failed = {job.name for job in assessment.in_state(State.FAILED) if job.run == run}
        is_all = failed == {*names}
        wanted = WantedRun(run.id, run.title, run.url, () if is_all else names[:1])
        try:
            _start(context, change.sha, f"{_AUTOMATIC}{now.run_attempt}", wanted)
        except BadInput as obstacle:
            context.note_refusal(obstacle)
            _say_once(context, pull, obstacle)


def _kept_from_tests(assessment: Assessment) -> list[CheckResult]:
    """The jobs in which nothing failed but the machine, and whose tests did not end."""
    others = {e.job.url for e in assessment.cases if e.verdict.ground is not Ground.MACHINE}
    by_machine = {case.job.url for case in assessment.cases} - others
    stopped = (e for e in assessment.untested if any(gap.kind is GapKind.MACHINE for gap in e.gaps))
    return [job for e in stopped for job in e.jobs if job.url in by_machine and not job.provisional]


def _say_once(context: Context, pull: Pull, obstacle: BadInput) -> None:
    """In the whole repository: it is the operator who has to act, and not each author."""
    key, cause = "said-cannot-rerun", obstacle.__cause__
    if isinstance(cause, Refused) and cause.lacks_permission and not context.state.get(key, bool):
        writes.comment(context, pull.number, "cannot-rerun", render("reruns/unable", why=obstacle))
        context.state.put(key, bool, True)


def _start(context: Context, sha: str, purpose: str, wanted: WantedRun) -> Sequence[str] | None:
    """The jobs that run again, or None while the run is still going. It starts them only once."""
    run, log = actions.run(context.github, wanted.id), _started(context, sha)
    done = (each for each in log if each.run_id == run.id and each.after < run.run_attempt)
    if same := next((each for each in done if each.serves(purpose, wanted)), None):
        return same.jobs
    if not run.conclusion:
        return None
    if why := why_not_again(run):
        raise BadInput(f"The run {why}. A new push starts a new run.")
    runs = runs_in(context)  # in which a lucky pass of a confirmation hides no failure
    names = wanted.jobs or [e.name for e in runs.jobs_in(runs.run(run.id)) if ended_badly(e)]
    if not names:
        raise BadInput("None of its jobs has failed.")
    latest = actions.jobs_in(context.github, run.id, run.run_attempt)
    failed = [job.name for job in latest if ended_badly(job)]
    scope = scope_for(names, failed)
    again = {Scope.ONE_JOB: names, Scope.FAILED_JOBS: failed}.get(scope, [e.name for e in latest])
    has_all = scope is not Scope.ONE_JOB
    # Noted first: if the answer is lost, the next attempt must know that it may have got through.
    others = [each for each in log if (each.purpose, each.run_id) != (purpose, run.id)]
    _note(context, sha, [*others, Started(purpose, run.id, run.run_attempt, tuple(again), has_all)])
    try:
        context.database.flush()
        _ask(context, run, scope, [job for job in latest if job.name in names])
    except BadInput:
        if actions.run(context.github, run.id).run_attempt == run.run_attempt:
            _note(context, sha, others)
            raise
    return again


def _ask(context: Context, run: WorkflowRun, scope: Scope, jobs: Sequence[CiJob]) -> None:
    github = context.github
    try:
        if scope is Scope.ONE_JOB and jobs:
            actions.rerun(github, jobs[0].id)
        elif scope is Scope.FAILED_JOBS:
            actions.rerun_failed(github, run.id)
        else:
            actions.rerun_all(github, run.id)
    except Refused as refusal:
        raise BadInput(actions.why_not_rerun(github, refusal)) from refusal


def _started(context: Context, sha: str) -> list[Started]:
    return context.state.get(f"reruns/{sha}", list[Started]) or []


def _note(context: Context, sha: str, log: Collection[Started]) -> None:
    context.state.put(f"reruns/{sha}", list[Started], list(log))


def _keep(context: Context, request: RerunRequest, is_waiting: bool) -> None:
    number = request.asked.number
    others = [each for each in waiting(context, number) if each.asked != request.asked]
    kept = [*others, request] if is_waiting else others
    context.state.put(f"rerun-requests/{number}", list[RerunRequest], kept)
