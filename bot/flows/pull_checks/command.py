"""`!diagnose`."""

from bot.commands.diagnose import Diagnose
from bot.comments.render import render
from bot.diagnosis.assessment import assess
from bot.diagnosis.diagnose import combine
from bot.errors import BadInput, TryLater
from bot.evidence.change import Change
from bot.evidence.ci_history import CiHistory
from bot.evidence.gather import Gatherer
from bot.evidence.logs import Unread
from bot.evidence.reading import rules_of
from bot.flows.pull_checks import report
from bot.flows.pull_checks.pasted import find_pasted_log
from bot.flows.pull_checks.review import report_on
from bot.github import actions, comments, links, pulls
from bot.github.actions import CiJob, WorkflowRun
from bot.github.model import Comment, Issue, Pull
from bot.github.refusals import NotFound
from bot.jobs.asked import Asked
from bot.jobs.job import Context

_LATE = "GitHub has no log for that job yet."


def diagnose(context: Context, asked: Asked, command: Diagnose) -> None:
    pull = pulls.get(context.github, asked.number) if asked.on_pull else None
    if command.job:
        run, job = _linked(context, command.job)
        if pull and pull.head.sha == job.head_sha and job.failed:
            asked.reply(context, _judged(context, pull, run, job))
        else:
            asked.reply(context, _explained(context, job))
    elif pull:
        _diagnose_pull(context, asked, pull)
    else:
        asked.reply(context, _pasted(context, asked))


def _pasted(context: Context, asked: Asked) -> str:
    """The newest log in the issue, up to the command. Sheriff's own comments only quote logs."""
    github = context.github
    issue = Issue.model_validate(github.get(f"/issues/{asked.number}"))
    said = [each for each in comments.on(github, asked.number) if each.id <= asked.place[0]]
    everything: list[Issue | Comment] = [*reversed(said), issue]
    posts = {each.html_url: each.body for each in everything if each.author != github.login}
    if not (found := find_pasted_log(posts, rules_of(context))):
        raise BadInput(
            "An issue has no CI of its own. No log pasted in this one shows a failure. "
            "Paste one in a code block, or name a job: `!diagnose JOB_URL`."
        )
    url, diagnosis = found
    return render("diagnosis/pasted", url=url, diagnosis=diagnosis, files="")


def _diagnose_pull(context: Context, asked: Asked, pull: Pull) -> None:
    """A new comment is its own reply. An old one is far up the page, so the reply points to it."""
    key = f"first-to-ask/{pull.number}"  # the comment answers one command, however often it runs
    first = context.state.get(key, str)
    if first is None and not comments.find(context.github, pull.number, report.PURPOSE):
        first = context.state.put(key, str, asked.purpose)
    if (told := report_on(context, pull, asked=True)) and first != asked.purpose:
        title, comment = told
        asked.reply(context, render("diagnosis/updated", title=title, url=comment.html_url))


def _linked(context: Context, url: str) -> tuple[WorkflowRun, CiJob]:
    github = context.github
    link = next(iter(links.within(url, github.repo.html_url)), None)
    if link is None or link.kind != "job":
        raise BadInput(
            f"That is not a link to a job in {github.name}. "
            "Open the job's log, and copy its address: it ends in `/actions/runs/N/job/N`."
        )
    try:
        job = actions.job(github, link.id)
    except NotFound:
        raise BadInput(f"{github.name} has no Actions job {link.id}. Check the link.") from None
    run = actions.run(github, job.run_id)
    if run.is_sheriffs:
        raise BadInput("That job is Sheriff's own. Link to one of the project's CI jobs.")
    return run, job


def _judged(context: Context, pull: Pull, run: WorkflowRun, job: CiJob) -> str:
    change = Change.of(context, pull)
    facts = Gatherer(change).facts_of_job(run, job)
    if any(each.provisional for each in facts.jobs):
        raise TryLater(_LATE)
    assessment = assess(facts, change.blamed, rules_of(context))
    return report.comment(change, assessment, one_job=True)


def _explained(context: Context, job: CiJob) -> str:
    """For a job at some other commit, which says nothing of this pull request."""
    if job.conclusion in (None, "success", "skipped"):
        return render("diagnosis/not_failed", job=job)
    found = CiHistory(context, context.github.repo.default_branch).readings(job)
    if isinstance(found, Unread) and found.late and job.failed:
        raise TryLater(_LATE)
    unread, readings = (found.reason, found.reports) if isinstance(found, Unread) else ("", found)
    diagnosis = combine(readings, rules=rules_of(context))
    return render("diagnosis/job", job=job, unread=unread, diagnosis=diagnosis, files="")
