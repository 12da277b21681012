"""A small project with a release branch, for conversations about picks and syncs."""

import itertools
import subprocess

from tests.harness import AUTHOR

RELEASE = "release/2.7"
_topics = (f"topic-{number}" for number in itertools.count(1))


def with_release(repo):
    repo.commit("main", {"ops.py": "SCALE = 1\n", "README": "lab\n"}, "Start")
    repo.create_branch(RELEASE, "main")
    return repo


def propose(repo, title, *changes, base="main", **options):
    """An open pull request with a commit for each set of files."""
    topic = next(_topics)
    repo.create_branch(topic, base)
    for step, files in enumerate(changes, start=1):
        repo.commit(topic, files, f"{title}, step {step}", author=AUTHOR)
    return repo.open_pull(title, head=topic, base=base, author=AUTHOR, **options)


def merged(repo, title, *changes, **options):
    pull = propose(repo, title, *changes, **options)
    pull.merge("squash")
    return pull


def revert_on(repo, branch, sha, files):
    subject = repo.git("log", "-1", "--format=%s", sha)
    return repo.commit(branch, files, f'Revert "{subject}"\n\nThis reverts commit {sha}.')


def sheriffs_pulls(repo):
    return [pull for pull in repo.pulls if pull.author == "sheriff[bot]"]


def changed_by(repo, pull):
    return repo.git("diff", "--name-only", f"{pull.base_ref}...{pull.head_sha}").split()


def writes(sheriff):
    """How many times Sheriff has changed anything on GitHub, by the API or by git."""
    calls = (r for r in sheriff.github.requests if r.method != "GET" and "/app/" not in r.path)
    pushes = (r for r in sheriff.github.git_requests if r.path.endswith("git-receive-pack"))
    return len([*calls, *pushes])


def follow(instructions, repo, folder, resolve):
    """Type a comment's shell block into a fresh clone, running `resolve` where it says to."""
    script = instructions.partition("```sh\n")[2].partition("\n```")[0].split("\n")
    lines = [resolve if line.startswith("#") else line for line in script]
    identity = ["-c", "user.name=A maintainer", "-c", "user.email=m@example.com"]
    subprocess.run(["git", "clone", "-q", *identity, repo.git_dir, folder], check=True)
    typed = "\n".join(["export GIT_EDITOR=true", *lines])
    subprocess.run(["bash", "-c", typed], cwd=folder, check=True, capture_output=True)
    repo.git("version")  # so that GitHub notices the push
