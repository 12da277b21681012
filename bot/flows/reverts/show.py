"""The one comment on a revert, written again whenever an experiment moves on."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from bot.comments.render import render
from bot.confirm.judge import Confirmation
from bot.confirm.revert_ruling import Legitimacy, RevertVerdict, overall, rule_on
from bot.diagnosis.finding import Finding
from bot.experiments import experiments
from bot.experiments.collisions import all_collisions
from bot.flows.reverts.case import CitedFailure, RevertCase
from bot.jobs import writes
from bot.jobs.job import Context, OnThread, Unasked
from bot.store import revert_cases
from bot.store.experiments import Experiment

_CASE = TypeAdapter(RevertCase)


def purpose_of(landed: str) -> str:
    """A pull request that lands and is reverted twice gets two comments."""
    return f"revert/{landed}"


@dataclass(frozen=True)
class _Heard:
    charge: CitedFailure
    experiment: Experiment | None
    confirmation: Confirmation | None
    ruling: RevertVerdict

    @property
    def pending(self) -> bool:
        return bool(self.experiment and self.experiment.active)

    @property
    def proven(self) -> bool:
        return self.ruling == RevertVerdict(Legitimacy.LEGITIMATE, by_experiment=True)

    @property
    def sampled(self) -> bool:
        """Only some of the failing tests were run, and CI's parent doesn't vouch for the rest."""
        ran = len(self.confirmation.request.tests) if self.confirmation else 0
        return ran < len(self.charge.finding.tests) and self.charge.on_parent != "same-failure"

    @property
    def finding(self) -> Finding:
        """No line is pointed at until the change is known to be at fault."""
        guilty = self.ruling.legitimacy == Legitimacy.LEGITIMATE and not self.pending
        return self.charge.finding if guilty else replace(self.charge.finding, blame=None)


class ShowRevert(OnThread, Unasked):
    name = "show-revert"
    head: str

    def keep(self, context: Context, case: RevertCase) -> None:
        revert_cases.save(
            context.database, self.repo, self.head, _CASE.dump_python(case, mode="json")
        )

    def run(self, context: Context) -> None:
        case = _CASE.validate_python(revert_cases.get(context.database, self.repo, self.head))
        heard = [_hear(context, case, charge) for charge in case.charges]
        all_read = not (case.unread or case.left_out or any(each.sampled for each in heard))
        verdict = overall([each.ruling for each in heard], all_read)
        heard.sort(key=lambda each: (not each.proven, each.ruling.legitimacy != verdict))
        settled = any(each.proven for each in heard) or not any(each.pending for each in heard)
        collides = any(each.finding.cause == "test-name-collision" for each in heard)
        text = render(
            "reverts/diagnosis",
            collisions=all_collisions(context, case.base, case.head, self) if collides else (),
            repo=context.github.repo,
            head=case.head,
            case=case,
            heard=heard,
            verdict=verdict if settled else None,
            files=f"{context.github.repo.html_url}/blob/{case.head}",
        )
        writes.comment(context, self.number, purpose_of(self.head), text)


def _hear(context: Context, case: RevertCase, charge: CitedFailure) -> _Heard:
    experiment = experiments.read(context, charge.experiment) if charge.experiment else None
    confirmation = experiment.confirmation if experiment else None
    # A job at a later commit, as in a stack, may be failing for that commit's sake.
    tied = charge.finding.blame is not None and charge.job.head_sha == case.head
    return _Heard(charge, experiment, confirmation, rule_on(charge.on_parent, tied, confirmation))
