"""What a failure's report states, as against what it only mentions."""

from bot import patterns
from bot.diagnosis.causes.catalogue import any_pattern_in, data_file
from bot.logs.failure import Failure

_WIDTH = 2000


def report_of(failure: Failure) -> str:
    """The headline, what follows it and then what led to it, less source code and passed tests.

    The order makes the first match of a pattern the one that belongs to the headline.
    """
    headline = failure.headline[:_WIDTH]
    lines = _without_pytest_source([line[:_WIDTH] for line in failure.context or failure.evidence])
    at = next((number for number, line in enumerate(lines) if headline in line), 0)
    rest = "\n".join([*lines[at:], *lines[:at]])
    if failure.test and " " in failure.test:  # a name in prose reads like a statement
        rest = rest.replace(failure.test, "")
    return f"{headline}\n{patterns.without_lines(_aside('lines'), rest)}"


def statements_in(report: str) -> tuple[str, str]:
    """A report's headline, and all of it, less warnings and the errors that it merely quotes."""
    headline, _, rest = patterns.without_groups(_aside("quotations"), report).partition("\n")
    return headline, f"{headline}\n{patterns.without_lines(_aside('chatter'), rest)}"


def _aside(kind: str) -> str:
    return any_pattern_in(data_file("common")["asides"][kind])


def _without_pytest_source(lines: list[str]) -> list[str]:
    """pytest prints whole functions, indented, above the lines that it marks with E."""
    marked = [number for number, line in enumerate(lines) if line.startswith("E  ")]
    end = marked[-1] if marked else 0
    return [line for line in lines[:end] if not line.startswith("    ")] + lines[end:]
