"""What a failed job's log and reports say."""

from bot.diagnosis.causes import Cause
from bot.flows.diagnosis.logs import Unread, read_log
from bot.flows.job import Context
from bot.github.actions import CiJob
from bot.logs.failure import Reading


def rules_of(context: Context) -> list[Cause]:
    """The operator's rules, as `combine` takes them."""
    return [rule.as_cause() for rule in context.config.rules]


def readings_of(context: Context, job: CiJob) -> list[Reading] | Unread:
    """Each failure's `source` is the job's title. Raises TryLater if GitHub is unwell."""
    return read_log(context.github, job, rules_of(context))
