"""What is known of the checks that a merge bot has said it will ignore."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from bot.ci.results import CheckResult
from bot.ci.verdicts import Outcome
from bot.diagnosis.assessment import Assessment, Judged

# A link to a job, on GitHub or on a dashboard, has its id last in the path, query or fragment.
_LINKED_ID = re.compile(r"[/#=](\d+)(?=[)?#&])")


@dataclass(frozen=True)
class Ignored:
    new: tuple[Judged, ...]  # each with only its ignored jobs
    unknown: tuple[CheckResult, ...]  # neither blamed nor cleared


def lists(announced: str, name: str) -> bool:
    """Whether the bot's list holds this check, with a link or without."""
    return f"[{name}](" in announced or f", {name}, " in f", {announced}, "


def among(assessment: Assessment, announced: str, everything: bool = False) -> Ignored:
    """`announced` is the bot's list. To ignore the gate is to ignore `everything` behind it."""
    jobs, ids = assessment.facts.jobs, set(_LINKED_ID.findall(announced))
    namesakes = Counter(job.name for job in jobs)
    urls = {
        job.url
        for job in jobs
        if everything
        or job.url.rpartition("/")[2] in ids
        or lists(announced, job.title)
        or (namesakes[job.name] == 1 and f"[{job.name}](" in announced)
    }
    new = tuple(
        replace(judged, cases=cases)
        for judged in assessment.with_outcome(Outcome.NEW)
        if (cases := tuple(case for case in judged.cases if case.job.url in urls))
    )
    open_to_doubt = urls - {job.url for judged in new for job in judged.jobs}
    unknown = [job for job in assessment.unexcused if job.url in open_to_doubt]
    unread = [each for each in assessment.failed_elsewhere if lists(announced, each.title)]
    return Ignored(new, (*unknown, *unread))
