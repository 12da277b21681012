"""The model's account of failures that no rule explains. It joins a diagnosis once that is up."""

import logging
from dataclasses import dataclass
from hashlib import sha256

from bot.ci.errors import wording
from bot.ci.matching import CATCH_ALLS
from bot.comments.render import LIMIT, render
from bot.diagnosis.assessment import Assessment
from bot.evidence.change import Change
from bot.github import pulls
from bot.history.snapshot import Snapshot
from bot.jobs.job import Context, Unasked
from bot.jobs.model import model_for
from bot.language_model.client import NoAnswer
from bot.language_model.explanation import Explanation, explain
from bot.logs.failure import Failure

_MOST = 2  # failures of one commit

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Explained:
    headline: str
    explanation: Explanation | None  # None: the model gave none that could be used


class ExplainFailure(Unasked):
    name = "explain-failure"
    number: int
    sha: str
    failure: Failure
    report: str  # the name of the job that brings the pull request's comment up to date

    @property
    def key(self) -> str:
        return "model"  # so that a slow one holds one place in the lane, and nobody's thread

    def run(self, context: Context) -> None:
        key, pull = _key(self.sha, self.failure), pulls.get(context.github, self.number)
        if pull.head.sha != self.sha or not (model := model_for(context, key)):
            return
        if (known := context.state.get(key, Explained)) is None:
            diff, answer = Change.of(context, pull).diff, None
            try:
                answer = explain(
                    model, Snapshot(context.mirror.repository, self.sha), diff, self.failure
                )
            except NoAnswer as trouble:
                log.info("The diagnosis of #%s has no explanation. %s", self.number, trouble)
            known = context.state.put(key, Explained, Explained(self.failure.headline, answer))
        if known.explanation:
            context.enqueue(
                context.jobs[self.report].model_validate({"repo": self.repo, "number": self.number})
            )


def added_to(diagnosis: str, change: Change, assessment: Assessment) -> str:
    """The diagnosis with what the model has said so far, if a comment has room for that."""
    stored = (_stored(change, each) for each in _unexplained(change, assessment))
    explained = [each for each in stored if each and each.explanation]
    whole = f"{diagnosis}\n\n{render('diagnosis/explained', explained=explained)}"
    return whole if explained and len(whole.encode()) <= LIMIT else diagnosis


def ask_for(change: Change, assessment: Assessment, report: str) -> None:
    assert change.pull
    about = {"repo": change.context.github.name, "number": change.pull.number, "sha": change.sha}
    for failure in _unexplained(change, assessment):
        if not _stored(change, failure):
            change.context.enqueue(ExplainFailure(**about, failure=failure, report=report))


def _unexplained(change: Change, assessment: Assessment) -> list[Failure]:
    pressing = (each.finding for each in assessment.findings if not each.outcome.excuses)
    found = [each.failures[0] for each in pressing if each.cause in CATCH_ALLS]
    return found[:_MOST] if change.context.config.model else []


def _stored(change: Change, failure: Failure) -> Explained | None:
    return change.context.state.get(_key(change.sha, failure), Explained)


def _key(sha: str, failure: Failure) -> str:
    digest = sha256(f"{failure.test} {wording(failure.headline)}".encode(errors="replace"))
    return f"explanation/{sha}/{digest.hexdigest()[:16]}"
