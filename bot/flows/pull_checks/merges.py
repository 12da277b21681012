"""A `!merge` that waits: each look at its pull request merges it, ends it, or leaves it."""

from dataclasses import dataclass, replace

from bot.ci.results import CheckResult, State
from bot.ci.verdicts import Outcome
from bot.comments.render import render
from bot.diagnosis import merging
from bot.diagnosis.assessment import Assessment
from bot.diagnosis.merging import MergeDecision
from bot.errors import BadInput, TryLater
from bot.evidence.change import Change
from bot.flows.pull_checks import gate_check, report
from bot.github import actions, checks, pulls
from bot.github.model import Pull
from bot.github.refusals import Refused
from bot.jobs.asked import Asked, Reply
from bot.jobs.job import Context, OnThread
from bot.store import experiments, failures

_SECONDS_TO_START_CI = 60


@dataclass(frozen=True)
class MergeRequest:
    asked: Asked
    head: str
    base: str
    ignoring: bool
    is_over: bool = False


@dataclass(frozen=True)
class _Push:
    sha: str
    at: float


class NoticePush(OnThread):
    """A push ends a waiting merge. It is noted too, as an earlier `!merge` may be on its way."""

    name = "notice-push-for-merge"
    sha: str
    at: float

    def run(self, context: Context) -> None:
        if (last := _last_push(context, self.number)) is None or last.at <= self.at:
            context.state.put(f"last-push/{self.number}", _Push, _Push(self.sha, self.at))
        request = waiting(context, self.number)
        if request and self.at >= request.asked.posted_at:
            end(context, request, _pushed(self.sha))


class NoticeClosing(OnThread):
    """It ends a waiting merge, though the pull request may have been reopened by now."""

    name = "notice-closing-for-merge"
    at: float

    def run(self, context: Context) -> None:
        if (request := waiting(context, self.number)) and self.at >= request.asked.posted_at:
            end(context, request, "The pull request was closed after the request.")


def last_request(context: Context, number: int) -> MergeRequest | None:
    return context.state.get(f"merge/{number}", MergeRequest)


def waiting(context: Context, number: int) -> MergeRequest | None:
    request = last_request(context, number)
    return request if request and not request.is_over else None


def save(context: Context, request: MergeRequest) -> None:
    context.state.put(f"merge/{request.asked.number}", MergeRequest, request)


def end(context: Context, request: MergeRequest, reason: str) -> None:
    _finish(context, request, render("merges/refused", reason=reason))


def check(context: Context, request: MergeRequest, pull: Pull) -> None:
    """Raises BadInput if anything but CI stands in the way."""
    if not context.policy.merge.enabled:
        raise BadInput("`!merge` is off here. Sheriff's operator can set `merge.enabled`.")
    if pull.state != "open":
        raise BadInput(f"The pull request is {'merged' if pull.merged_at else 'closed'}.")
    if pull.head.sha != request.head or _was_pushed_later(context, request):
        raise BadInput(_pushed(pull.head.sha))
    if pull.base.ref != request.base:
        raise BadInput(f"Its base was changed to `{pull.base.ref}`. Ask again to merge it there.")
    if pull.draft:
        raise BadInput("It is a draft. Mark it as ready, and ask again.")
    if pull.base.ref.startswith("gh/"):
        raise BadInput("It is part of a ghstack, which GitHub can't land. Use `ghstack land`.")
    _check_reviews(context, pull)


def advance(change: Change, assessment: Assessment) -> float | None:
    """If a merge still waits afterwards, for how many seconds unless CI moves."""
    context, pull = change.context, change.pull
    if not (pull and (request := waiting(context, pull.number))):
        return None
    gate_check.keep_time(change, assessment)
    terms, idle = gate_check.terms_of(change, assessment)
    decision = merging.decide(assessment, terms, idle, request.ignoring, _blamed_earlier(change))
    facts = {"request": request, "decision": decision, "repo": context.github.repo}
    if pull.merged_at and pull.head.sha == request.head:  # perhaps by a call whose answer was lost
        facts |= {"sha": pull.merge_commit_sha, "by_hand": pull.merged_by != context.github.login}
        _finish(context, request, render("merges/merged", **facts))
        return None
    try:
        check(context, request, pull)
        if decision.gate.wait:
            return decision.gate.wait
        if decision.gate.passes:
            text = render("merges/merged", **facts, sha=_merge(context, request, decision))
        else:
            title = f"{gate_check.title_of(change, assessment, decision.gate)}"  # to be escaped
            context.note_refusal(f"Not merged: {title}")
            text = render("merges/blocked", **facts, title=title, checks=decision.gate.checks)
    except BadInput as obstacle:
        context.note_refusal(obstacle)
        text = render("merges/refused", reason=obstacle)
    _finish(context, request, text)
    return None


def _blamed_earlier(change: Change) -> list[CheckResult]:
    stored = failures.at_commit(change.context.database, change.context.github.name, change.sha)
    blamed = {each.job: each.job_url for each in stored if each.outcome == Outcome.NEW}
    return [CheckResult(title, url, State.FAILED) for title, url in blamed.items()]


def _merge(context: Context, request: MergeRequest, decision: MergeDecision) -> str:
    github, number = context.github, request.asked.number
    _check_own_findings(context, request)
    try:
        return pulls.merge(github, number, request.head, context.policy.merge.method)
    except Refused as refusal:
        if "Base branch was modified" in refusal.reason:
            raise TryLater("The base branch moved during the merge.") from refusal
        if refusal.status == 409:
            raise BadInput(_pushed(pulls.get(github, number).head.sha)) from refusal
        holds = " `-i` does not lift a branch's rules." if decision.passed_over else ""
        raise BadInput(f"{refusal}{holds}") from refusal


def _check_own_findings(context: Context, request: MergeRequest) -> None:
    """What a run or an audit has shown counts, whatever the logs leave open."""
    for each in experiments.of_pull(context.database, context.github.name, request.asked.number):
        found = each.confirmation
        if found and found.blames and found.request.head == request.head:
            raise BadInput(f"Runs have confirmed that it breaks `{found.tests[0]}`. Push a fix.")
    for own in checks.all_own(context.github, request.head):
        if own.conclusion == "failure" and own.name != report.CHECK_NAME:
            raise BadInput(f"The check `{own.name}` fails. Put that right, and ask again.")


def _check_reviews(context: Context, pull: Pull) -> None:
    """As on GitHub, only those with write access count."""
    given = pulls.verdicts(context.github, pull.number)
    others = (login for login in given if login != pull.author)
    counted = {login: given[login] for login in others if context.github.can_write(login)}
    if against := [login for login, state in counted.items() if state == "CHANGES_REQUESTED"]:
        raise BadInput(f"`{against[0]}` has requested changes. Ask again once that is settled.")
    if "APPROVED" not in counted.values():
        raise BadInput("It needs an approval from someone with write access. Then ask again.")


def _was_pushed_later(context: Context, request: MergeRequest) -> bool:
    """The command is read some time after it is posted, when the head may be another already."""
    posted_at, push = request.asked.posted_at, _last_push(context, request.asked.number)
    if push and push.sha == request.head:
        return push.at > posted_at
    runs = actions.runs_of(context.github, request.head)  # that webhook was lost, or is late
    began = [run.created_at.timestamp() for run in runs if run.created_at]
    return min(began, default=0) > posted_at + _SECONDS_TO_START_CI


def _last_push(context: Context, number: int) -> _Push | None:
    return context.state.get(f"last-push/{number}", _Push)


def _pushed(sha: str) -> str:
    return f"`{sha[:7]}` was pushed after the request. Review it, and ask again."


def _finish(context: Context, request: MergeRequest, text: str) -> None:
    """The reply is a job of its own, so that its failure can't leave the merge waiting."""
    context.enqueue(Reply(repo=context.github.name, asked=request.asked, text=text))
    save(context, replace(request, is_over=True))
