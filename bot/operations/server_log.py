"""Sheriff's own log: a JSON object a line, which says what delivery and job it is about."""

import json
import logging
import sys
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from bot.masking import masked

_subject: ContextVar[Mapping[str, object]] = ContextVar("subject")
_known_secrets: list[str] = []


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Add these fields to all that this thread logs meanwhile, through any library."""
    token = _subject.set({**_subject.get({}), **fields})
    try:
        yield
    finally:
        _subject.reset(token)


def start(secrets: Collection[str]) -> None:
    hide(secrets)
    handler = logging.StreamHandler()
    handler.setFormatter((ForPeople if sys.stderr.isatty() else ForMachines)(_known_secrets))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("bot", "handlers"):
        logging.getLogger(package).setLevel(logging.INFO)
    for library in ("dbos", "gunicorn.error"):
        logging.getLogger(library).addFilter(_divert)
    sys.excepthook = lambda _kind, error, _trace: _log_uncaught(error)
    threading.excepthook = lambda crash: _log_uncaught(crash.exc_value)


def hide(secrets: Collection[str]) -> None:
    _known_secrets.extend(secrets)


def _divert(record: logging.LogRecord) -> bool:
    """Past the handlers that a library brings, now or later: they would mask nothing."""
    logging.getLogger().handle(record)
    return False


def _log_uncaught(error: BaseException | None) -> None:
    logging.critical("Nothing caught this error", exc_info=error)


class ForMachines(logging.Formatter):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__()
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record))

    def fields(self, record: logging.LogRecord) -> dict[str, object]:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_subject.get({}),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return {
            name: masked(value, self._secrets) if isinstance(value, str) else value
            for name, value in fields.items()
        }


class ForPeople(ForMachines):
    """At a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        subject = fields.get("job") or fields.get("delivery")
        said = f"{subject}: {fields['message']}" if subject else str(fields["message"])
        plain = "".join(each if each.isprintable() else repr(each)[1:-1] for each in said)
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:7} {plain}"
        return f"{line}\n{fields['exception']}" if record.exc_info else line
