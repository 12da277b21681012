from tests.flows.lab import RELEASE, merged, propose, sheriffs_pulls
from tests.harness import STRANGER

PICK = f"!cherry-pick --onto {RELEASE}"
LABEL = f"cherry-pick:{RELEASE}"
WAITING = "Once this lands, Sheriff will pick it onto `release/2.7`."


def test_a_request_before_the_merge_waits_for_it(sheriff, repo):
    pr = propose(repo, "Add a", {"a": "a\n"})
    assert sheriff.ask(pr, f"{PICK} release/2.77") == (
        f"{WAITING}\n\nThere is no branch `release/2.77`. Did you mean `release/2.7`?"
    )
    pr.land()
    sheriff.settle()
    (reply,) = sheriff.comments(pr)
    assert reply.startswith("Created branch ")
    assert len(sheriffs_pulls(repo)) == 1


def test_a_merge_bot_may_close_before_it_pushes(sheriff, repo):
    pr = propose(repo, "Add a", {"a": "a\n"})
    sheriff.ask(pr, PICK)
    pr.close("pytorchmergebot")
    sheriff.settle()
    assert sheriff.comments(pr) == [
        "This was closed without landing. "
        "If it lands after all, Sheriff will pick it onto `release/2.7`."
    ]
    repo.commit("main", {"a": "a\n"}, f"Add a (#1)\n\nPull Request resolved: {pr.html_url}")
    sheriff.settle()
    assert len(sheriffs_pulls(repo)) == 1


def test_a_label_picks_at_once_on_the_merge_or_when_there_is_room(sheriff, repo):
    done, later = merged(repo, "Add a", {"a": "a\n"}), propose(repo, "Add b", {"b": "b\n"})
    done.label(f"Cherry-pick: {RELEASE}")
    later.label(LABEL)
    sheriff.settle()
    assert sheriff.comments(later) == [WAITING]
    later.merge()
    sheriff.settle()
    assert [pull.title[-5:] for pull in sheriffs_pulls(repo)] == ["Add a", "Add b"]

    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{schedule: '0 6 * * *', max_open_prs: 2}}}}")
    third = merged(repo, "Add c", {"c": "c\n"})
    third.label(LABEL)
    sheriff.settle()
    assert sheriff.comments(third) == [
        "`release/2.7` already has 2 pull requests of Sheriff's open, so this one waits its turn "
        f"in the branch's sync. To pick it now, comment `{PICK}`."
    ]


def test_removing_the_label_withdraws_the_request(sheriff, repo):
    heard, unheard = (propose(repo, f"Add {name}", {name: "x\n"}) for name in "ab")
    heard.label(LABEL), unheard.label(LABEL)
    sheriff.settle()
    heard.unlabel(LABEL)
    unheard.labels.remove(LABEL)  # with no event
    unheard.merge()
    sheriff.settle()
    withdrawn = ["The label was removed, so this will not be picked onto `release/2.7`."]
    assert sheriff.comments(heard) == sheriff.comments(unheard) == withdrawn
    assert sheriffs_pulls(repo) == []


def test_a_label_needs_write_access(sheriff, repo):
    repo.grant(STRANGER, "triage")
    pr = merged(repo, "Add a", {"a": "a\n"})
    pr.label(LABEL, by=STRANGER)
    sheriff.settle()
    assert "only from someone with write access" in sheriff.comments(pr)[0]
    assert sheriffs_pulls(repo) == []
