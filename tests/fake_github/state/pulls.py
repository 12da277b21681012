"""Pull requests, and each way in which one lands."""

import re
import time
from dataclasses import dataclass, field

from tests.fake_github.git import Conflict
from tests.fake_github.payloads import accounts, commits
from tests.fake_github.payloads import pulls as payloads
from tests.fake_github.refusals import Refusal, invalid
from tests.fake_github.state import pushes
from tests.fake_github.state.acting import action
from tests.fake_github.state.issues import Issue

_QUEUE = "github-merge-queue[bot]"


@dataclass(frozen=True)
class Comparison:
    commits: list
    changes: list
    test_merge: str | None


@dataclass(eq=False)
class Review:
    pull: object
    id: int
    author: str
    state: str
    body: str
    commit: str
    reacted: list = field(default_factory=list)
    created_at: float = field(default_factory=time.time)
    comments: list = field(default_factory=list)  # on lines, as the API was given them


@dataclass(frozen=True)
class MergeGroup:
    branch: str
    head_sha: str
    base_sha: str


class Pull(Issue):
    is_pull = True

    def __init__(self, repo, title, body, author, head_repo, head_ref, base_ref, draft):
        super().__init__(repo, title, body, author)
        self.head_repo, self.head_ref, self.base_ref = head_repo, head_ref, base_ref
        self.head_sha = head_repo.branches.get(head_ref)
        self.base_sha = repo.branches.get(base_ref)  # as on GitHub, it lags behind the branch
        self.draft = draft
        self.merged = False
        self.merged_by = self.landed_sha = self.merge_group = None
        self.requested_reviewers, self.reviews, self.landed_commits = [], [], []
        self.url = f"{repo.url}/pulls/{self.number}"
        self._check_openable()
        self._compare()

    @property
    def head_label(self):
        return f"{self.head_repo.owner}:{self.head_ref}"

    @property
    def merge_commit_sha(self):
        return self.landed_sha if self.merged else self.comparison.test_merge

    def push(self, files, message="Address the review", author=None):
        """Add a commit to the head branch, wherever that lives."""
        return self.head_repo.commit(self.head_ref, files, message, author or self.author)

    def add_run(self, workflow="pull", **options):
        """Start CI on the head commit."""
        options = {"event": "pull_request", "actor": self.author, **options}
        return self.repo.add_run(self.head_sha, workflow, branch=self.head_ref, **options)

    @action
    def merge(self, method="squash", by="maintainer", message=None):
        if self.state != "open" or self.draft:
            raise Refusal(405, "Pull Request is not mergeable")
        sha = self._merge_commit(method, self._base_tip(), by, message)
        self._land_as_merged(sha, by)
        return sha

    @action
    def land(self, by="pytorchmergebot", message=None):
        """A merge bot's push, which closes the pull request and leaves `merged` false."""
        message = message or (
            f"{self.title} (#{self.number})\n\n{self.body}\n"
            f"Pull Request resolved: {self.html_url}\n"
            f"Approved by: {self.repo.github.web_url}/maintainer"
        )
        sha = self.landed_sha = self.repo.store.merge(
            self._base_tip(), self.head_sha, message, squash=True, author=self.author, committer=by
        )
        self.repo.move_ref(f"refs/heads/{self.base_ref}", sha, by)
        self.close(by, sha)
        return sha

    @action
    def enqueue(self, method="squash", by="maintainer"):
        """Join the merge queue, behind whatever is in it. CI runs on the group's `head_sha`."""
        ahead = [each.merge_group for each in self.repo.pulls if each.merge_group]
        ahead = [each for each in ahead if each.branch.startswith(self._queue_prefix())]
        tips = {each.head_sha for each in ahead} - {each.base_sha for each in ahead}
        base = tips.pop() if tips else self._base_tip()
        branch = f"{self._queue_prefix()}{self.number}-{base}"
        group = self.merge_group = MergeGroup(branch, self._merge_commit(method, base, by), base)
        self.record("added_to_merge_queue", by)
        self.announce("enqueued", by)
        self.repo.create_branch(branch, group.head_sha, _QUEUE)
        self._announce_group(group, "checks_requested", by)
        return group

    @action
    def merge_from_queue(self, by="maintainer"):
        """Land the very commit that the queue tested."""
        group = self.merge_group or self.enqueue(by=by)
        assert self._base_tip() == group.base_sha, "the base moved, or another is ahead"
        self._land_as_merged(group.head_sha, by)
        self._leave_queue("merged", "MERGE")
        return group.head_sha

    @action
    def dequeue(self):
        self._leave_queue("dequeued", "CI_FAILURE")

    @action
    def reopen(self, by="maintainer"):
        if self.state == "open":
            return
        tip = self.head_repo.branches.get(self.head_ref)
        if self.merged or tip is None:
            reason = f"The {self.head_ref} branch has been deleted."
            reason = "The pull request has been merged." if self.merged else reason
            raise invalid(
                "PullRequest", field="state", message=f"state cannot be changed. {reason}"
            )
        self.head_sha = tip
        self._compare()
        super().reopen(by)

    @action
    def set_draft(self, draft, by=None):
        self.draft = draft
        self.record("convert_to_draft" if draft else "ready_for_review", by or self.author)
        self.announce("converted_to_draft" if draft else "ready_for_review", by or self.author)

    @action
    def retarget(self, base, by=None):
        if base not in self.repo.branches:
            raise invalid("PullRequest", "invalid", field="base")
        if base != self.base_ref:
            changes = {"base": {"ref": {"from": self.base_ref}, "sha": {"from": self.base_sha}}}
            self.base_ref, self.base_sha = base, self.repo.branches[base]
            self._compare()
            self.announce("edited", by or self.author, changes=changes)

    @action
    def request_review(self, login, by=None):
        if login not in self.requested_reviewers:
            by, github = by or self.author, self.repo.github
            self.requested_reviewers.append(login)
            reviewer = {"requested_reviewer": accounts.user(github, login)}
            self.record(
                "review_requested", by, review_requester=accounts.user(github, by), **reviewer
            )
            self.announce("review_requested", by, **reviewer)

    @action
    def review(self, login, state="APPROVED", body="", comments=()):
        for comment in comments:
            self._check_commentable(comment)
        review = Review(self, self.repo.github.next_id(), login, state, body, self.head_sha)
        review.comments += comments
        self.reviews.append(review)
        self.line_comments = []
        self.requested_reviewers = [each for each in self.requested_reviewers if each != login]
        self.repo.emit(
            "pull_request_review",
            login,
            lambda: {
                "action": "submitted",
                "review": payloads.review(review) | {"state": state.lower()},
                "pull_request": payloads.listed(self),
            },
        )
        return review

    @action
    def comment_on_line(self, login, body, path="README.md"):
        comment = Review(self, self.repo.github.next_id(), login, "COMMENTED", body, self.head_sha)
        self.line_comments.append(comment)
        self.repo.emit(
            "pull_request_review_comment",
            login,
            lambda: {
                "action": "created",
                "comment": payloads.line_comment(comment, path),
                "pull_request": payloads.listed(self),
            },
        )
        return comment

    def commit_suggestions(self, review):
        """The "Commit suggestions" button, with all of a review's in the batch."""
        files = {}
        for comment in sorted(review.comments, key=lambda each: -each["line"]):
            path, end = comment["path"], comment["line"]
            text = files.get(path) or self.repo.git("show", f"{self.head_sha}:{path}") + "\n"
            lines = text.splitlines(keepends=True)
            suggested = re.match(r"(?s)(`{3,})suggestion\n(.*?)\1", comment["body"])[2]
            lines[comment.get("start_line", end) - 1 : end] = [suggested]
            files[path] = "".join(lines)
        return self.push(files, "Apply suggestions from code review")

    def synchronize(self, tip, by):
        before, self.head_sha, self.base_sha = self.head_sha, tip, self._base_tip()
        if not self.repo.store.contains(tip, before):
            self.record("head_ref_force_pushed", by, tip)
        self._compare()
        self.announce("synchronize", by, before=before, after=tip)

    def mark_merged(self, sha, by):
        self.merged, self.merged_by, self.landed_sha = True, by, sha
        self.record("merged", by, sha)
        self.close(by)

    def announce(self, what, by, **extra):
        self.updated_at = time.time()
        fields = {"action": what, "number": self.number, **extra}
        self.repo.emit("pull_request", by, lambda: {**fields, "pull_request": payloads.pull(self)})

    def _land_as_merged(self, sha, by):
        self.landed_commits = self.repo.store("rev-list", f"{self._base_tip()}..{sha}").split()
        self.repo.store("update-ref", f"refs/heads/{self.base_ref}", sha)
        self.mark_merged(sha, by)
        self.repo.announce_pushes(by)
        if self.base_ref == self.repo.default_branch:
            pushes.close_mentioned(self.repo, self.body, by)

    def _merge_commit(self, method, base, by, message=None):
        store = self.repo.store
        try:
            if method == "rebase":
                return store.rebase(base, self.head_sha)
            squash = {"squash": True, "merge": False}[method]
            message = message or (self._squash_message() if squash else self._merge_message())
            author = self.author if squash else by
            return store.merge(base, self.head_sha, message, squash=squash, author=author)
        except Conflict:
            raise Refusal(405, "Pull Request has merge conflicts") from None

    def _squash_message(self):
        messages = [commit.message for commit in self.comparison.commits]
        if len(messages) == 1:
            body = messages[0].partition("\n")[2].strip()
        else:
            body = "\n\n".join(f"* {message}" for message in messages)
        return f"{self.title} (#{self.number})\n\n{body}"

    def _merge_message(self):
        source = f"{self.head_repo.owner}/{self.head_ref}"
        return f"Merge pull request #{self.number} from {source}\n\n{self.title}"

    def _base_tip(self):
        return self.repo.branches[self.base_ref]

    def _queue_prefix(self):
        return f"gh-readonly-queue/{self.base_ref}/pr-"

    def _leave_queue(self, group_reason, pull_reason):
        group, self.merge_group = self.merge_group, None
        self.record("removed_from_merge_queue", _QUEUE)
        self.announce("dequeued", _QUEUE, reason=pull_reason)
        self._announce_group(group, "destroyed", _QUEUE, reason=group_reason)
        self.repo.delete_branch(group.branch, _QUEUE)

    def _announce_group(self, group, what, by, **extra):
        described = {
            "head_sha": group.head_sha,
            "head_ref": f"refs/heads/{group.branch}",
            "base_sha": group.base_sha,
            "base_ref": f"refs/heads/{self.base_ref}",
            "head_commit": commits.simple(self.repo.store.show(group.head_sha)),
        }
        self.repo.emit(
            "merge_group", by, lambda: {"action": what, "merge_group": described, **extra}
        )

    def _compare(self):
        store, base, head = self.repo.store, self.base_sha, self.head_sha
        try:
            test_merge = store.merge(base, head, f"Merge {head} into {base}")
        except Conflict:
            test_merge = None
        prefix = f"refs/pull/{self.number}"
        merge = f"update {prefix}/merge {test_merge}" if test_merge else f"delete {prefix}/merge"
        store("update-ref", "--stdin", stdin=f"update {prefix}/head {head}\n{merge}\n".encode())
        self.comparison = Comparison(
            store.log("--reverse", "--topo-order", f"{base}..{head}"),
            store.changes(store.merge_base(base, head) or base, head),
            test_merge,
        )

    def _check_commentable(self, comment):
        """Both ends must lie in one hunk of the diff."""
        patches = {each.path: each.patch or "" for each in self.comparison.changes}
        if comment["path"] not in patches:
            raise Refusal(422, "Unprocessable Entity: Path could not be resolved")
        headers = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", patches[comment["path"]])
        hunks = [range(int(start), int(start) + int(count or 1)) for start, count in headers]
        start, end = comment.get("start_line"), comment["line"]
        is_in_order = start is None or start < end
        if not (is_in_order and any(end in hunk and (start or end) in hunk for hunk in hunks)):
            raise Refusal(422, "Unprocessable Entity: Line could not be resolved")

    def _check_openable(self):
        for side, sha in (("base", self.base_sha), ("head", self.head_sha)):
            if sha is None:
                raise invalid("PullRequest", "invalid", field=side)
        rivals = (each for each in self.repo.pulls if each.state == "open")
        common = self.repo.store.merge_base(self.base_sha, self.head_sha)
        if any((r.head_label, r.base_ref) == (self.head_label, self.base_ref) for r in rivals):
            message = f"A pull request already exists for {self.head_label}."
        elif common is None:
            message = f"The {self.head_ref} branch has no history in common with {self.base_ref}"
        elif common == self.head_sha:
            message = f"No commits between {self.base_ref} and {self.head_ref}"
        elif self.draft and not self.repo.allows_drafts:
            message = "Draft pull requests are not supported in this repository."
        else:
            return
        raise invalid("PullRequest", message=message)
