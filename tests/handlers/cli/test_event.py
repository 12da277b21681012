"""`sheriff event`, up to where it needs GitHub."""

import pytest
from click.testing import CliRunner

from bot.errors import BadInput
from handlers.cli.event import event


def run(tmp_path, content="{}", **variables):
    (tmp_path / "event.json").write_text(content)
    given = {
        "GITHUB_EVENT_NAME": "issue_comment",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_REPOSITORY": "acme/lab",
        "GITHUB_TOKEN": None,
        "GITHUB_APP_ID": None,
        "GITHUB_PRIVATE_KEY": None,
    }
    return CliRunner(env=given | variables).invoke(event, catch_exceptions=False)


def test_an_unknown_event_is_one_line(tmp_path):
    done = run(tmp_path, GITHUB_EVENT_NAME="star", GITHUB_EVENT_PATH=None)
    assert (done.exit_code, done.output) == (0, "sheriff: Sheriff has no use for the event star.\n")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"GITHUB_EVENT_NAME": None}, "GITHUB_EVENT_NAME is not set"),
        ({"GITHUB_EVENT_PATH": "gone.json"}, "gone.json: No such file"),
        ({"content": "{"}, "is not JSON"),
        ({"content": "[]"}, "does not hold an event"),
        ({"GITHUB_REPOSITORY": "lab"}, "Write it as owner/name"),
        ({}, "GITHUB_TOKEN is not set"),
    ],
)
def test_a_mistake_is_named(tmp_path, given, cause):
    with pytest.raises(BadInput, match=cause):
        run(tmp_path, **given)
