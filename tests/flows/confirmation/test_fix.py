"""`!fix`, from the comment to the suggestion or the pull request."""

import pytest

from bot.store import experiments as store
from tests.flows.confirmation.lab import GOOD, TEST, UNDIAGNOSED, Lab, in_actions, local, report
from tests.flows.lab import sheriffs_pulls
from tests.harness import AUTHOR
from tests.model_server import edit

PROVED = """\
### Proved: undoing this fixes `test_scale.py::TestScale::test_double`
**This only undoes work, and is no repair.** Undo all of the change: `scale.py:2`. What those lines were meant to do is lost.

```diff
diff --git a/scale.py b/scale.py
index {blobs} 100644
--- a/scale.py
+++ b/scale.py
@@ -1,2 +1,2 @@
 def double(x):
-    return 2 + x
+    return 2 * x
```

Tested on a CPU: 4/4 runs fail at `{head}`, and 4/4 pass with the patch. Nothing newly fails in `test_scale.py`, and the audit finds no test lost.

**Next:** commit [the suggestion]({pull}#pullrequestreview-{review}), or give the diff to `git apply`.

<sub>Runner `cpu` · failed in [ci / test]({job.html_url})</sub>"""


@pytest.mark.slow
def test_a_proved_patch_is_a_suggestion_that_a_click_applies(sheriff):
    lab = Lab(sheriff, local(), UNDIAGNOSED, broken=False)
    pull = lab.propose()
    job = report(pull.add_run("ci"))
    sheriff.github.fail("POST", "/reviews", 502)

    at_first = lab.ask(pull, "!fix")
    assert pull.reviews == []  # the lost one might yet appear
    sheriff.github.fail("POST", "/reviews", 502, after_write=True)
    sheriff.let_time_pass()

    (review,), (reply,) = pull.reviews, sheriff.comments(pull)
    assert "**Next:** give the diff to `git apply`." in at_first
    blobs = "..".join(lab.repo.git("rev-parse", f"{e}:scale.py")[:7] for e in (lab.bad, lab.good))
    facts = {"head": lab.bad[:7], "pull": pull.html_url, "review": review.id, "job": job}
    assert reply == PROVED.format(blobs=blobs, **facts)
    assert (pull.head_sha, review.state) == (lab.bad, "COMMENTED")
    pull.commit_suggestions(review)
    assert lab.repo.git("show", f"{pull.head_sha}:scale.py") + "\n" == GOOD["scale.py"]


@pytest.mark.slow
def test_on_an_actions_runner_a_landed_change_gets_a_pull_request(sheriff, model_server):
    """The model's first patch is wrong, so this takes three dispatches."""
    model_server.answers = [
        edit("scale.py", "2 + x", each, "@all, fixes #1") for each in ("x", "x + x")
    ]
    lab = Lab(sheriff, f"{in_actions()}\n{model_server.config()}", UNDIAGNOSED, broken=False)
    pull = lab.propose()
    landed = pull.merge()
    lab.repo.commit("main", {"README": "Later.\n"})

    reply = lab.ask(pull, f"!fix {TEST}")
    while waiting := [run for run in lab.dispatched if run.status == "queued"]:
        waiting[0].execute()
        sheriff.let_time_pass()

    (ours,) = sheriffs_pulls(lab.repo)
    assert reply.startswith("**Queued** for the runner `fleet`.")
    assert (len(lab.dispatched), len(model_server.questions)) == (3, 2)
    assert (ours.title, ours.base_ref) == ("Fix test_double", "main")
    assert lab.repo.git("rev-parse", f"{ours.head_sha}^") == landed
    assert lab.repo.git("show", f"{ours.head_sha}:scale.py").endswith("return x + x")
    assert "**A language model wrote this patch.**" in ours.body
    assert "@all" not in ours.body
    assert "fixes #1" not in ours.body
    assert f"**Next:** review #{ours.number}, which holds this patch." in sheriff.comments(pull)[-1]


@pytest.mark.slow
def test_a_patch_is_proved_in_the_merge_that_ci_tested(sheriff):
    """Trunk has moved the lines since, and the change has a second hunk."""
    padded = "\n" * 9 + GOOD["scale.py"]
    lab = Lab(sheriff, in_actions(), UNDIAGNOSED, {"scale.py": "A = 1\n" + padded}, broken=False)
    lab.repo.commit("topic", {"scale.py": "A = 1\n" + padded.replace("*", "+"), "b.py": "B = 1\n"})
    lab.repo.commit("main", {"scale.py": "A = 1\nC = 1\n" + padded})
    pull = lab.propose()
    report(pull.add_run("ci"))

    lab.ask(pull, "!fix")
    while waiting := [run for run in lab.dispatched if run.status == "queued"]:
        waiting[0].execute()
        sheriff.let_time_pass()

    assert "As in CI, the change was merged into" in sheriff.comments(pull)[-1]
    pull.commit_suggestions(pull.reviews[0])
    assert lab.repo.git("diff", "--name-only", lab.good, pull.head_sha) == "b.py"


def test_cancelling_a_step_ends_the_search(sheriff):
    lab = Lab(sheriff, local("absent", "cuda"), UNDIAGNOSED, broken=False)
    pull = lab.propose()
    assert lab.ask(pull, f"!fix {TEST}") == (
        "**Queued** for the runner `absent`. Sheriff waits for it until TIME.\n\n"
        f"Sheriff is looking for a fix for `{TEST}` at `{lab.bad[:7]}`. "
        "This step reproduces the failure. Others may follow."
    )
    lab.ask(pull, "!cancel")
    assert sheriff.comments(pull)[0] == "**Cancelled.** `maintainer` cancelled it."
    assert store.active(sheriff.service.database, lab.repo.full_name) == []


@pytest.mark.parametrize(
    ("config", "options", "by", "reply"),
    [
        ("runners: []", {}, "maintainer", "A patch has to be proved on a runner, and none serves this repository."),
        (local(more="jobs: other"), {}, "maintainer", "A patch has to be proved on a runner, and none stands in for the job"),
        ("runners: [{name: cpu, framework: cargo}]", {}, "maintainer", "A fix can be proved only for pytest and unittest"),
        (local(), {"fork": True}, "maintainer", "This pull request comes from a fork, so its code runs only at a commit that you name"),
        (local(), {}, AUTHOR, "`!fix` needs write access"),
    ],
)  # fmt: skip
def test_what_is_refused_at_once(sheriff, config, options, by, reply):
    lab = Lab(sheriff, config, UNDIAGNOSED, broken=False)
    pull = lab.propose(**options)
    report(pull.add_run("ci"))
    assert lab.ask(pull, "!fix", by=by).startswith(reply)
    assert store.active(sheriff.service.database, lab.repo.full_name) == []
