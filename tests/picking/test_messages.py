import pytest

from bot.history import messages
from bot.history.messages import PullRef

A, B = "a1" * 20, "b2" * 20
URL = "https://github.com/pytorch/pytorch/pull"


@pytest.mark.parametrize(
    ("message", "pull"),
    [
        ("Fix (#12)", PullRef(None, 12)),
        ("[1.x] Fix (#12) (#34)", PullRef(None, 34)),
        ("Merge pull request #12 from a/b\n\nFix", PullRef(None, 12)),
        (
            f"Fix (#12)\n\nPull Request resolved: {URL}/12\r\nApproved by: x",
            PullRef("pytorch/pytorch", 12),
        ),
        (
            f"Fix\n\nPull-Request-resolved: {URL}/9\n\nPull-Request: {URL}/12",
            PullRef("pytorch/pytorch", 12),
        ),
        (f"Fix (#12) (#34)\n\nPull Request resolved: {URL}/12", PullRef(None, 34)),
        (f"Fix\n\n> Pull Request resolved: {URL}/12", None),
        ("Follow up (#12) with a test\n\nSee (#13)", None),
        (f'Revert "Fix (#12)"\n\nReverted {URL}/12 on behalf of x', None),
    ],
)
def test_which_pull_request_landed_a_commit(message, pull):
    assert messages.own_pull(message) == pull


@pytest.mark.parametrize(
    ("message", "origins"),
    [
        (
            f"Fix\n\n(cherry picked from commit {A})\nSigned-off-by: x\n(cherry picked from commit {B})",
            [[A, B]],
        ),
        (
            f"Two\n\n* One\n\n(cherry picked from commit {A})\n\n* Two\n\n(cherry picked from commit {B[:7]})",
            [[A], [B[:7]]],
        ),
        (f"Fix\n\nwrapped by GitHub (cherry picked from commit\n{A})", [[A]]),
        (f"Fix\n\n[ Upstream commit {A} ]", [[A]]),
        (f"Fix\n\nThis repairs commit {A}, which was cherry picked from commit {B}.", []),
    ],
)
def test_origins(message, origins):
    assert messages.origins(message) == origins


@pytest.mark.parametrize(
    ("body", "reverted"),
    [
        (f"This reverts commit {A}, reversing\nchanges made to {B}.", (A,)),
        (f"This reverts commits {A[:9]} and {B}.", (A[:9], B)),
        (f"It broke CUDA. This reverts commit\n{A}.", (A,)),
        (f"This reverts commit {A}. This reverts commit {B}.", (A, B)),
        (f"This partially reverts commit {A}.", None),
        (f"This reverts commit {A} in part.", None),
        (f"> This reverts commit {A}.", None),
    ],
)
def test_which_commits_a_message_reverts(body, reverted):
    claim = messages.reversal(f"Undo it\n\n{body}")
    assert (claim and claim.commits) == reverted


@pytest.mark.parametrize(
    ("message", "gap"),
    [
        ("fix: only a subject", "\n\n"),
        ("Fix\n\nSome prose.\nNote: more prose", "\n\n"),
        ("Fix\n\nSigned-off-by: A <a@example.com>", "\n"),
        ("Fix\r\n\r\nProse\r\nCo-authored-by: A <a@example.com>", "\n"),
        (f"Fix\n\nPull Request resolved: {URL}/12\nApproved by: x", "\n"),
        (f"Fix\n\n(cherry picked from commit {B})", "\n"),
    ],
)
def test_the_origin_joins_the_trailers_and_changes_nothing_else(message, gap):
    assert (
        messages.with_origin(message + "\n\n", A)
        == f"{message}{gap}(cherry picked from commit {A})\n"
    )
