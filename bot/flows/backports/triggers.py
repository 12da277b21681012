"""What starts a cherry-pick besides a comment: a label, and the merge that a request waits for."""

from bot.commands.cherry_pick import CherryPick
from bot.comments.render import render
from bot.errors import BadInput
from bot.flows.backports.command import BY_LABEL, cherry_pick
from bot.flows.backports.unopened import note_unauthorised
from bot.github import issues, pulls
from bot.jobs.asked import Asked
from bot.jobs.job import Context, Job, OnThread
from bot.picking.naming import target_of_label
from bot.store import waiting_picks


class PickByLabel(Job):
    name = "pick-by-label"
    number: int
    label: str
    target: str
    by: str  # who added it; empty for a removal

    @property
    def asked(self) -> Asked:
        return Asked(number=self.number, on_pull=True, by=self.by, purpose=BY_LABEL + self.target)

    @property
    def key(self) -> str:
        return self.asked.key

    def run(self, context: Context) -> None:
        """For a label's removal too: events come in any order, so the present state decides."""
        labels = pulls.get(context.github, self.number).labels
        if all(label.name != self.label for label in labels):
            _withdraw(context, self.asked)
        elif self.by:
            self._answer(context, self._last_added_by(context))

    def _last_added_by(self, context: Context) -> str:
        """Someone else may have taken it off and put it back since this event."""
        events = reversed(issues.events(context.github, self.number))
        added = (
            each.actor for each in events if (each.event, each.label) == ("labeled", self.label)
        )
        return next(added, self.by)

    def _answer(self, context: Context, login: str) -> None:
        asked = self.asked.model_copy(update={"by": login})
        if context.github.can_write(login):
            cherry_pick(context, asked, CherryPick(onto=(self.target,)))
        else:
            waiting_picks.forget(context.database, self.repo, self.number, asked.purpose)
            asked.reply(context, render("picking/label_ignored", label=self.label, login=login))
            context.note_refusal(reason := f"`{login}` has no write access.")
            note_unauthorised(context, asked, [self.target], reason)

    def give_up(self, context: Context, reason: str) -> None:
        self.asked.refuse(context, reason)


class PickWaiting(OnThread):
    """The pull request may have landed: carry out what was asked before it did."""

    name = "pick-waiting"

    def try_at_once(self, context: Context) -> bool:
        return not self._requests(context)

    def run(self, context: Context) -> None:
        for asked, command in self._requests(context):
            try:
                if _has_lost_its_label(context, asked):  # that event may be late, or lost
                    _withdraw(context, asked)
                else:
                    cherry_pick(context, asked, command)
            except BadInput as problem:
                self._refuse(context, asked, str(problem))

    def give_up(self, context: Context, reason: str) -> None:
        for asked, _ in self._requests(context):
            self._refuse(context, asked, reason)

    def _requests(self, context: Context) -> list[tuple[Asked, CherryPick]]:
        stored = waiting_picks.on(context.database, self.repo, self.number).values()
        return [(Asked(**each["asked"]), CherryPick(**each["command"])) for each in stored]

    def _refuse(self, context: Context, asked: Asked, reason: str) -> None:
        asked.refuse(context, reason)
        waiting_picks.forget(context.database, self.repo, self.number, asked.purpose)


def _has_lost_its_label(context: Context, asked: Asked) -> bool:
    if not asked.purpose.startswith(BY_LABEL):
        return False
    template, labels = (
        context.policy.cherry_pick.label,
        pulls.get(context.github, asked.number).labels,
    )
    targets = {target_of_label(template, label.name) for label in labels}
    return asked.purpose.removeprefix(BY_LABEL) not in targets


def _withdraw(context: Context, asked: Asked) -> None:
    database, repo = context.database, context.github.name
    if asked.purpose in waiting_picks.on(database, repo, asked.number):
        target = asked.purpose.removeprefix(BY_LABEL)
        asked.reply(context, render("picking/withdrawn", target=target))
        waiting_picks.forget(database, repo, asked.number, asked.purpose)
