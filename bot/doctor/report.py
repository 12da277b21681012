"""What the doctor has found, and how one check's failure is kept from the others."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from bot.errors import BadInput, TryLater

T = TypeVar("T")
State = Literal["ok", "warning", "problem", "skipped"]
_IF_UNREACHABLE = "Run this again later. If it stays, check GITHUB_API_URL and the network."
_IF_UNFORESEEN = "Put that right, and run this again."


@dataclass(frozen=True)
class DoctorFinding:
    state: State
    text: str
    fix: str | None = None


def ok(text: str) -> DoctorFinding:
    return DoctorFinding("ok", text)


def warning(text: str, fix: str) -> DoctorFinding:
    return DoctorFinding("warning", text, fix)


def problem(text: str, fix: str) -> DoctorFinding:
    return DoctorFinding("problem", text, fix)


def skipped(why: str, fix: str | None = None) -> DoctorFinding:
    return DoctorFinding("skipped", f"Not checked: {why}", fix)


def explained(error: Exception, fix: str = _IF_UNFORESEEN) -> DoctorFinding:
    """Sheriff's own messages end with their remedy, where they have one."""
    if not isinstance(error, BadInput | TryLater):
        first_line = str(error).partition("\n")[0]
        return problem(f"The check failed with {type(error).__name__}: {first_line:.300}", fix)
    cause, _, remedy = str(error).rpartition(". ")
    if cause:
        return problem(f"{cause}.", remedy)
    unreachable = isinstance(error, TryLater) and fix == _IF_UNFORESEEN
    return problem(remedy, _IF_UNREACHABLE if unreachable else fix)


@dataclass
class DoctorReport:
    findings: dict[str, list[DoctorFinding]] = field(default_factory=dict)  # by subject
    secrets: list[str] = field(default_factory=list, repr=False)  # to hide wherever it is shown

    @property
    def healthy(self) -> bool:
        return not self.count("problem")

    def count(self, state: State) -> int:
        return sum(each.state == state for found in self.findings.values() for each in found)

    def add(self, subject: str, findings: Iterable[DoctorFinding]) -> None:
        """A generator may raise: what it has found so far stands."""
        self.attempt(subject, lambda: self.findings.setdefault(subject, []).extend(findings))

    def attempt(self, subject: str, look: Callable[[], T], fix: str = _IF_UNFORESEEN) -> T | None:
        """What `look` returns; or None, and its failure is a problem."""
        try:
            return look()
        except Exception as error:
            self.findings.setdefault(subject, []).append(explained(error, fix))
            return None
