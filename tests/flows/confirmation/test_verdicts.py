"""How each verdict reads."""

from types import SimpleNamespace

import pytest

from bot.comments.render import render
from bot.confirm.judge import Confirmation
from bot.confirm.probe.model import Device, Request, Tally
from bot.git.repository import Commit

BASE, HEAD = "b" * 40, "a" * 40
A10G = Device("cuda", "NVIDIA A10G", "sm_86", 1)
FAILS, PASSES = Tally(failed=4), Tally(passed=4)


def comment(verdict, reason="The counts.", suspects=(), commits=(HEAD,), **facts):
    request = Request(BASE, HEAD, commits=commits)
    facts = {"tests": ("test_a",), "device": A10G, "finding": None, "cause": None} | facts
    confirmation = Confirmation(verdict, (reason,), request=request, seconds=1, **facts)
    text = render(
        "confirmation/verdict",
        confirmation=confirmation,
        experiment=SimpleNamespace(pull=7, runner="gpu", run_url=None),
        repo=SimpleNamespace(html_url="https://github.com/acme/lab"),
        suspects=suspects,
        **dict.fromkeys(["finding", "culprit", "culprit_pull", "job"]),
    )
    return text.replace("\N{WORD JOINER}", "").removesuffix("<sub>Runner `gpu`</sub>").strip()


@pytest.mark.parametrize(
    ("verdict", "facts", "text"),
    [
        (
            "regression",
            {"head": FAILS, "base": PASSES, "only_on_device": True, "tests": ("test_a", "test_b")},
            "### Confirmed: this pull request breaks `test_a` and 1 other test\n"
            "Tested on NVIDIA A10G (sm_86): 4/4 runs fail at `aaaaaaa`, 4/4 pass at its parent. "
            "It fails only on this device: the CPU passes.",
        ),
        (
            "regression",
            {"head": FAILS, "base": PASSES, "suspects": [Commit(HEAD, (), "Fixes #1 @ada"), Commit(BASE, (), "Two")]},
            "### Confirmed: one of 2 commits breaks `test_a`\n"
            "Tested on NVIDIA A10G (sm_86): 4/4 runs fail at `aaaaaaa`, 4/4 pass at its parent.\n\n"
            f"- [aaaaaaa](https://github.com/acme/lab/commit/{HEAD}) Fixes #1 @ada\n"
            f"- [bbbbbbb](https://github.com/acme/lab/commit/{BASE}) Two",
        ),
        (
            "new-test-fails",
            {"head": FAILS, "reason": "4/4 runs fail at head; the base lacks the test."},
            "### Confirmed: this pull request adds `test_a`, which fails\n"
            "Tested on NVIDIA A10G (sm_86). 4/4 runs fail at head; the base lacks the test.",
        ),
        (
            "new-test-fails",
            {"head": FAILS, "commits": ("c" * 40, HEAD)},
            "### Confirmed: this pull request makes `test_a` fail\n"
            "Tested on NVIDIA A10G (sm_86). The counts.",
        ),
        (
            "fixed",
            {"head": PASSES, "base": FAILS},
            "### Confirmed: this pull request fixes `test_a`\n"
            "Tested on NVIDIA A10G (sm_86): 4/4 runs pass at `aaaaaaa`, 4/4 fail at its parent.",
        ),
        (
            "pre-existing",
            {"head": FAILS, "base": FAILS, "tests": ("test_a (m.A)",)},
            "### Already broken: `test_a (m.A)` fails without this pull request too\n"
            "Tested on NVIDIA A10G (sm_86): 4/4 runs fail at `aaaaaaa`, 4/4 fail at its parent.\n\n"
            '**Next:** to find the commit that broke it, post `!bisect bbbbbbbbbbbb "test_a (m.A)"`.',
        ),
        (
            "flaky",
            {"head": Tally(7, 3), "base": Tally(8, 2)},
            "### Flaky: `test_a` fails only some of the time\n"
            "Tested on NVIDIA A10G (sm_86): 3/10 runs fail at `aaaaaaa`, 2/10 fail at its parent.\n\n"
            "**Next:** if CI is still red, re-run the job.",
        ),
        (
            "not-reproduced",
            {"head": Tally(20), "base": PASSES},
            "### Not reproduced: `test_a` did not fail here\n"
            "Tested on NVIDIA A10G (sm_86): 20/20 runs pass at `aaaaaaa`, 4/4 pass at its parent.\n\n"
            "**Next:** if CI is still red, re-run the job.",
        ),
        (
            "needs-device",
            {"device": Device("cpu", "x86_64"), "reason": "This needs a cuda device."},
            "### No verdict: this runner lacks the hardware for `test_a`\n"
            "The runner has only a CPU. This needs a cuda device.\n\n"
            "**Next:** ask again with `--device`, naming a runner like the one that failed.",
        ),
        (
            "inconclusive",
            {"device": None, "reason": "The set-up exited with status 1: <b>"},
            "### No verdict: the runs neither blame nor clear this pull request\n"
            "The set-up exited with status 1: \\<b\\>\n\n"
            "**Next:** fix any fault named above, and ask again. Until then the failure stands.",
        ),
    ],
)  # fmt: skip
def test_each_verdict_comes_first_with_its_evidence(verdict, facts, text):
    assert comment(verdict, **facts) == text
