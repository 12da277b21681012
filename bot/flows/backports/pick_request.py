from dataclasses import dataclass


@dataclass(frozen=True)
class PickRequest:
    """All that is needed to make one pick, or to make it again. It is stored."""

    number: int
    target: str
    upstream: str | None = None
    with_prerequisites: bool = False
    force: bool = False
    classification: str | None = None
    fixes: str | None = None
    commit: str | None = None  # in place of a pull request's number, which is then 0
    asked_by: str | None = None
