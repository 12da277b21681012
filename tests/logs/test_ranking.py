import re
from pathlib import Path

import pytest

from bot.diagnosis.diagnose import diagnose_text

_, *PARTS = re.split(
    r"^@@ (?!-)(.+)\n", Path(__file__).with_name("written.txt").read_text(), flags=re.M
)
WRITTEN = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.mark.parametrize("title", WRITTEN)
def test_the_headline_is_the_marked_line(title):
    text = WRITTEN[title].rstrip()
    marked = text[: text.index("»")].count("\n") + 1
    log = f"{text.replace('»', '')}\n##[error]Process completed with exit code 1.\n"

    findings = diagnose_text(log).findings

    assert findings[0].failures[0].line == marked, findings[0].headline
    assert {test for finding in findings for test in finding.tests} == set(
        filter(None, title.partition("; tests: ")[2].split(", "))
    )
