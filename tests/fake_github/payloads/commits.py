"""Commits, changed files and pushes."""

from urllib.parse import quote

from tests.fake_github.git import ZERO
from tests.fake_github.payloads.accounts import node_id, timestamp, user
from tests.fake_github.payloads.repositories import repository

_MOST_PUSHED = 2048
_SIGNED = {"verified": True, "reason": "valid"}
_UNSIGNED = {
    "verified": False,
    "reason": "unsigned",
    **dict.fromkeys(["signature", "payload", "verified_at"]),
}


def simple(of):
    return {
        "id": of.sha,
        "tree_id": of.tree,
        "message": of.message,
        "timestamp": timestamp(of.committer.time),
        "author": {"name": of.author.name, "email": of.author.email},
        "committer": {"name": of.committer.name, "email": of.committer.email},
    }


def git_commit(repo, of):
    return {
        **_pointer(repo, of.sha, "git/commits"),
        "node_id": node_id("Commit", of.sha),
        "author": _signature(of.author),
        "committer": _signature(of.committer),
        "message": of.message,
        "tree": {"sha": of.tree, "url": f"{repo.url}/git/trees/{of.tree}"},
        "parents": [_pointer(repo, parent, "git/commits") for parent in of.parents],
        "verification": _UNSIGNED | (_SIGNED if of.sha in repo.signed else {}),
    }


def commit(repo, of):
    inner = git_commit(repo, of)
    kept = ("url", "author", "committer", "message", "tree", "verification")
    return {
        **_pointer(repo, of.sha),
        "node_id": inner["node_id"],
        "comments_url": f"{repo.url}/commits/{of.sha}/comments",
        "commit": {**{key: inner[key] for key in kept}, "comment_count": 0},
        "author": user(repo.github, of.author.login),
        "committer": user(repo.github, of.committer.login),
        "parents": [_pointer(repo, parent) for parent in of.parents],
    }


def file(repo, sha, change):
    path, additions, deletions = quote(change.path), change.count("+"), change.count("-")
    optional = {"patch": change.patch, "previous_filename": change.previous_path}
    return {
        "sha": change.blob,
        "filename": change.path,
        "status": change.status,
        "additions": additions,
        "deletions": deletions,
        "changes": additions + deletions,
        "blob_url": f"{repo.html_url}/blob/{sha}/{path}",
        "raw_url": f"{repo.html_url}/raw/{sha}/{path}",
        "contents_url": f"{repo.url}/contents/{path}?ref={sha}",
        **{key: value for key, value in optional.items() if value},
    }


def push(repo, ref, before, after, by):
    commits, head = _pushed(repo, ref, before, after)
    created_at = int(repo.created_at)  # only this event gives a repository's times as numbers
    return {
        "ref": ref,
        "before": before,
        "after": after,
        "created": before == ZERO,
        "deleted": after == ZERO,
        "forced": ZERO not in (before, after) and not repo.store.contains(after, before),
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{before[:12]}...{after[:12]}",
        "commits": commits,
        "head_commit": head,
        "pusher": {"name": by, "email": None},
        "repository": {**repository(repo), "created_at": created_at, "pushed_at": created_at},
    }


def _pushed(repo, ref, before, after):
    if after == ZERO:
        return [], None
    others = (f"--exclude={ref.removeprefix('refs/heads/')}", "--branches")
    known = others if before == ZERO else (before,)
    new = repo.store.log(f"-{_MOST_PUSHED}", "--reverse", "--topo-order", after, "--not", *known)
    described = new or [repo.store.show(after)]
    paths = repo.store.paths([each.sha for each in described])
    commits = [
        {
            **simple(each),
            "distinct": bool(new),
            "url": f"{repo.html_url}/commit/{each.sha}",
            **{
                name: [path for status, path in paths.get(each.sha, []) if status in letters]
                for name, letters in (("added", "A"), ("removed", "D"), ("modified", "MT"))
            },
        }
        for each in described
    ]
    return commits if new else [], commits[-1]


def _pointer(repo, sha, kind="commits"):
    return {
        "sha": sha,
        "url": f"{repo.url}/{kind}/{sha}",
        "html_url": f"{repo.html_url}/commit/{sha}",
    }


def _signature(person):
    return {"name": person.name, "email": person.email, "date": timestamp(person.time)}
