"""Reports, archives, and input that cannot be read."""

import gzip
import zipfile
from io import BytesIO

import pytest

from bot.diagnosis.diagnose import diagnose_log
from bot.errors import BadInput
from bot.logs import archives, junit, streams
from bot.logs.failure import Totals

LOG = b"make\nwarp.c:2:1: error: no lanes\n"
REPORT = """<testsuites><testsuite name="outer"><testsuite name="inner">
<testcase classname="Warp" name="fine"/>
<testcase classname="Warp" name="disabled" status="notrun"/>
<testcase classname="Warp" name="skipped"><skipped/></testcase>
<testcase classname="Warp" name="flaky"><flakyFailure message="once"/></testcase>
<testcase classname="Warp" name="both"><failure message="64 lanes, not 32"/><error/></testcase>
<testcase classname="Warp" name="wrong"><failure>é is not e</failure></testcase>
</testsuite></testsuite></testsuites>"""


class Download:
    """Cannot seek, and gives a few bytes at a time."""

    def __init__(self, content):
        self._content = BytesIO(content)

    def read(self, size):
        return self._content.read(min(size, 7))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [LOG, gzip.compress(LOG), zipped({"job.txt": LOG}), zipped({"job.gz": gzip.compress(LOG)})],
    ids=["plain", "gzip", "zip", "gzip in zip"],
)
def test_a_download_is_read_however_it_is_packed(content):
    [failure] = diagnose_log(Download(content)).findings[0].failures

    assert (failure.headline, failure.line) == ("warp.c:2:1: error: no lanes", 2)


def test_a_runs_archive_gives_each_job_once_and_notes_what_it_cannot_read():
    files = {"0_cuda.txt": LOG, "cuda/3_Build.txt": LOG, "1_rocm.txt": LOG, "core": bytes(100)}

    diagnosis = diagnose_log(BytesIO(zipped(files)), source="run.zip")

    assert [finding.sources for finding in diagnosis.findings] == [
        ("run.zip/0_cuda.txt", "run.zip/1_rocm.txt")
    ]
    assert diagnosis.notes == (
        "run.zip/core: it is binary data or UTF-16, not a log; give the log as UTF-8 text",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_is_counted_by_its_cases(encoding):
    diagnosis = diagnose_log(Download(REPORT.encode(encoding)))

    assert diagnosis.totals == Totals(tests=6, failures=1, errors=1, skipped=2)
    assert diagnosis.flaky_tests == ("Warp.flaky",)
    assert [(each.tests, each.headline, each.failures[0].line) for each in diagnosis.findings] == [
        (("Warp.both",), "64 lanes, not 32", 6),
        (("Warp.wrong",), "é is not e", 7),
    ]


def test_a_suite_that_fails_outside_any_case_is_a_finding():
    report = b'<testsuite name="Warp"><error message="no device was found"/></testsuite>'

    assert diagnose_log(BytesIO(report)).findings[0].tests == ("Warp",)


REFUSED = {
    "it is empty": b"",
    "binary data": bytes(range(256)),
    "UTF-16": LOG.decode().encode("utf-16"),
    "may have expired": b'<?xml version="1.0"?><Error><Code>BlobNotFound</Code></Error>',
    "a server's error": b'{"message": "Gone", "documentation_url": "https://docs.github.com"}',
    "a web page": b"<!DOCTYPE html><html>Sign in</html>",
    "corrupt or cut short": gzip.compress(LOG)[:-6],
    "download it again": zipped({"job.txt": LOG})[:-30],
    "no readable log": zipped({}),
    "an archive within an archive": zipped({"inner.zip": zipped({"job.txt": LOG})}),
    "not compressed with deflate": zipped({"job.txt": LOG}, zipfile.ZIP_BZIP2),
    "not well-formed": REPORT[:-20].encode(),
    "its root is <project>": b'<?xml version="1.0"?><project/>',
    "XML bomb": b'<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite>&b;</testsuite>',
    "more than 100 deep": b"<testsuite>" * 200,
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_named(message):
    with pytest.raises(BadInput, match=message):
        diagnose_log(BytesIO(REFUSED[message]))


@pytest.mark.parametrize(
    ("module", "limit", "content", "message"),
    [
        (streams, "MAX_BYTES", LOG, "over the limit"),
        (streams, "_FREE_EXPANSION", gzip.compress(b"a" * 2**20), "zip bomb"),
        (streams, "_FREE_EXPANSION", zipped({"job.txt": b"a" * 2**20}), "zip bomb"),
        (archives, "_MAX_MEMBERS", zipped(dict.fromkeys("abc", LOG)), "over 2 files"),
        (junit, "_MAX_REPORT_BYTES", REPORT.encode(), "over the limit"),
        (junit, "_MAX_TAG_BYTES", b'<testsuite name="endless', "has a tag of over"),
    ],
    ids=["log", "gzip", "zip", "members", "report", "tag"],
)
def test_limits_hold(monkeypatch, module, limit, content, message):
    monkeypatch.setattr(module, limit, 2)

    with pytest.raises(BadInput, match=message):
        diagnose_log(BytesIO(content))


def test_damage_anywhere_in_an_archive_is_refused_or_harmless():
    archive = zipped({"job.txt": LOG})
    for place in range(len(archive)):
        damaged = archive[:place] + bytes([archive[place] ^ 0xFF]) + archive[place + 1 :]
        try:
            diagnosis = diagnose_log(BytesIO(damaged))
        except BadInput:
            continue
        assert [finding.headline for finding in diagnosis.findings] == [
            "warp.c:2:1: error: no lanes"
        ]
