"""`make demo`: the real server, real git and real torch tests, against the local GitHub."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import scenarios
from tests.actions import Step, execute, report
from tests.fake_github import FakeGitHub
from tests.flows.lab import RELEASE, merged, propose
from tests.flows.reverts.autorevert import AUTOREVERT, revert_comment
from tests.harness import AUTHOR, MAINTAINER, visible
from tests.processes import BIN, serving, settings, wait_for
from tests.scenarios.parts import QUICK_START

CONFIG = f"""
repositories:
  acme/kernels:
  acme/ops:
    diagnosis: {{automatic: false}}
    confirmation:
      rerun_on_trunk: [test]
  acme/lab:
    trunk:
      watch: false  # here another bot does the reverting
    sync:
      {RELEASE}:
        milestones: ["2.7.1"]
runners:
  - name: this-machine
    sandbox: none
    jobs: ["linux*"]
"""
FUNCTIONS = """\
def double({x}):
    return {x} * 2


def negate({x}):
    return -{x}


def halve({x}):
    return {x} {divided} 2
"""
OPS = {
    "ops.py": FUNCTIONS.format(x="x", divided="/"),
    "test_ops.py": "from ops import halve\n\n\ndef test_halve():\n    assert halve(3) == 1.5\n",
}
SHERIFF = "sheriff[bot]"
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # those installed are for Sheriff's own tests


def main():
    print("GitHub here is a local stand-in on 127.0.0.1: nothing reaches github.com.")
    print("The server, git and the tests are real.")
    with tempfile.TemporaryDirectory() as name, FakeGitHub(Path(name, "github")) as github:
        folder = Path(name)
        truth = scenarios.build("collision", folder / "lab", QUICK_START)
        repo = before_the_culprit(github, "acme/lab", folder / "lab", truth)
        serve = [BIN / "sheriff", "serve", "--host", "127.0.0.1"]
        with serving(github, serve, settings(github, folder, CONFIG) | NO_PLUGINS, folder):
            cherry_pick(repo)
            device = autorevert(repo, folder)
            confirm(github)
            sync(repo)
            audit(github, folder)
        assert not github.violations, github.violations
    print(f"\nDone. GitHub was a local stand-in, and the tests ran on {device}.")


def cherry_pick(repo):
    heading("A comment becomes a cherry-pick")
    pr = merged(repo, "Add a licence", {"LICENSE": "MIT\n"})
    say(pr, MAINTAINER, f"!cherry-pick --onto {RELEASE}")
    show(reply_on(pr, "Created branch"))
    backport = repo.pulls[-1]
    quote(f"{SHERIFF} opened #{backport.number}: {backport.title}", backport.body)
    quote("Its commit", repo.git("log", "-1", "--format=Author: %an%n%n%B", backport.head_sha))
    quote(f"The description of #{pr.number} is now", pr.body)


def autorevert(repo, folder):
    heading("An automatic revert gets a confirmed diagnosis")
    pr = repo.open_pull("Run TestOps on every device type", head="every-device", author=AUTHOR)
    landed = pr.land()
    print(f"#{pr.number} landed as {landed[:7]}. Running its tests, as CI would...")
    job = repo.add_run(landed).add_job(
        "linux / test (default, 1, 1, local)", log=ci_log(repo, folder)
    )
    say(pr, AUTOREVERT, revert_comment(job, "tests/test_ops.py::test_relu"))
    comment = reply_on(pr, "### ")
    show(comment, visible(comment).partition("\n<details>")[0])
    reply_on(pr, "### The revert is ")
    wait_for(lambda: "colliding names" in comment.body, "the list of names")
    show(comment, verb="edited that comment")
    assert comment.body.startswith("### The revert is legitimate: ")
    return re.search(r"confirmed on (.+?): \d", comment.body)[1]


def confirm(github):
    repo = github.create_repository("acme/ops")
    repo.grant(MAINTAINER, "write")
    repo.commit("main", OPS)
    green = execute(OPS, [Step("Test", "python -m pytest")])
    for number in range(8):
        end(repo.add_run(repo.commit("main", {"NEWS": str(number)}), "ci"), "test", green)
    change = {"ops.py": FUNCTIONS.format(x="value", divided="//")}
    red = execute(OPS | change, [Step("Test", "python -m pytest")])

    heading("With no runner, CI's own job is run again")
    pr = propose(repo, "Give the arguments a better name", change)
    end(pr.add_run("ci"), "test", red)
    say(pr, MAINTAINER, "!confirm")
    show(reply_on(pr, "**Re-running**"))

    def serve_reruns():
        for run in (each for each in repo.runs if each.status == "queued"):
            files = OPS | change if run.head_sha == pr.head_sha else OPS
            print(f"CI runs the job again at {run.head_sha[:7]}.", flush=True)
            end(run, "test", execute(files, [Step("Test", "python -m pytest")]))
        return pr.comments[-1].body.startswith("### ")

    wait_for(serve_reruns, "the verdict")
    show(reply_on(pr, "### Confirmed"), verb="edited that comment")

    heading("On a runner, it goes on to the guilty line")
    pr = propose(repo, "Rename the arguments", change)
    end(pr.add_run("ci"), "linux / test", red)
    say(pr, MAINTAINER, "!confirm")
    show(verdict := reply_on(pr, "### Confirmed"))
    assert "**The guilty lines:** [ops.py:9-10]" in visible(verdict)

    heading("A patch is offered once a run has proved it")
    say(pr, MAINTAINER, "!fix")
    show(reply_on(pr, "### Proved"))
    (review,) = pr.reviews
    (suggestion,) = review.comments
    quote(f"{SHERIFF} suggested, on {suggestion['path']}", suggestion["body"])


def end(run, job, steps):
    report(run, job, steps)
    run.complete()


def sync(repo):
    heading("A release branch catches up with its milestone")
    for title, files in (
        ("Add a changelog", {"NEWS": "0.2\n"}),
        ("Reword", {"README.md": "lab\n"}),
    ):
        pr = merged(repo, title, files)
        pr.set_milestone("2.7.1")
    say(pr, MAINTAINER, "!sync")
    show(reply_on(pr, "Synced"))
    issue = repo.issues[-1]
    quote(f"{SHERIFF} opened #{issue.number}: {issue.title}", visible(issue))


def audit(github, folder):
    heading("An audit catches a collision that only CUDA machines would meet")
    truth = scenarios.build("collision-cuda", folder / "kernels", QUICK_START)
    repo = before_the_culprit(github, "acme/kernels", folder / "kernels", truth)
    pr = repo.open_pull("Run TestOps on every device type", head="every-device", author=AUTHOR)
    print("CUDA is only simulated here: the audit lists test names, and runs no test.")
    say(pr, MAINTAINER, "!audit")
    reply = reply_on(pr, "### ")
    show(reply)
    assert all(name in reply.body for name in truth["details"]["collisions"])


def before_the_culprit(github, name, source, truth):
    """The scenario's repository, with its guilty commit still on a branch."""
    repo = github.create_repository(name, source=source)
    repo.grant(MAINTAINER, "write")
    repo.git("update-ref", "refs/heads/main", f"{truth['culprit']}^")
    repo.create_branch(RELEASE, truth["good"])
    repo.create_branch("every-device", truth["culprit"])
    return repo


def ci_log(repo, folder):
    subprocess.run(["git", "clone", "--quiet", repo.git_dir, folder / "ci"], check=True)
    command, env = [sys.executable, "-m", "pytest"], os.environ | NO_PLUGINS
    pytest = subprocess.run(command, cwd=folder / "ci", env=env, capture_output=True)
    assert pytest.returncode, "The scenario's tests should fail."
    return pytest.stdout.decode()


def say(thread, login, text):
    show(thread.comment(login, text))


def reply_on(thread, opening):
    def reply():
        ours = (comment for comment in thread.comments if comment.author == SHERIFF)
        return next((comment for comment in ours if comment.body.startswith(opening)), None)

    return wait_for(reply, f"a comment that starts with {opening!r}")


def heading(text):
    print(f"\n\n{text}\n{'=' * len(text)}")


def show(comment, text=None, verb="commented"):
    quote(f"{comment.author} {verb} on #{comment.issue.number}", text or visible(comment))


def quote(caption, text):
    print(f"\n{caption}:", *(f"  | {line}" for line in text.split("\n")), sep="\n", flush=True)


if __name__ == "__main__":
    main()
