"""Builds histories in a bare repository, one quick call to a commit."""

import os
import subprocess
from itertools import count

import pytest
from git import Git

from bot.git.repository import Repository
from bot.picking.pick import pick

ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

# The files at the start, the target's change, and a change that git crashes on when picked there.
TANGLE = (
    {"tools/hello": "hello\n", "world": "world\n"},
    {"tools/hello": None, "hello": "hello\n", "world": None},
    {"world": None, "tools/world": "world\n"},
)
crashes_git = pytest.mark.skipif(Git().version_info >= (2, 50), reason="a newer git may cope")


def git(folder, *args, stdin=b"", check=True):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")
    done = subprocess.run(
        ["git", "-C", folder, *identity, *args],
        input=stdin,
        capture_output=True,
        env=os.environ | ISOLATED,
    )
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout).removesuffix("\n")


def lines(**edits):
    """A file of thirty lines, where `l7="x"` replaces the seventh."""
    return "".join(edits.get(f"l{n}", f"line {n}") + "\n" for n in range(1, 31))


class Project:
    """Starts with `main` and `release` on one commit, which holds the file `a`."""

    def __init__(self, folder, files=None):
        git(folder.parent, "init", "--bare", "--template=", "--initial-branch=main", folder)
        self.folder = folder
        self.repository = Repository(folder, ISOLATED)
        self.clock = count(1_700_000_000, 60)
        self.tips = {}
        self.root = self.commit("main", "Start", files or {"a": lines()})
        self.branch("release", self.root)

    def git(self, *args, **options):
        return git(self.folder, *args, **options)

    def branch(self, name, sha):
        self.git("update-ref", f"refs/heads/{name}", sha)
        self.tips[name] = sha

    def commit(self, branch, message, files=None, *, merge=None, authored=None):
        """A file is text, bytes, `(mode, content)`, or None to delete it."""
        now = next(self.clock)
        stream = f"commit refs/heads/{branch}\nmark :1\nauthor Ann <ann@example.com> {authored or now} +0530\n".encode()
        stream += f"committer Cal <cal@example.com> {now} +0000\n".encode() + _data(message)
        if branch in self.tips:
            stream += f"from {self.tips[branch]}\n".encode()
        if merge:
            stream += f"merge {merge}\n".encode()
        stream += b"".join(_entry(path, file) for path, file in (files or {}).items())
        self.tips[branch] = self.git("fast-import", "--quiet", stdin=stream + b"\nget-mark :1\n")
        return self.tips[branch]

    def revert(self, branch, sha, files):
        subject = self.repository.commit(sha).subject
        return self.commit(branch, f'Revert "{subject}"\n\nThis reverts commit {sha}.\n', files)

    def pick(self, *commits, **options):
        return pick(self.repository, commits, "release", trunk="main", **options)

    def backport(self, sha, branch="release"):
        made = pick(self.repository, [sha], branch, trunk=None)
        assert made.outcome == "picked"
        self.branch(branch, made.commit)
        return made.commit

    def read(self, commit, path):
        return self.repository.read(commit, path).decode()


def _data(content):
    content = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%s\n" % (len(content), content)


def _entry(path, file):
    name = b'"%s"' % os.fsencode(path).replace(b'"', b'\\"').replace(b"\n", b"\\n")
    if file is None:
        return b"D %s\n" % name
    mode, content = file if isinstance(file, tuple) else ("100644", file)
    if mode == "160000":
        return b"M 160000 %s %s\n" % (content.encode(), name)
    return b"M %s inline %s\n%s" % (mode.encode(), name, _data(content))
