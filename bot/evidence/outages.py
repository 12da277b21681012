"""Finds the failures that are an outage, though one log could not show it.

A full disk or a missing driver may be a change's own doing, but not that of three unrelated ones.
"""

import time
from collections.abc import Iterable

from bot.ci.job_names import base_name
from bot.diagnosis.attribution import Witness
from bot.diagnosis.ci import Symptom
from bot.evidence.change import Change
from bot.github.actions import CiJob
from bot.store import failures

_WINDOW_SECONDS = 6 * 3600
_OTHER_CHANGES = 2


def widespread(change: Change, job: CiJob, symptoms: Iterable[Symptom]) -> dict[str, Witness]:
    """By headline, the possible faults of the machine that unrelated changes met in this job."""
    doubtful = (each for each in symptoms if each.may_be_machine and not each.infrastructure)
    headlines = {each.key: each.failure.headline for each in doubtful if each.key}
    if not headlines:
        return {}
    context, since = change.context, time.time() - _WINDOW_SECONDS
    others: dict[str, dict[int | str, Witness]] = {}
    for each in failures.lately(context.database, context.github.name, list(headlines), since):
        seen = others.setdefault(headlines[each.fingerprint or ""], {})
        if (
            len(seen) < _OTHER_CHANGES
            and (each.pull or each.sha) not in (*seen, change.number)
            and base_name(each.job.partition(" / ")[2]) == base_name(job.name)
            and each.branch == change.branch  # the layers of a stack have different bases
            and change.is_unrelated_to(each.sha)
        ):
            seen[each.pull or each.sha] = Witness(each.sha, each.job_url)
    return {
        headline: next(iter(seen.values()))
        for headline, seen in others.items()
        if len(seen) == _OTHER_CHANGES
    }
