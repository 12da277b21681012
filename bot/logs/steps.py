"""Which part of a job's log failed."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Step:
    """The step that failed, as GitHub's jobs API gives it."""

    name: str
    started_at: datetime
    completed_at: datetime
