"""Which line of a change a failure points to."""

from collections.abc import Callable

from unidiff import PatchSet

from bot.diagnosis.finding import Blame, Finding


def blame(
    finding: Finding, diff_text: str, read: Callable[[str], str | None] | None = None
) -> Blame | None:
    """The line of the diff that the finding implicates, if any. `read` gives a file at head."""
    for frame in reversed(finding.failures[0].frames):
        for file in PatchSet(diff_text):
            added = {line.target_line_no for hunk in file for line in hunk if line.is_added}
            if f"/{frame.file}".endswith(f"/{file.path}") and frame.line in added:
                return Blame(file.path, frame.line, "the failure passes through this line")
    return None
