"""The pages, as the real flows and webhooks leave it."""

import re

import pytest

from bot.flows.backports.deleted import NoteDeletedBranches
from bot.flows.backports.pull_states import RefreshPullStates
from handlers.web import create_app
from tests.flows.diagnosis.ci import failing, on_base, project
from tests.flows.lab import RELEASE, merged, propose, with_release
from tests.handlers.dashboard.site import words
from tests.harness import AUTHOR, MAINTAINER, STRANGER

pytestmark = pytest.mark.slow


@pytest.fixture
def repo(sheriff):
    sheriff.configure("dashboard: {public: true}")
    return with_release(sheriff.watch("diagnosis: {automatic: false}"))


@pytest.fixture
def page(sheriff, repo):
    client = create_app(sheriff.service).test_client()

    def read():
        sheriff.settle()
        text = words(client.get("/releases", query_string={"repo": repo.full_name}))
        return text.removeprefix("Release branches ").removesuffix(" just now")

    return read


def reads(sheriff, pull, since=0):
    path = f"/repos/{pull.repo.full_name}/pulls/{pull.number}"
    return sum(
        (each.method, each.path) == ("GET", path) for each in sheriff.github.requests[since:]
    )


def test_a_conflict_is_shown_until_it_is_resolved_however_the_webhooks_come(sheriff, repo, page):
    repo.commit("main", {"ops.py": "SCALE = 2\n"}, "Double the scale")
    sheriff.ask(merged(repo, "Triple", {"ops.py": "SCALE = 3\n"}), f"!cherry-pick --onto {RELEASE}")
    conflicted, draft = f"{RELEASE} Conflicted 1 Triple #2 In ops.py. Resolve it", repo.pull(2)
    assert page() == conflicted
    opened = next(d for d in reversed(sheriff.github.deliveries) if d.action == "opened")

    draft.push({"README": "beside the point\n"}, author=MAINTAINER)
    assert page() == conflicted
    draft.push({"ops.py": "SCALE = 3\n"}, author=MAINTAINER)
    assert page() == f"{RELEASE} In review 1 Triple #2"

    before = len(sheriff.github.requests)
    sheriff.service.accept(f"quiet-{repo.name}", [RefreshPullStates(repo=repo.full_name)])
    assert page() == f"{RELEASE} In review 1 Triple #2"
    assert reads(sheriff, draft, before) == 0

    lost = sheriff.github.drop_webhooks("pull_request", repo=repo)
    draft.land()  # as a merge bot does, which leaves it merely closed
    assert "In review" in page()
    lost.cancel()
    sheriff.service.accept(f"hour-{repo.name}", [RefreshPullStates(repo=repo.full_name)])
    assert page() == f"{RELEASE} Picked 1 Triple #2"

    opened.guid += "-late"
    sheriff.github.redeliver(opened)
    assert page() == f"{RELEASE} Picked 1 Triple #2"


def test_a_conflict_with_only_a_reply_is_shown_until_it_is_picked_by_hand(sheriff, repo, page):
    sheriff.set_policy(repo, "cherry_pick: {on_conflict: reply}")
    repo.commit("main", {"ops.py": "SCALE = 2\n"}, "Double the scale")
    pull = merged(repo, "Triple", {"ops.py": "SCALE = 3\n"})
    sheriff.ask(pull, f"!cherry-pick --onto {RELEASE}")
    sheriff.service.accept(f"before-{repo.name}", [RefreshPullStates(repo=repo.full_name)])
    assert page().startswith(f"{RELEASE} Conflicted 1 Triple #1 In ops.py. It has no pull request")

    message = f"Triple\n\n(cherry picked from commit {pull.landed_sha})"
    repo.commit(RELEASE, {"ops.py": "SCALE = 3\n"}, message)
    sheriff.service.accept(f"after-{repo.name}", [RefreshPullStates(repo=repo.full_name)])
    assert "Conflicted" not in page()


def test_a_failure_on_trunk_is_told_from_one_in_its_pull_request(sheriff):
    sheriff.configure("dashboard: {public: true}")
    repo = project(sheriff)
    merged(repo, "Add a", {"a": "a\n"})
    on_base(repo, failing())
    sheriff.settle()
    page = create_app(sheriff.service).test_client().get(f"/failures?repo={repo.full_name}")
    assert words(page).endswith("#1 on main just now")


def test_a_pick_waits_only_while_its_pull_request_may_land(sheriff, repo, page):
    pull = propose(repo, "Add a", {"a": "a\n"})
    sheriff.ask(pull, "!cherry-pick --onto release/*")
    waiting = f"{RELEASE} Waiting 1 Add a #1 It is picked once it lands."
    assert page() == waiting
    jobs = words(create_app(sheriff.service).test_client().get("/jobs"))
    assert "Done Answer !cherry-pick --onto release/* " in jobs
    pull.close()
    assert page().startswith("Nothing has been picked yet.")
    pull.reopen()
    assert page() == waiting
    pull.merge()
    assert page() == f"{RELEASE} In review 1 Add a #2"
    backport = repo.pull(2)
    assert reads(sheriff, backport) == 0
    backport.close()
    assert page() == f"{RELEASE} Left alone 1 Add a #2 Closed without landing."
    backport.reopen()
    backport.merge()
    assert page() == f"{RELEASE} Picked 1 Add a #2"


def test_a_requested_pick_is_no_longer_picked_once_it_is_undone(sheriff, repo, page):
    sheriff.ask(merged(repo, "Double", {"ops.py": "SCALE = 2\n"}), f"!cherry-pick --onto {RELEASE}")
    repo.pull(2).merge()
    assert page() == f"{RELEASE} Picked 1 Double #2"
    repo.commit(RELEASE, {"ops.py": "SCALE = 1\n"}, "Too risky")
    assert page().startswith(f"{RELEASE} Reverted 1 Double #2 Reverted on this branch.")
    assert f"To have it again, post !cherry-pick --onto {RELEASE} --force on #1." in page()
    sheriff.ask(repo.pull(1), f"!cherry-pick --onto {RELEASE} --force")
    assert page().endswith("In review 1 Double #3")


def test_a_refused_pick_is_shown_with_its_reply_until_the_branch_has_it(sheriff, repo, page, look):
    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{frozen: true}}}}")
    pull = merged(repo, "Double", {"ops.py": "SCALE = 2\n"})
    sheriff.ask(pull, f"!cherry-pick --onto {RELEASE} relaese/2.6")
    frozen = (
        "Refused 1 Double #1 The branch is frozen. To pick anyway, ask with --force. See what to do"
    )
    assert page().startswith(f"{RELEASE} Frozen {frozen} just now Other branches")
    assert "Double #1 For relaese/2.6: There is no branch relaese/2.6." in page()
    assert f'<a href="{pull.comments[-1].html_url}">See what to do' in look(repo, "/releases").text
    assert frozen.replace("1 Double", f"{RELEASE} Double") in words(look(repo, "/pull/1"))

    sheriff.ask(pull, f"!cherry-pick --onto {RELEASE} --force")
    assert page() == f"{RELEASE} Frozen In review 1 Double #2"

    other = merged(repo, "Add a", {"a": "a\n"})
    sheriff.ask(other, f"!cherry-pick --onto {RELEASE}", by=AUTHOR)
    assert "Refused 1 Add a #3 author has no write access." in page()
    repo.commit(RELEASE, {"a": "a\n"}, f"Add a\n\n(cherry picked from commit {other.landed_sha})")
    assert "Refused" not in page()


@pytest.mark.parametrize("way", ["merge", "land"])
def test_a_pick_that_is_merged_with_its_markers_leads_to_their_issue(sheriff, repo, page, way):
    repo.commit("main", {"ops.py": "SCALE = 2\n"}, "Double the scale")
    sheriff.ask(merged(repo, "Triple", {"ops.py": "SCALE = 3\n"}), f"!cherry-pick --onto {RELEASE}")
    repo.pull(2).set_draft(False)
    getattr(repo.pull(2), way)()
    assert page() == (
        f"{RELEASE} Merged with markers 1 Triple #2 In ops.py. "
        "The branch still has them. Remove them: issue #3"
    )
    repo.commit(RELEASE, {"ops.py": "SCALE = 3\n"}, "Resolve it")
    assert page() == f"{RELEASE} Picked 1 Triple #2"


def test_a_deleted_branch_loses_its_card_even_if_no_webhook_says_so(sheriff, repo, page):
    sheriff.ask(merged(repo, "Add a", {"a": "a\n"}), f"!cherry-pick --onto {RELEASE}")
    tip = repo.pull(2).merge()
    repo.delete_branch(RELEASE)
    assert page().startswith("Nothing has been picked")
    repo.create_branch(RELEASE, tip)
    assert page() == f"{RELEASE} Picked 1 Add a #2"

    lost = sheriff.github.drop_webhooks("push", repo=repo)
    repo.delete_branch(RELEASE)
    lost.cancel()
    sheriff.service.accept(f"hour-{repo.name}", [NoteDeletedBranches(repo=repo.full_name)])
    assert page().startswith("Nothing has been picked")


def test_a_job_says_what_came_of_it_and_refused_work_is_not_done(sheriff, repo, look):
    pull = merged(repo, "Add a", {"a": "a\n"})
    sheriff.ask(pull, f"!cherry-pick --onto {RELEASE}")
    sheriff.ask(pull, "!cherry-pick --onto nowhere")
    sheriff.ask(pull, "!sync", by=STRANGER)
    sheriff.ask(pull, "!cherypick")
    page = look(repo, "/pull/1")
    jobs = re.sub(r" [\d.]+ m?s just now", "", words(page).partition("Took Started ")[2])
    assert re.findall(r"(\w+) Answer", jobs) == ["Refused"] * 3 + ["Done"]
    assert (
        "!sync #1 stranger has no write access. Commented on #1: !sync needs write access" in jobs
    )
    assert "Did you mean !cherry-pick? Commented on #1" in jobs
    assert f"Opened pull request #2: {repo.pull(2).title}" in jobs
    assert f'<a href="{repo.pull(2).html_url}">Opened pull request' in page.text


def test_cancelling_a_pick_is_no_refusal(sheriff, repo, page, look):
    pull = propose(repo, "Add a", {"a": "a\n"})
    sheriff.ask(pull, f"!cherry-pick --onto {RELEASE}")
    sheriff.ask(pull, "!cancel")
    assert page().startswith("Nothing has been picked")
    assert "Done Answer !cancel #1" in words(look(repo, "/pull/1"))


def test_a_persons_own_backport_is_shown_while_its_markers_remain(sheriff, repo, page):
    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{}}}}")
    marked = "<<<<<<< HEAD\nSCALE = 1\n=======\nSCALE = 3\n>>>>>>> abc1234 (Triple)\n"
    merged(repo, "Triple", {"ops.py": marked}, base=RELEASE)
    assert page().startswith(f"{RELEASE} Merged with markers 1 Triple #1 In ops.py.")
    repo.commit(RELEASE, {"ops.py": "SCALE = 3\n"}, "Resolve it")
    assert "markers" not in page()


def test_a_pick_that_a_force_push_took_off_the_branch_is_no_longer_picked(sheriff, repo, page):
    cut = repo.branches[RELEASE]
    sheriff.ask(merged(repo, "Add a", {"a": "a\n"}), f"!cherry-pick --onto {RELEASE}")
    repo.pull(2).merge()
    assert page() == f"{RELEASE} Picked 1 Add a #2"
    repo.move_ref(f"refs/heads/{RELEASE}", cut, MAINTAINER)
    assert page().startswith(f"{RELEASE} Reverted 1 Add a #2 This branch no longer has it.")


def test_a_revert_on_the_branch_is_not_counted_as_a_pick(sheriff, repo, page):
    sheriff.ask(merged(repo, "Add a", {"a": "a\n"}), f"!cherry-pick --onto {RELEASE}")
    repo.pull(2).merge()
    sheriff.ask(repo.pull(2), "!revert -m slow")
    assert 'In review 1 Revert "Add a (#2)" #3' in page()
    repo.pull(3).merge()
    assert re.findall(r"(?:Picked|Reverted) \d", page()) == ["Reverted 1"]


def test_a_draft_whose_change_was_picked_by_hand_is_no_longer_what_the_branch_lacks(
    sheriff, repo, page
):
    repo.commit("main", {"ops.py": "SCALE = 2\n"}, "Double the scale")
    source = merged(repo, "Triple", {"ops.py": "SCALE = 3\n"})
    sheriff.ask(source, f"!cherry-pick --onto {RELEASE}")
    message = f"Triple\n\n(cherry picked from commit {source.landed_sha})"
    repo.commit(RELEASE, {"ops.py": "SCALE = 3\n"}, message, MAINTAINER)
    assert page().endswith("by another commit, so this can be closed.")
    repo.pull(2).close()
    assert page().startswith(f"{RELEASE} Picked 1 Triple #2 It was closed, but the branch has")
