import pytest

from bot.errors import BadInput
from bot.github.credentials import AppCredentials
from bot.github.refusals import Refused, Unauthorized


def test_a_write_follows_a_renamed_repository(sheriff):
    old, new = sheriff.watch(), sheriff.watch()
    issue = new.open_issue("A question")
    moved = {"Location": f"{new.url}/issues/1/comments"}
    sheriff.github.fail(
        "POST", f"{old.full_name}/issues", 307, 1, False, moved, "Moved Permanently"
    )
    sheriff.context(old).github.post("/issues/1/comments", body="Hello")
    assert [comment.body for comment in issue.comments] == ["Hello"]


@pytest.mark.parametrize(
    ("reason", "remedy"),
    [
        ("Resource not accessible by integration", " Grant the App the permission that it lacks."),
        ("Repository was archived so is read-only", ""),
    ],
)
def test_only_a_missing_permission_is_called_one(reason, remedy):
    assert str(Refused(403, reason)) == f"GitHub answered 403: {reason}.{remedy}"


def test_each_mistake_in_the_apps_set_up_is_told_apart(sheriff):
    github = sheriff.github

    def token(app_id):
        return AppCredentials(github.api_url, str(app_id), github.private_key).token("acme/absent")

    with pytest.raises(BadInput, match=r"no App with the id 1\. Check GITHUB_APP_ID"):
        token(1)
    with pytest.raises(BadInput, match=r"sheriff\[bot\] is not installed on acme/absent"):
        token(github.app_id)
    github.fail("GET", "^/app$", 401)
    with pytest.raises(Unauthorized, match="Check that the private key is this App's"):
        token(github.app_id)


@pytest.mark.parametrize("status", [403, 404])
def test_a_fetch_that_github_forbids_is_no_outage(sheriff, status):
    repo = sheriff.watch()
    sheriff.github.fail("GET", f"{repo.full_name}.git/info/refs", status)
    with pytest.raises(BadInput, match="Install the App on it, with access to Contents"):
        sheriff.context(repo).mirror.fetch_branch("main")
