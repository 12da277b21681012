"""Finds the handlers for a webhook."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar

from pydantic import ValidationError

from bot.config.policy import Policy
from bot.jobs.job import Job
from handlers.events.payloads import Envelope, Event

E = TypeVar("E", bound=Event)
Handler = Callable[[E, Policy], Iterable[Job]]

log = logging.getLogger(__name__)


class _Policies(Protocol):
    def policy(self, repo: str) -> Policy | None: ...


@dataclass(frozen=True)
class _Route:
    kind: type[Event]
    actions: tuple[str, ...]
    handler: Handler[Any]


_ROUTES: list[_Route] = []


def on(kind: type[Event], *actions: str) -> Callable[[Handler[E]], Handler[E]]:
    """With no actions, the handler gets every event of that kind."""

    def register(handler: Handler[E]) -> Handler[E]:
        _ROUTES.append(_Route(kind, actions, handler))
        return handler

    return register


def is_routed(event: str) -> bool:
    return any(route.kind.event == event for route in _ROUTES)


def jobs_for(event: str, body: bytes, config: _Policies) -> list[Job]:
    """One handler's failure is logged, and costs the others nothing.

    Raises ValidationError if the body isn't JSON, or is in a shape that no handler can read.
    """
    envelope = Envelope.model_validate_json(body)
    policy = config.policy(envelope.repo or "")
    if policy is None:
        if envelope.repo:
            _say_ignored(envelope.repo)
        return []
    routes = [
        route
        for route in _ROUTES
        if route.kind.event == event and (not route.actions or envelope.action in route.actions)
    ]
    payloads = _read(body, dict.fromkeys(route.kind for route in routes))
    jobs: list[Job] = []
    for route in routes:
        if payload := payloads.get(route.kind):
            try:
                jobs += list(route.handler(payload, policy))
            except Exception:
                log.exception("%s failed on a %s event", route.handler.__name__, event)
    return jobs


def what_is_wrong(error: ValidationError) -> str:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"The payload is not as GitHub sends it: {place}: {first['msg']}."


def _read(body: bytes, kinds: Iterable[type[Event]]) -> dict[type[Event], Event]:
    payloads, misfits = {}, []
    for kind in kinds:
        try:
            payloads[kind] = kind.model_validate_json(body)
        except ValidationError as misfit:
            misfits.append(misfit)
    if misfits and not payloads:
        raise misfits[0]
    for each in misfits:
        log.error("A payload is not in the shape of %s", each.title, exc_info=each)
    return payloads


@cache  # once for each: an App may be installed on a whole organisation
def _say_ignored(repo: str) -> None:
    log.warning("Ignoring %s, which config.yaml does not list under `repositories:`.", repo)
