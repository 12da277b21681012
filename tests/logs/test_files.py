"""Reports, archives, and input that cannot be read."""

import gzip
import tarfile
import zipfile
from io import BytesIO

import pytest

from bot.diagnosis.diagnose import diagnose_log
from bot.errors import BadInput
from bot.logs import junit, members, streams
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


def tarred(files, mode="w:gz", **fields):
    with tarfile.open(fileobj=(content := BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            for field, value in {"size": len(data), **fields}.items():
                setattr(member, field, value)
            archive.addfile(member, BytesIO(data))
    return content.getvalue()


POWERSHELL = "\ufeff" + LOG.decode().replace("make", "编译" * 40_000).replace("\n", "\r\n")
PACKED = {
    "plain": LOG,
    "gzip": gzip.compress(LOG),
    "zip": zipped({"job.txt": LOG}),
    "gzip in zip": zipped({"job.gz": gzip.compress(LOG)}),
    "tar": tarred({"job.txt": LOG}, "w"),
    "tar.gz": tarred({"./logs/job.txt": LOG}),
    "gzip in tar": tarred({"job.gz": gzip.compress(LOG)}),
    "tar.gz in zip": zipped({"logs.tgz": tarred({"job.txt": LOG})}),
    "UTF-16": POWERSHELL.encode("utf-16-le"),
    "UTF-16, big-endian": POWERSHELL.encode("utf-16-be"),
    "UTF-16, cut in a character": POWERSHELL.encode("utf-16-le")[:-1],
    "UTF-16 in tar": tarred({"job.txt": POWERSHELL.encode("utf-16-le")}),
}


@pytest.mark.parametrize("content", PACKED.values(), ids=PACKED)
def test_a_download_is_read_however_it_is_packed(content):
    [failure] = diagnose_log(Download(content)).findings[0].failures

    assert (failure.headline, failure.line) == ("warp.c:2:1: error: no lanes", 2)


@pytest.mark.parametrize("folder", ["", "logs/"])
@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_runs_archive_gives_each_job_once_and_notes_what_it_cannot_read(pack, folder):
    files = {"cuda/3_Build.txt": LOG, "0_cuda.txt": LOG, "1_rocm.txt": LOG, "core": bytes(100)}
    files |= {"._0_cuda.txt": bytes(100), "empty": b""}

    content = pack({folder + name: data for name, data in files.items()})
    diagnosis = diagnose_log(BytesIO(content), source="run")

    assert [finding.sources for finding in diagnosis.findings] == [
        (f"run/{folder}0_cuda.txt", f"run/{folder}1_rocm.txt")
    ]
    [note] = diagnosis.notes
    assert note.startswith(f"run/{folder}core: it is binary data")


def as_gh_prints(job, text):
    lines = [*text.splitlines(), "##[error]Process completed with exit code 1."]
    return "".join(f"{job}\tRun it\t2026-01-02T03:04:05.1234567Z {line}\n" for line in lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("preamble", ["", "$ gh run view --log-failed\n"])
@pytest.mark.parametrize("padding", [0, 9000])
def test_each_job_in_ghs_output_is_read_by_itself(encoding, preamble, padding):
    text = preamble + as_gh_prints("lint", "ok\n" * padding + "a.py:3:1: F821 Undefined name `x`")
    text += as_gh_prints("build (cuda)", LOG.decode()).replace("\t2026", "\t\ufeff2026", 1)
    text += as_gh_prints("build (rocm)", LOG.decode())

    findings = diagnose_log(BytesIO(text.encode(encoding)), source="all").findings

    assert [(each.cause, each.sources) for each in findings] == [
        ("lint", ("all (lint)",)),
        ("build-error", ("all (build (cuda))", "all (build (rocm))")),
    ]
    for failure in (failure for each in findings for failure in each.failures):
        assert text.split("\n")[failure.line - 1].endswith(f"Z {failure.headline}")


def test_a_report_that_powershell_saved_is_not_in_the_encoding_that_it_declares():
    report = f'<?xml version="1.0" encoding="ISO-8859-1"?>{REPORT}'

    for encoding in ("latin-1", "utf-16"):
        assert diagnose_log(BytesIO(report.encode(encoding))).findings[1].headline == "é is not e"


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "&#x001b;", "#x1B", "&amp#27;"])
def test_colours_in_a_report_make_no_difference(escape, monkeypatch):
    monkeypatch.setattr(streams, "_PIECE_BYTES", 70)
    report = (
        '<testsuite><testcase classname="Warp" name="{0}size{1}"><failure message="{0}got 4{1}">'
        "{0}got 4{1}</failure><system-out>{2}<![CDATA[ [[1]]{1}> ]]></system-out></testcase></testsuite>"
    )
    coloured = report.format(f"{escape}[1;31m", f"{escape}[0m", "\0\b&#0;&#x7;&#31;")

    [finding] = diagnose_log(Download(coloured.encode())).findings

    assert (finding.tests, finding.failures[0].evidence) == (("Warp.size",), ("got 4",))


FAILS = '<testcase classname="Q" name="a"><failure message="the socket was busy"/></testcase>'
PASSES = '<testcase classname="Q" name="a"/>'
ATTEMPTS = {
    "fails, then passes": (FAILS * 2 + PASSES, 0, ["Q.a"]),
    "passes in a later run": (f'{FAILS}</testsuite><testsuite name="s">{PASSES}', 0, ["Q.a"]),
    "fails each time": (FAILS * 3, 1, []),
    "fails last": (FAILS + PASSES + FAILS, 1, []),
    "is then skipped": (FAILS + PASSES.replace("/>", "><skipped/></testcase>"), 1, []),
    "another class": (FAILS + PASSES.replace("Q", "R"), 1, []),
    "another suite": (f'{FAILS}</testsuite><testsuite name="t">{PASSES}', 1, []),
    "another browser": (f'{FAILS}</testsuite><testsuite name="s" hostname="edge">{PASSES}', 1, []),
    "another method's case": ((FAILS + PASSES).replace('"a"', '"[1] true"'), 1, []),
    "two of one name": (PASSES * 2, 0, []),
    "pytest's rerun": (f'</testsuite><testsuite name="pytest">{PASSES * 2}', 0, ["Q.py::a"]),
}


@pytest.mark.parametrize(("cases", "failures", "flaky"), ATTEMPTS.values(), ids=ATTEMPTS)
def test_the_last_attempt_at_a_test_decides(cases, failures, flaky):
    report = f'<testsuites><testsuite name="s">{cases}</testsuite></testsuites>'

    diagnosis = diagnose_log(BytesIO(report.encode()))

    assert sum(len(each.failures) for each in diagnosis.findings) == failures
    assert list(diagnosis.flaky_tests) == flaky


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
    "is corrupt": tarred({"job.txt": LOG})[:-6],
    "cut short": tarred({"job.txt": LOG * 100}, "w")[:1000],
    "a header of over": tarred({"a" * 2**20: LOG}),
    "a sparse file": tarred({"job.txt": LOG}, pax_headers={"GNU.sparse.map": "0,9"}),
    "invalid literal": tarred({"job.txt": LOG}, pax_headers={"GNU.sparse.map": "x"}),
    "holds no readable": tarred({"job.txt": b""}, type=tarfile.SYMTYPE, linkname="other.txt"),
    "within an archive": tarred({"inner.tgz": tarred({"job.txt": LOG})}),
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
        (streams, "_FREE_EXPANSION", tarred({"a": LOG, "core": bytes(2**21)}), "zip bomb"),
        (members, "MAX_MEMBERS", zipped(dict.fromkeys("abc", LOG)), "over 2 files"),
        (members, "MAX_MEMBERS", tarred(dict.fromkeys("abc", LOG)), "over 2 files"),
        (
            members,
            "MAX_MEMBERS",
            zipped(dict.fromkeys("ab", tarred({"a": LOG, "b": LOG}))),
            "over 2",
        ),
        (junit, "_MAX_REPORT_BYTES", REPORT.encode(), "over the limit"),
        (junit, "_MAX_TAG_BYTES", b'<testsuite name="endless', "has a tag of over"),
    ],
    ids=[
        "log",
        "gzip",
        "zip",
        "tar",
        "members",
        "tar's members",
        "nested members",
        "report",
        "tag",
    ],
)
def test_limits_hold(monkeypatch, module, limit, content, message):
    monkeypatch.setattr(module, limit, 2)

    with pytest.raises(BadInput, match=message):
        diagnose_log(BytesIO(content))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_damage_anywhere_in_an_archive_is_refused_or_harmless(pack):
    archive = pack({"job.txt": LOG})
    for place in range(len(archive)):
        damaged = archive[:place] + bytes([archive[place] ^ 0xFF]) + archive[place + 1 :]
        try:
            diagnosis = diagnose_log(BytesIO(damaged))
        except BadInput:
            continue
        assert [finding.headline for finding in diagnosis.findings] == [
            "warp.c:2:1: error: no lanes"
        ]
