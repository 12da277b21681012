import pytest

from bot.github import links

REPO = "https://github.com/acme/lab"


@pytest.mark.parametrize(
    ("path", "meaning"),
    [
        ("/actions/runs/12/job/34", ("job", 34)),
        ("/actions/runs/12/job/34?pr=5#step:3:9", ("job", 34)),
        ("/runs/34?check_suite_focus=true", ("job", 34)),
        ("/pull/5/checks?check_run_id=34", ("job", 34)),
        ("/actions/runs/12", ("run", 12)),
        ("/actions/runs/12/attempts/2", ("run", 12)),
        ("/pull/5/files", ("pull", 5)),
        ("/actions/runs/12/job/x", None),
        ("/actions/runs/" + "9" * 30, None),
        ("/pull/5x", None),
        ("/issues/5", None),
    ],
)
def test_what_a_link_points_to(path, meaning):
    link = links.parse(REPO + path)
    assert (link and (link.kind, link.id)) == meaning


def test_only_this_repositorys_links_are_found_in_a_text():
    text = (
        f"[build [test]]({REPO}/actions/runs/1/job/2), https://GitHub.com/Acme/Lab/pull/3. {REPO}/pull/3 "
        f"{REPO}-fork/pull/4 https://github.com.example/acme/lab/pull/5"
    )
    assert [link.id for link in links.within(text, REPO)] == [2, 3]
