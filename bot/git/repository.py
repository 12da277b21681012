"""A git repository on disk, bare or not. Nothing here touches a work tree or an index."""

import os
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from git import Git

from bot.errors import BadInput

# GitPython adds to our own environment, so what git must not see has to be blanked by name.
SECRETS = (
    "GITHUB_PRIVATE_KEY",
    "GITHUB_TOKEN",
    "GITHUB_WEBHOOK_SECRET",
    "DATABASE_URL",
    "SHERIFF_DASHBOARD_PASSWORD",
    "SHERIFF_MODEL_KEY",
)
QUIET = dict.fromkeys(SECRETS, "") | {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
OLDEST_GIT = (2, 39)


class GitFailed(Exception):
    """git exited with a status that the caller did not expect."""


@dataclass(frozen=True)
class Output:
    status: int
    data: bytes
    errors: str

    @property
    def text(self) -> str:
        """Standard output less its last newline. Bytes that aren't UTF-8 survive a round trip."""
        return os.fsdecode(self.data).removesuffix("\n")


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    message: str
    authored: str = ""  # address and time, which a rebase or a cherry-pick keeps

    @property
    def authored_at(self) -> int:
        return int(self.authored.rpartition(" ")[2] or 0)

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


@dataclass(frozen=True)
class Repository:
    git_dir: Path
    # Added to every call: a partial clone may need the remote's credentials at any moment.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The repository that holds `folder`."""
        found = _git("-C", str(folder), "rev-parse", "--absolute-git-dir")
        if found.status:
            reason = found.errors.partition("\n")[0].removeprefix("fatal: ")
            raise BadInput(f"Can't open {folder}: {reason}. Name a git repository with --repo.")
        return cls(Path(found.text))

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        allow: Collection[int] = (0,),
    ) -> Output:
        """Run git. Names that a user chose go through `resolve` first, and paths after `--`."""
        environment = {**self.env, **(env or {})}
        done = _git(f"--git-dir={self.git_dir}", *args, stdin=stdin, env=environment, cwd=cwd)
        if done.status not in allow:
            raise GitFailed(f"git {args[0]} exited {done.status}: {done.errors}")
        return done

    def find(self, revision: str) -> str | None:
        """The full id of the commit that `revision` names, if any."""
        if "\0" in revision or revision.startswith("^"):
            return None
        arguments = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = self.run("rev-parse", *arguments, allow=(0, 1, 128))
        return None if found.status else found.text

    def resolve(self, revision: str) -> str:
        if sha := self.find(revision):
            return sha
        raise BadInput(f"No commit is named {revision!r}. Check the spelling, or fetch it first.")

    def resolve_each(self, revisions: Sequence[str]) -> list[str]:
        """Like `resolve`, but in one call when every name is good."""
        asked = os.fsencode("".join(f"{revision}^{{commit}}\n" for revision in revisions))
        batch = self.run("cat-file", "--batch-check=%(objectname)", stdin=asked, allow=(0, 128))
        shas = batch.text.split("\n")
        if len(shas) == len(revisions) and all(map(str.isalnum, shas)) and b"\0" not in asked:
            return shas
        return [self.resolve(revision) for revision in revisions]

    def commit(self, sha: str) -> Commit:
        return self.log("--max-count=1", sha)[0]

    def log(self, *selection: str, stdin: bytes = b"") -> list[Commit]:
        """The commits that `git rev-list` selects, in its order."""
        shape = ("--no-commit-header", "--encoding=UTF-8", "--format=%H%n%P%n%ae %at%n%B%x00")
        records = self.run("rev-list", *shape, *selection, stdin=stdin).data
        fields = (
            each.split("\n", 3) for each in records.decode(errors="replace").split("\0\n")[:-1]
        )
        return [
            Commit(sha, tuple(parents.split()), message, authored)
            for sha, parents, authored, message in fields
        ]

    def commits(self, shas: Iterable[str]) -> list[Commit]:
        """Those of `shas` that are here, once each and in order. A partial clone fetches none."""
        names = "".join(f"{sha}\n" for sha in shas).encode()
        lenient = ("--no-walk=unsorted", "--ignore-missing", "--missing=allow-any")
        return self.log(*lenient, "--stdin", stdin=names) if names else []

    def merged_by(self, merge: Commit) -> list[Commit]:
        """The commits that a merge brought in, newest first."""
        first, *others = merge.parents or [""]
        return self.log(*others, f"^{first}", "--") if others else []

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.run("merge-base", "--is-ancestor", older, newer, allow=(0, 1)).status

    def merge_base(self, one: str, other: str) -> str | None:
        return self.run("merge-base", one, other, allow=(0, 1)).text or None

    def are_unrelated(self, one: str, other: str) -> bool:
        """Whether they share no history. A shallow clone can't tell."""
        if self.merge_base(one, other):
            return False
        return self.run("rev-parse", "--is-shallow-repository").text == "false"

    def diff(self, base: str, head: str) -> str:
        """A unified diff, which plumbing keeps free of the user's diff settings."""
        patch = self.run("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", base, head)
        return patch.data.decode(errors="replace")

    def read(self, sha: str, path: str) -> bytes | None:
        """A file as it is in a commit, if it is there."""
        found = self.run("cat-file", "blob", f"{sha}:{path}", allow=(0, 128))
        return None if found.status else found.data

    def read_text(self, sha: str, path: str) -> str | None:
        content = self.read(sha, path)
        return None if content is None else content.decode(errors="replace")


def git_version() -> tuple[int, ...]:
    return Git().version_info


def _git(
    *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Output:
    with tempfile.TemporaryFile() if stdin else nullcontext() as given:
        if given:
            given.write(stdin)
            given.seek(0)
        status, data, errors = Git(cwd).execute(
            ["git", *args],
            istream=given,
            env=QUIET | dict(env or {}),
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
    return Output(status, data, errors)
