"""Issues that declare a CI job unstable, as PyTorch's do."""

from bot.github.client import GitHub
from bot.github.model import Issue
from bot.github.refusals import Refused

_PREFIX = "UNSTABLE "


def declared(github: GitHub) -> list[str]:
    """The job names in the open issues `UNSTABLE <name>` that people with write access opened."""
    try:
        issues = map(Issue.model_validate, github.pages("/issues", labels="unstable"))
        return [
            issue.title.removeprefix(_PREFIX).strip()
            for issue in issues
            if issue.title.startswith(_PREFIX) and github.can_write(issue.author)
        ]
    except Refused:  # the repository may have no issues, and then nothing is excused
        return []
