"""The server's cached bare clone of one repository, and all that passes between it and GitHub."""

import fcntl
import hashlib
import logging
import re
import shutil
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

from bot.errors import BadInput, TryLater
from bot.git.rejections import rejection
from bot.git.repository import GitFailed, Output, Repository

_UNREACHABLE = re.compile(
    "unable to access|RPC failed|early EOF|hung up unexpectedly|could not read Username"
    "|Authentication failed|expected flush"
)
_ABSENT = re.compile("couldn't find remote ref|not our ref|unadvertised object")
_FORBIDDEN = re.compile("returned error: 403|repository '.*' not found")
_HICCUP = re.compile(r"(returned error:|HTTP) 5\d\d")
_TRIES_AT_A_READ = 3
_PLAIN_BRANCH = re.compile(r"\w+([-/]\w+|\.\d\w*)*")  # which git need not be asked about

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mirror:
    """Commits of an upstream can be fetched into it too: pass that repository's `url`."""

    folder: Path
    url: str
    token: Callable[[], str | None]
    has_workflow_token: bool = field(default=False, kw_only=True)

    @property
    def repository(self) -> Repository:
        return Repository(self.folder)

    def branches(self, url: str | None = None) -> dict[str, str]:
        """Each branch's tip, as it is on GitHub now."""
        with self._locked():
            listing = self._read("ls-remote", "--heads", "--", url or self.url)
        _check(listing)
        rows = (row.split("\trefs/heads/") for row in listing.text.split("\n") if row)
        return {name: sha for sha, name in rows}

    def fetch_branch(self, name: str, url: str | None = None) -> str | None:
        """The branch's tip, or None if there is no such branch."""
        if not self._can_be_a_branch(name):
            return None
        return self._fetch(f"refs/heads/{name}", url)

    def fetch_tag(self, name: str, url: str | None = None) -> str | None:
        """The commit that it names, or None if there is no such tag."""
        return self._fetch(f"refs/tags/{name}", url) if self._can_be_a_branch(name) else None

    def fetch_pull(self, number: int, url: str | None = None) -> str | None:
        return self._fetch(f"refs/pull/{number}/head", url)

    def fetch_commit(self, sha: str, url: str | None = None) -> str | None:
        """`sha` is a full id. GitHub serves its forks' commits too, so this proves no trust."""
        if not re.fullmatch("[0-9a-f]{40}", sha):
            return None
        return self.repository.find(_local_ref(url or self.url, sha)) or self._fetch(sha, url)

    def push(self, sha: str, branch: str, replacing: str | None = None) -> None:
        """Create the branch; or move it, but only if it still stands at `replacing`."""
        if not self._can_be_a_branch(branch):
            raise BadInput(
                f"`{branch}` can't be a branch's name. Correct it in Sheriff's settings."
            )
        self._send(sha, branch, replacing)

    def delete(self, branch: str, standing_at: str) -> None:
        self.push("", branch, replacing=standing_at)

    def fetch_ref(self, ref: str) -> str | None:
        return self._fetch(ref, None)

    def swap(self, ref: str, sha: str, replacing: str | None) -> None:
        """Point a ref at `sha`, but only if it stands at `replacing`, or is absent for None."""
        lease = f"--force-with-lease={ref}:{replacing or ''}"
        pushed = self._remote("push", "--porcelain", lease, "--", self.url, f"{sha}:{ref}")
        self._check_push(pushed, ref.removeprefix("refs/heads/"))

    def borrow_from(self, clone: Repository) -> None:
        """Fetch only what that clone lacks. One with gaps would claim commits that it has not."""
        is_shallow = clone.run("rev-parse", "--is-shallow-repository").text == "true"
        if not (is_shallow or clone.run("config", "--get-regexp", "promisor", allow=(0, 1)).text):
            objects = clone.run("rev-parse", "--path-format=absolute", "--git-path", "objects").data
            with self._locked():
                (self.folder / "objects/info/alternates").write_bytes(objects)

    def unpublished(self, tip: str) -> list[str]:
        """The commits up to `tip` that were made here and never fetched, oldest first."""
        walk = ("--reverse", "--topo-order", tip, "--not", "--glob=refs/fetched/*", "--")
        return self.repository.run("rev-list", *walk).text.split()

    def stage(self, sha: str, ref: str) -> None:
        """Hand GitHub a commit's objects, under a ref that is no branch and so starts no CI."""
        self._check_push(self._remote("push", "--porcelain", "--", self.url, f"+{sha}:{ref}"), ref)

    def unstage(self, ref: str) -> None:
        """Fetch what the ref has come to hold, and delete it."""
        self._fetch(ref, None)
        self.repository.run("update-ref", "-d", _local_ref(self.url, ref))
        self.stage("", ref)

    def discard_if_damaged(self) -> None:
        """It is only a cache: the next fetch makes it anew."""
        with self._locked():
            if self.repository.run("fsck", "--no-dangling", allow=range(256)).status:
                shutil.rmtree(self.folder)

    def _send(self, sha: str, branch: str, replacing: str | None) -> None:
        """The one write that git makes to a branch."""
        self.swap(f"refs/heads/{branch}", sha, replacing)

    def _check_push(self, done: Output, name: str) -> None:
        said = f"{done.text}\n{done.errors}"
        if done.status and (error := rejection(name, said, self.has_workflow_token)):
            raise error
        _check(done)

    def _can_be_a_branch(self, name: str) -> bool:
        if name.startswith("-") or not name.isprintable():
            return False
        if _PLAIN_BRANCH.fullmatch(name):
            return True
        return not self.repository.run(
            "check-ref-format", f"refs/heads/{name}", allow=(0, 1)
        ).status

    def _fetch(self, source: str, url: str | None) -> str | None:
        url = url or self.url
        local = _local_ref(url, source)
        with self._locked():
            (self.folder / f"{local}.lock").unlink(missing_ok=True)  # left by a killed worker
            fetched = self._read("fetch", "--quiet", "--no-tags", "--", url, f"+{source}:{local}")
            if fetched.status and _ABSENT.search(fetched.errors):
                return None
            if "shallow roots are not allowed" in fetched.errors:  # though git exits with 0
                raise BadInput(
                    f"The repository at `{url}` is shallow, so Sheriff can't see its history. "
                    "Name a full copy of it, or push the rest after `git fetch --unshallow`."
                )
            _check(fetched)
            # Not from FETCH_HEAD: a killed worker's git lives on, and may be writing there too.
            return self.repository.run("rev-parse", "--verify", f"{local}^{{commit}}").text

    def _read(self, *args: str) -> Output:
        """A job makes dozens of requests, so it can't start again for each one that fails."""
        for _ in range(_TRIES_AT_A_READ):
            done = self._remote(*args)
            if not (done.status and _HICCUP.search(done.errors)):
                break
        return done

    def _remote(self, *args: str) -> Output:
        settings = {"credential.helper": "", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "300"}
        if token := self.token():
            # In the environment, for this host alone: a URL's token ends up in files and errors.
            basic = b64encode(f"x-access-token:{token}".encode()).decode()
            settings[f"http.{urljoin(self.url, '/')}.extraHeader"] = f"Authorization: Basic {basic}"
        env = {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return self.repository.run(*args, env=env, allow=range(256))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the clone against other jobs and processes, making it first if need be."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with self.folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.folder.exists():
                self.repository.run(
                    "init", "--quiet", "--bare", "--template=", "--object-format=sha1"
                )
            yield


def _local_ref(url: str, source: str) -> str:
    """A hash, so that a deleted branch `a` is never in the way of a new `a/b`."""
    return f"refs/fetched/{hashlib.sha256(f'{url} {source}'.encode()).hexdigest()[:32]}"


def _check(done: Output) -> None:
    if done.status and _FORBIDDEN.search(done.errors):
        raise BadInput(
            "GitHub won't let Sheriff fetch from that repository. "
            "Install the App on it, with access to Contents, and ask again."
        )
    if done.status and _UNREACHABLE.search(done.errors):
        log.warning("git: %s", done.errors)  # it may be a proxy, or a certificate
        raise TryLater("git could not reach GitHub.")
    if done.status:
        raise GitFailed(done.errors)
