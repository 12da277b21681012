"""Finds the handlers for a webhook."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.config.file import Config
from bot.config.policy import Policy
from bot.flows.job import Job
from handlers.events.payloads import Envelope, Event

E = TypeVar("E", bound=Event)
Handler = Callable[[E, Policy], Iterable[Job]]


@dataclass(frozen=True)
class _Route:
    kind: type[Event]
    actions: tuple[str, ...]
    handler: Handler[Any]


_ROUTES: list[_Route] = []


def on(kind: type[E], *actions: str) -> Callable[[Handler[E]], Handler[E]]:
    """With no actions, the handler gets every event of that kind."""

    def register(handler: Handler[E]) -> Handler[E]:
        _ROUTES.append(_Route(kind, actions, handler))
        return handler

    return register


def jobs_for(event: str, body: bytes, config: Config) -> list[Job]:
    """Raises ValidationError unless the body is JSON in the event's shape."""
    envelope = Envelope.model_validate_json(body)
    policy = config.policy(envelope.repo or "")
    if policy is None:
        return []
    return [
        job
        for route in _ROUTES
        if route.kind.event == event and (not route.actions or envelope.action in route.actions)
        for job in route.handler(route.kind.model_validate_json(body), policy)
    ]
