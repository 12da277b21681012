"""For a diagnosis: a log shows one colliding name, and an audit finds them all."""

from bot.confirm.probe.test_inventory.model import Collision
from bot.errors import BadInput
from bot.experiments import experiments
from bot.experiments.audit import AuditTask, choose_runner, findings_of
from bot.github.model import Pull
from bot.jobs.job import Context, Job


def all_collisions(
    context: Context, base: str, head: str, notify: Job, pull: Pull | None = None
) -> tuple[Collision, ...]:
    """The collisions that `base..head` brings, for the template `audit/collisions`.

    The first call starts an audit and returns none. `notify` then runs as the audit goes on, and
    should call this again. With no runner, or no result, there are none: that clears nobody.

    Give full commit ids, and `pull` unless they have landed. A pull request's code runs only
    with `audit.automatic` set, on a branch of this repository, if its author has write access.
    """
    id = f"collisions/{notify.name}/{notify.key}/{base}..{head}"
    experiment = experiments.read(context, id)
    if experiment and (findings := findings_of(experiment)):
        return findings.collisions
    try:
        runner = choose_runner(context)
    except BadInput:
        return ()
    if experiment:
        task = AuditTask.model_validate(experiment.task)
    elif (pull and not _is_trusted(context, pull)) or not _fetched(context, base, head):
        return ()
    else:
        task = AuditTask.between(context, base, head)
    if task.plan.scope.files:  # every time, as the first caller may have died halfway
        experiments.start(context, id, task, runner, notify, pull)
    return ()


def _is_trusted(context: Context, pull: Pull) -> bool:
    allowed = context.policy.audit.automatic and not pull.from_fork
    return allowed and context.github.can_write(pull.author)


def _fetched(context: Context, *commits: str) -> bool:
    return all(map(context.mirror.fetch_commit, commits))
