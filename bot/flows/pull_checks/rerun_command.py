"""`!rerun`."""

from collections.abc import Sequence
from difflib import get_close_matches

from bot.ci.reruns import match_jobs, names_of
from bot.commands.rerun import Rerun
from bot.errors import BadInput
from bot.evidence.change import Change
from bot.evidence.gather import Gatherer
from bot.flows.pull_checks import reruns
from bot.flows.pull_checks.reruns import RerunRequest, WantedRun
from bot.flows.pull_checks.review import look_again
from bot.github import pulls
from bot.github.actions import CiJob
from bot.github.model import Pull
from bot.jobs.asked import Asked
from bot.jobs.job import Context


def rerun(context: Context, asked: Asked, command: Rerun) -> None:
    key = f"rerun-request/{asked.purpose}"  # by the next attempt, the failed jobs are running
    request = context.state.get(key, RerunRequest) or _request(context, asked, command)
    context.state.put(key, RerunRequest, request)
    if reruns.carry_out(context, request) or context.environment.is_serverless:
        look_again(context, asked.number)


def _request(context: Context, asked: Asked, command: Rerun) -> RerunRequest:
    pull = pulls.get(context.github, asked.number) if asked.on_pull else None
    if pull is None or pull.state != "open":
        raise BadInput("`!rerun` is for an open pull request. Re-run other jobs on their own page.")
    head, cap = pull.head.sha, context.policy.rerun.per_commit
    waits = sum(each.head == head for each in reruns.waiting(context, pull.number))
    if reruns.times_asked(context, head, but=asked) + waits >= cap:
        raise BadInput(
            f"`{head[:7]}` has had its {cap} re-runs (`rerun.per_commit`). "
            "Push a fix, or ask a maintainer to re-run the job on its own page."
        )
    return RerunRequest(asked, head, _wanted(context, pull, command.jobs))


def _wanted(context: Context, pull: Pull, words: Sequence[str]) -> tuple[WantedRun, ...]:
    listed = Gatherer(Change.of(context, pull)).runs
    own = [each for each in listed if reruns.is_rerunnable(context, pull, each.run)]
    jobs = [job for each in own for job in each.jobs]
    chosen = _named(jobs, words) if words else list(filter(reruns.ended_badly, jobs))
    if running := next((job for job in chosen if not job.conclusion), None):
        raise BadInput(f"`{running.name}` is still running. Ask again if it fails.")
    if not chosen:
        raise BadInput(
            f"No job of this pull request's own CI has failed at `{pull.head.sha[:7]}`, "
            "so there is nothing to re-run."
        )
    by_run = {e.run: tuple(job.name for job in chosen if job.run_id == e.run.id) for e in own}
    return tuple(
        WantedRun(run.id, run.name, run.html_url, names if words else (), attempt=run.run_attempt)
        for run, names in by_run.items()
        if names
    )


def _named(jobs: Sequence[CiJob], words: Sequence[str]) -> list[CiJob]:
    """Of the several that one name fits, those that failed, if any did."""
    by_id = {job.id: job for job in jobs}
    names = {job.id: names_of(job.workflow_name or "", job.name, job.html_url) for job in jobs}
    found, unknown = match_jobs(words, names)
    if unknown:
        nearest = get_close_matches(" ".join(words), [job.name for job in jobs], n=1, cutoff=0.5)
        hint = (
            f"Did you mean `{nearest[0]}`?" if nearest else "`!rerun` alone takes all that failed."
        )
        raise BadInput(f"This pull request's CI has no job `{' '.join(unknown)}`. {hint}")
    groups = ([by_id[id] for id in ids] for ids in found)
    chosen = (job for each in groups for job in list(filter(reruns.ended_badly, each)) or each)
    return list(dict.fromkeys(chosen))
