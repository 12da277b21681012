"""The App's record of the webhooks that GitHub tried to send it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from bot.github.api import Api
from bot.github.model import Model


class Attempt(Model):
    id: int
    guid: str  # the delivery's id, which a redelivery keeps
    event: str
    action: str | None
    status_code: int  # 0 if there was no answer
    delivered_at: datetime

    @property
    def failed(self) -> bool:
        return not 200 <= self.status_code < 300


def failed_since(app: Api, moment: float, **query: str) -> Iterator[Attempt]:
    """Newest first. This reads through the successes too."""
    listed = map(Attempt.model_validate, app.pages("/app/hook/deliveries", **query))
    recent = takewhile(lambda attempt: attempt.delivered_at.timestamp() >= moment, listed)
    return (attempt for attempt in recent if attempt.failed)


def errors_since(app: Api, moment: float) -> Iterator[Attempt]:
    """Cheaper, but GitHub promises only 400 to 599, and so not those that got no answer."""
    return failed_since(app, moment, status="failure")


def send_again(app: Api, attempt: int) -> None:
    app.post(f"/app/hook/deliveries/{attempt}/attempts")
