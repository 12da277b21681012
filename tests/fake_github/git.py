"""The bare repository behind a repository, through git's plumbing."""

import contextlib
import io
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ZERO = "0" * 40
_DOMAIN = "@users.noreply.example.com"
_FIELDS = "%H%x00%T%x00%P%x00%an%x00%ae%x00%at%x00%cn%x00%ce%x00%ct%x00%B"
_STATUSES = {"A": "added", "D": "removed", "R": "renamed", "T": "changed", "M": "modified"}
# Questions about commits that are named by id, whose answers never change.
_TIMELESS = re.compile(
    r"(cat-file blob|diff-tree|log|merge-base|merge-tree|rev-parse)"
    r"( -(?!-all|-branches|-tags)\S*| [0-9a-f]{40}(\.\.[0-9a-f]{40}|\^\{commit\}|:\S+)?)+"
    r"|ls-tree -l -z [0-9a-f]{40} -- .*"
)
_CONFIG = """
[core]
    fsync = none
[gc]
    auto = 0
[receive]
    autogc = false
    hideRefs = refs/pull
[http]
    receivepack = true
[uploadpack]
    allowFilter = true
    allowAnySHA1InWant = true
"""


class Conflict(Exception):
    pass


@dataclass(frozen=True)
class Person:
    name: str
    email: str
    time: int

    @property
    def login(self):
        return self.email.removesuffix(_DOMAIN) if self.email.endswith(_DOMAIN) else None


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: list
    author: Person
    committer: Person
    message: str


@dataclass(frozen=True)
class Change:
    path: str
    previous_path: str | None
    status: str
    blob: str
    patch: str | None

    def count(self, sign):
        return sum(line.startswith(sign) for line in (self.patch or "").split("\n"))


def environment(author="GitHub", committer="GitHub"):
    """Nothing of the developer's own git settings reaches the server."""
    return {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": author,
        "GIT_AUTHOR_EMAIL": author + _DOMAIN,
        "GIT_COMMITTER_NAME": committer,
        "GIT_COMMITTER_EMAIL": committer + _DOMAIN,
    }


class Git:
    def __init__(self, folder):
        self.folder = folder
        self._answers = {}
        self._commits = {}  # each that a log has shown

    @classmethod
    def create(cls, folder, source=None):
        git = cls(folder)
        folder.mkdir(parents=True)
        if source:
            git("clone", "--quiet", "--bare", "--template=", Path(source).resolve(), ".")
        else:
            git("init", "--quiet", "--bare", "--template=")
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        with (folder / "config").open("a") as config:
            config.write(_CONFIG)
        return git

    def __call__(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        if done.returncode:
            raise RuntimeError(f"{' '.join(done.args)}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace").removesuffix("\n")

    def attempt(self, *arguments, stdin=b"", **identities):
        command = ["git", *map(str, arguments)]
        asked = " ".join(command[1:])
        if known := self._answers.get((asked, stdin)):
            return known
        env = environment(**identities)
        done = subprocess.run(command, cwd=self.folder, env=env, input=stdin, capture_output=True)
        if not done.returncode and _TIMELESS.fullmatch(asked):
            self._answers[asked, stdin] = done
        return done

    def refs(self, *under):
        """As `for-each-ref` lists them, but from the files: nothing is asked for more often."""
        found, packed = {}, self.folder / "packed-refs"
        if packed.exists():
            rows = re.findall(r"(?m)^(\w{40}) (.+)", os.fsdecode(packed.read_bytes()))
            found = {ref: sha for sha, ref in rows}
        wanted = tuple(f"{each}/" for each in under or ("refs/heads", "refs/tags"))
        root = f"{self.folder}/"
        for folder, _, names in (level for top in wanted for level in os.walk(root + top)):
            for path in (os.path.join(folder, name) for name in names):  # noqa: PTH118
                if not path.endswith(".lock"):  # and it may be deleted just now
                    with contextlib.suppress(FileNotFoundError), io.FileIO(path) as file:
                        found[path.removeprefix(root)] = file.read().decode().strip()
        return {ref: found[ref] for ref in sorted(found) if ref.startswith(wanted)}

    def resolve(self, revision):
        """The commit that a branch, tag or id names, or None."""
        if revision in self._commits:
            return revision
        done = self.attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def read(self, revision, path):
        done = self.attempt("cat-file", "blob", f"{revision}:{path}")
        return None if done.returncode else done.stdout

    def entries(self, revision, path):
        """(kind, id, size, path) of a file or, if the path ends in a slash, of all in a folder."""
        listing = self.attempt("ls-tree", "-l", "-z", revision, "--", path).stdout.decode()
        rows = (line.split(maxsplit=4) for line in listing.split("\0")[:-1])
        return [(kind, sha, int(size.strip("-") or 0), name) for _, kind, sha, size, name in rows]

    def contains(self, descendant, ancestor):
        known = self._commits.get(descendant)
        if known and ancestor in known.parents:
            return True
        return self.attempt("merge-base", "--is-ancestor", ancestor, descendant).returncode == 0

    def merge_base(self, one, other):
        return self.attempt("merge-base", one, other).stdout.decode().strip() or None

    def log(self, *arguments):
        fields = self("log", "-z", f"--format={_FIELDS}", *arguments).split("\0")
        commits = [_commit(*fields[start : start + 10]) for start in range(0, len(fields) - 1, 10)]
        self._commits |= {commit.sha: commit for commit in commits}
        return commits

    def show(self, sha):
        return self._commits.get(sha) or self.log("-1", sha)[0]

    def changes(self, *revisions):
        """What differs between two commits, or between one commit and its parent."""
        options = ("-r", "-M", "--root", "--no-commit-id", "--raw", "--patch", "-z")
        raw, _, patches = self("diff-tree", *options, *revisions).partition("\0\0")
        fields, patches = iter(raw.split("\0") if raw else ()), iter(patches.split("\ndiff --git "))
        return [_change(line, fields, patches) for line in fields]

    def paths(self, shas):
        """The (status letter, path) pairs that each commit changes, in one process."""
        options = ("--stdin", "-r", "--root", "--diff-merges=first-parent", "--name-status", "-z")
        output = self("diff-tree", *options, stdin="".join(f"{sha}\n" for sha in shas).encode())
        fields, found, current = iter(output.split("\0")[:-1]), {}, []
        for field in fields:
            if len(field) == 1:
                current.append((field, next(fields)))
            else:
                current = found[field] = []
        return found

    def commit(self, branch, parent, files, message, author):
        """Put a commit on a branch, in one process."""
        who = f"{author} <{author}{_DOMAIN}> {int(time.time())} +0000"
        script = f"commit refs/heads/{branch}\ncommitter {who}\n".encode()
        script += _data(message.rstrip("\n") + "\n")
        script += f"from {parent}\n".encode() if parent else b""
        for path, content in files.items():
            if content is None:
                script += f"D {path}\n".encode()
            else:
                script += f"M 100644 inline {path}\n".encode() + _data(content)
        self("fast-import", "--quiet", stdin=script)

    def merge(self, base, head, message, *, squash=False, **identities):
        merged = self.attempt("merge-tree", "--write-tree", base, head)
        if merged.returncode:
            raise Conflict
        parents = ("-p", base) if squash else ("-p", base, "-p", head)
        tree, text = merged.stdout.decode().strip(), message.rstrip("\n") + "\n"
        return self("commit-tree", tree, *parents, stdin=text.encode(), **identities)

    def rebase(self, base, head):
        """As GitHub rebases: every commit gets a new id, and empty ones are dropped."""
        tree = Git(Path(tempfile.mkdtemp(dir=self.folder.parent)))
        self("worktree", "add", "--detach", tree.folder, head)
        try:
            options = ("--force-rebase", "--no-keep-empty", "--empty=drop")
            if tree.attempt("rebase", *options, base).returncode:
                raise Conflict
            return tree("rev-parse", "HEAD")
        finally:
            self("worktree", "remove", "--force", tree.folder)


def _data(content):
    data = content.encode() if isinstance(content, str) else content
    return b"data %d\n%s\n" % (len(data), data)


def _commit(sha, tree, parents, *rest):
    author, committer = (Person(*rest[at : at + 2], int(rest[at + 2])) for at in (0, 3))
    return Commit(sha, tree, parents.split(), author, committer, rest[6].rstrip("\n"))


def _change(line, fields, patches):
    _, _, old_blob, new_blob, status = line.split()
    previous_path = next(fields) if status[0] == "R" else None
    if status == "T":  # git prints a changed type as a deletion and a creation
        next(patches)
    _, marker, hunks = next(patches).partition("\n@@")
    blob = old_blob if status == "D" else new_blob
    patch = f"@@{hunks}" if marker else None
    return Change(next(fields), previous_path, _STATUSES[status[0]], blob, patch)
