"""The one reply to `!confirm` or `!bisect`: first the progress, and then the verdict."""

from functools import partial

from bot.comments.render import render
from bot.confirm.judge import Confirmation
from bot.diagnosis.diagnose import with_blame
from bot.diagnosis.finding import Diagnosis, Finding
from bot.evidence.landings import pull_of
from bot.experiments import experiments
from bot.github.checks import Annotation
from bot.jobs import writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context, Job
from bot.store.experiments import Experiment

_CHECK = "Sheriff / guilty lines"


class ShowExperiment(Job):
    name = "show-experiment"
    asked: Asked
    job: tuple[str, str] | None  # the title and address of the CI job that failed
    untested: str | None = None  # another test or error that CI has there

    @property
    def key(self) -> str:
        return self.asked.key

    def run(self, context: Context) -> None:
        experiment = experiments.read(context, self.asked.purpose)
        assert experiment
        facts = {"experiment": experiment, "job": self.job, "repo": context.github.repo}
        if confirmation := experiment.confirmation:
            about = _about(context, experiment, confirmation)
            about |= {"untested": self.untested, "settings_file": context.environment.settings_file}
            text = render("confirmation/verdict", **facts, **about)
            _annotate(context, confirmation)
        else:
            text = render("confirmation/waiting", **facts, request=experiment.task["request"])
        self.asked.reply(context, text)

    def give_up(self, context: Context, reason: str) -> None:
        self.asked.refuse(context, reason)


def _annotate(context: Context, result: Confirmation) -> None:
    """The check is neutral, since the job's own failure is what stands in a merge's way."""
    if not (places := [each for each in result.lines if each.start]):
        return
    how = "this hunk alone" if len(result.lines) == 1 else "this and the other marked hunks"
    message = f"{result.tests[0]} fails with {how} of the change applied."
    marks = [
        Annotation(path=each.file, start_line=each.start, title="Confirmed", message=message)
        for each in places
    ]
    summary = render("confirmation/cause", confirmation=result, repo=context.github.repo)
    writes.check(
        context, result.request.head, _CHECK, "neutral", "The guilty lines", summary, marks
    )


def _about(context: Context, experiment: Experiment, result: Confirmation) -> dict[str, object]:
    request = result.request
    for sha in (request.head, request.base):  # another machine may have started this
        context.mirror.fetch_commit(sha)
    culprit = result.culprit if request.bisect else None
    landed = culprit and not experiment.pull
    return {
        "confirmation": result,
        "finding": _finding(context, result),
        "culprit": culprit and context.mirror.repository.commit(culprit),
        "culprit_pull": pull_of(context, culprit, request.head) if culprit and landed else None,
        "suspects": context.mirror.repository.commits(result.suspects),
    }


def _finding(context: Context, result: Confirmation) -> Finding | None:
    if not result.finding or not result.blames:
        return None
    if result.lines:  # no guess is needed
        return result.finding
    repository, at = context.mirror.repository, result.culprit or result.request.head
    start = result.request.merge_base or result.request.base
    before = repository.commit(at).parents[0] if result.culprit else start
    source = partial(repository.read_text, at)
    diagnosis, diff = Diagnosis((result.finding,)), repository.diff(before, at)
    return with_blame(diagnosis, diff, source, presumed_guilty=True).findings[0]
