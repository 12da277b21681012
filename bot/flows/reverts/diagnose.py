"""From a revert's comment or commit to a case, and to the experiments that will decide it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bot.ci import job_names
from bot.ci.matching import fingerprint
from bot.comments.render import render
from bot.config.runners import Runner
from bot.evidence.ci_history import CiHistory
from bot.evidence.landings import fetch_trunk, last_landing
from bot.experiments import experiments, from_ci
from bot.experiments.runners import unasked_runner_of
from bot.experiments.tasks import ConfirmTask
from bot.flows.reverts.case import CitedFailure, RevertCase, build_case
from bot.flows.reverts.show import ShowRevert, purpose_of
from bot.github import actions, comments, links, pulls
from bot.github.actions import CiJob
from bot.github.model import Pull
from bot.github.refusals import NotFound
from bot.history import messages
from bot.history.messages import PullRef
from bot.jobs import writes
from bot.jobs.job import Context, OnThread, Unasked

_MOST_LINKS = 20
_LOOKS_FOR_A_LATE_LOG = 5


class DiagnoseRevert(OnThread, Unasked):
    name = "diagnose-revert"
    text: str  # the comment or the commit message, which may link to jobs
    accused: str | None  # the commit that it names
    comment_id: int | None = None  # none for a commit
    look: int = 1

    def run(self, context: Context) -> None:
        pull = pulls.get(context.github, self.number)
        cited = self._cited_jobs(context)
        commits = self._landed(context, pull)
        parents = context.mirror.repository.commit(commits[0]).parents if commits else ()
        if not parents:
            return self.give_up(context, "Sheriff can't find the commit that this landed as.")
        head = commits[-1]
        # An autorevert's commit follows its comment, and has less to tell.
        if (
            not self.comment_id
            and self.look == 1
            and comments.find(context.github, self.number, purpose_of(head))
        ):
            return None
        jobs = cited or [
            job
            for job in from_ci.failed_jobs(
                CiHistory(context, context.github.repo.default_branch), head
            )
            if not job_names.is_unstable(job.title)
        ]
        if not (jobs or self.comment_id):
            return None  # reverted for a reason that CI knows nothing of
        case = build_case(context, pull, parents[0], head, jobs, bool(cited))
        if case.late and self.look < _LOOKS_FOR_A_LATE_LOG:
            context.enqueue(self.model_copy(update={"look": self.look + 1}), delay=60)
        return self._try(context, case)

    def give_up(self, context: Context, reason: str) -> None:
        if self.comment_id:
            text = render("reverts/no_case", reason=reason)
            writes.comment(context, self.number, f"revert/{self.comment_id}", text)

    def _cited_jobs(self, context: Context) -> list[CiJob]:
        found = []
        for link in links.within(self.text, context.github.repo.html_url)[:_MOST_LINKS]:
            if link.kind == "job":
                with suppress(NotFound):
                    found.append(actions.job(context.github, link.id))
        return [job for job in found if job.failed]

    def _landed(self, context: Context, pull: Pull) -> tuple[str, ...]:
        """Only commits of trunk are ever run, whatever the text names."""
        repository, trunk = context.mirror.repository, fetch_trunk(context, context.github)
        commits = last_landing(context, context.github, pull, trunk)
        accused = repository.find(self.accused) if self.accused else None
        if accused is None or accused in commits:
            return commits
        if self.comment_id and repository.is_ancestor(accused, trunk):
            owner = messages.own_pull(repository.commit(accused).message)
            if owner is None or owner.may_be(PullRef(self.repo, self.number)):
                return (accused,)  # an earlier landing, or one that left no trace
        # A fork's trunk also gets upstream's reverts, whose numbers mean other pull requests.
        return commits if self.comment_id else ()

    def _try(self, context: Context, case: RevertCase) -> None:
        plans = [_plan(context, case, charge) for charge in case.charges]
        charges = (
            replace(charge, experiment=plan.id if plan else None)
            for charge, plan in zip(case.charges, plans, strict=True)
        )
        show = ShowRevert(repo=self.repo, number=self.number, head=case.head)
        show.keep(context, replace(case, charges=tuple(charges)))
        for plan in filter(None, plans):
            experiments.start(context, plan.id, plan.task, plan.runner, show)
        show.run(context)


@dataclass(frozen=True)
class _Plan:
    id: str
    task: ConfirmTask
    runner: Runner


def _plan(context: Context, case: RevertCase, charge: CitedFailure) -> _Plan | None:
    failures = tuple(failure for failure in charge.finding.failures if failure.test)
    ci = CiHistory(context, context.github.repo.default_branch)
    runner = unasked_runner_of(context, ci, charge.job)
    if not (failures and runner):
        return None
    seen = from_ci.FailedTests(charge.job, failures)
    task = seen.task(context, ci, seen.request(case.base, case.head, runner), runner)
    id = f"{purpose_of(case.head)}/{fingerprint(failures[0]) or failures[0].test}"
    return _Plan(id, task, runner)
