"""What an audit's check run says beside the diff. GitHub shows these as plain text."""

from collections.abc import Iterator

from bot.audit.findings import Findings
from bot.confirm.probe.test_inventory.model import Site
from bot.github.checks import Annotation

_LONGEST = 1000


def annotations_for(findings: Findings) -> list[Annotation]:
    return [
        Annotation(
            path=site.path,
            start_line=max(site.line, 1),
            title=title,
            message=text[:_LONGEST],
        )
        for site, title, text in _remarks(findings)
        if site
    ]


def _remarks(findings: Findings) -> Iterator[tuple[Site | None, str, str]]:
    for gap in findings.broken:
        yield from ((Site(file, 1), "Fails to import", gap.reason) for file in gap.files)
    for shadow in findings.shadowed:
        text = f"{shadow.id}, at line {shadow.hidden.line}, never runs. Rename one of the two."
        yield shadow.by, "Hides a test", text
    for loss in findings.newly_skipped:
        text = f"{loss.ids[0]} ran before this change."
        if loss.hides:
            text += f" Its skip hides a plain failure ({loss.hides}): mark it as expected to fail."
        yield loss.site, "Newly skipped", text
    for loss in findings.newly_expected_to_fail:
        yield loss.site, "Newly expected to fail", f"{loss.ids[0]} had to pass before this change."
    for loss in findings.removed:
        yield loss.site, "Test gone", f"{loss.ids[0]} is no longer collected."
    for each in findings.collisions:  # last, as there may be hundreds and only fifty are shown
        text = f"On {each.device.upper()}, the test at {each.sites[0]} also becomes {each.name}."
        yield each.sites[1], "Test-name collision", text
