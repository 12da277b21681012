import pytest

from bot.errors import TryLater
from bot.git.rejections import PushRejected, SignaturesRequired, rejection

RULES = """!\tabc:refs/heads/b\t[remote rejected] (push declined due to repository rule violations)
remote: error: GH013: Repository rule violations found for refs/heads/b.
remote: Review all repository rules at https://github.com/a/b/rules
remote:
remote: - {}
remote:
error: failed to push some refs to 'https://github.com/a/b.git'
"""


@pytest.mark.parametrize(
    ("said", "kind", "words"),
    [
        (RULES.format("Cannot create ref due to creations being restricted."), PushRejected, 'a rule: "Cannot create ref due to creations being restricted." Let'),
        (RULES.format("Commits must have verified signatures."), SignaturesRequired, "verified signatures"),
        ("remote: error: GH006: Protected branch update failed.\nremote: error: Changes must be made through a pull request.", PushRejected, "through a pull request"),
        ("!\tabc:refs/heads/b\t[remote rejected] (failure)", TryLater, "a fault of its own"),
        ("!\tabc:refs/heads/b\t[remote rejected] (Internal Server Error)", TryLater, "a fault of its own"),
        ("!\tabc:refs/heads/b\t[remote failure] (remote failed to report status)", TryLater, "a fault of its own"),
        ("!\tabc:refs/heads/b\t[remote rejected] (cannot lock ref 'refs/heads/a/b': 'refs/heads/a' exists)", PushRejected, "exists"),
    ],
)  # fmt: skip
def test_what_git_printed_is_sorted_and_quoted(said, kind, words):
    error = rejection("b", said)
    assert type(error) is kind
    assert words in str(error)
