"""Commits, comparisons, contents and refs."""

import base64
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import quote

from werkzeug.wrappers import Response

from tests.fake_github.api import route
from tests.fake_github.payloads import accounts, pulls
from tests.fake_github.payloads import commits as payloads
from tests.fake_github.refusals import Refusal, not_found

_READ, _WRITE = "contents:read", "contents:write"
_MOST_FILES, _MOST_COMPARED, _MOST_INLINE = 300, 250, 2**20


def resolve(call, revision, status=422):
    sha = call.repo.store.resolve(revision)
    if sha is None:
        raise Refusal(status, f"No commit found for SHA: {revision}")
    return sha


@route("GET", "~/commits", _READ)
def list_commits(call):
    query = call.query
    start = resolve(call, query.get("sha", call.repo.default_branch), 404)
    filters = ("since", "until", "author", "committer")
    options = [f"--{name}={query[name]}" for name in filters if name in query]
    found = call.repo.store.log(*options, start, "--", *query.getlist("path"))
    return call.page(found, partial(payloads.commit, call.repo))


@route("GET", "~/commits/<path:revision>", _READ)
def get_commit(call, revision):
    repo = call.repo
    commit = repo.store.show(resolve(call, revision))
    changes = repo.store.changes(*commit.parents[:1], commit.sha)
    added, deleted = (sum(change.count(sign) for change in changes) for sign in "+-")
    return {
        **payloads.commit(repo, commit),
        "stats": {"additions": added, "deletions": deleted, "total": added + deleted},
        "files": [payloads.file(repo, commit.sha, change) for change in changes[:_MOST_FILES]],
    }


@route("GET", "~/git/commits/<sha>", _READ)
def get_git_commit(call, sha):
    return payloads.git_commit(call.repo, call.repo.store.show(resolve(call, sha, 404)))


@route("POST", "~/git/commits", _WRITE)
def create_git_commit(call):
    """GitHub signs it only for an App that names neither author nor committer."""
    repo, (tree, message) = call.repo, call.required("tree", "message")
    parents = [word for each in call.body.get("parents", []) for word in ("-p", each)]
    made = repo.store.attempt(
        "commit-tree", tree, *parents, stdin=message.encode(), author=call.login
    )
    if made.returncode:
        raise Refusal(422, "Tree SHA does not exist")
    sha = made.stdout.decode().strip()
    if call.caller.installation and not call.given("author", "committer"):
        repo.signed.add(sha)
    return 201, payloads.git_commit(repo, repo.store.show(sha))


@route("GET", "~/rules/branches/<path:branch>", "metadata:read")
def list_rules(call, branch):
    patterns = [each for each in call.repo.signed_only if fnmatchcase(branch, each)]
    return call.page(patterns, lambda _: {"type": "required_signatures", "ruleset_id": 1})


@route("GET", "~/commits/<path:revision>/pulls", "pull_requests:read")
def list_pulls_of_commit(call, revision):
    """The merged pull request that brought the commit, and open ones that hold it.

    A merge bot's commit belongs to none.
    """
    repo, sha = call.repo, resolve(call, revision)
    holding = [p for p in repo.pulls if any(each.sha == sha for each in p.comparison.commits)]
    found = [p for p in repo.pulls if p.merged and (sha in p.landed_commits or p in holding)]
    if not repo.store.contains(repo.default_branch, sha):
        found += [pull for pull in holding if pull.state == "open"]
    return call.page(found, pulls.listed)


@route("GET", "~/compare/<path:basehead>", _READ)
def compare(call, basehead):
    repo, store = call.repo, call.repo.store
    base, _, head = basehead.partition("...")
    base, head = _side(call, base), _side(call, head)
    common = store.merge_base(base, head)
    if common is None:
        raise Refusal(404, f"No common ancestor between {basehead.replace('...', ' and ')}.")
    ahead = store.log("--reverse", f"{base}..{head}")
    behind = int(store("rev-list", "--count", f"{head}..{base}"))
    describe, html_url = partial(payloads.commit, repo), f"{repo.html_url}/compare/{basehead}"
    paged = call.query.keys() & {"page", "per_page"}
    changes = store.changes(common, head) if call.query.get("page", "1") == "1" else []
    return {
        "status": (("identical", "behind"), ("ahead", "diverged"))[bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": behind,
        "total_commits": len(ahead),
        "base_commit": describe(store.show(base)),
        "merge_base_commit": describe(store.show(common)),
        "commits": call.page(ahead, describe)
        if paged
        else [*map(describe, ahead[-_MOST_COMPARED:])],
        "files": [payloads.file(repo, head, change) for change in changes[:_MOST_FILES]],
        "url": f"{repo.url}/compare/{basehead}",
        "html_url": html_url,
        "permalink_url": f"{repo.html_url}/compare/{base}...{head}",
        "diff_url": f"{html_url}.diff",
        "patch_url": f"{html_url}.patch",
    }


@route("GET", "~/contents/", _READ)
@route("GET", "~/contents/<path:path>", _READ)
def get_contents(call, path=""):
    store, ref = call.repo.store, call.query.get("ref", call.repo.default_branch)
    sha = store.resolve(ref)
    if sha is None:
        raise Refusal(404, f"No commit found for the ref {ref}")
    content = store.read(sha, path)
    if content is None:
        entries = store.entries(sha, f"{path.rstrip('/') or '.'}/")
        if not entries:
            raise not_found()
        return [_entry(call.repo, ref, *entry) for entry in entries]
    if ".raw" in call.request.headers.get("Accept", ""):
        return Response(content, mimetype="application/vnd.github.raw")
    inline = len(content) <= _MOST_INLINE
    return {
        **_entry(call.repo, ref, *store.entries(sha, path)[0]),
        "encoding": "base64" if inline else "none",
        "content": base64.encodebytes(content).decode() if inline else "",
    }


@route("GET", "~/git/ref/<path:name>", _READ)
def get_ref(call, name):
    ref, refs = f"refs/{name}", call.repo.store.refs("refs")
    if ref not in refs:
        raise not_found()
    return _ref(call.repo, ref, refs[ref])


@route("GET", "~/git/matching-refs/<path:prefix>", _READ)
def list_matching_refs(call, prefix):
    refs = call.repo.store.refs("refs").items()
    return [_ref(call.repo, ref, sha) for ref, sha in refs if ref.startswith(f"refs/{prefix}")]


@route("POST", "~/git/refs", _WRITE)
def create_ref(call):
    repo, (ref, sha) = call.repo, call.required("ref", "sha")
    if not ref.startswith("refs/") or repo.store.attempt("check-ref-format", ref).returncode:
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if ref in repo.store.refs("refs"):
        raise Refusal(422, "Reference already exists")
    _move(call, ref, sha)
    return 201, _ref(repo, ref, sha)


@route("PATCH", "~/git/refs/<path:name>", _WRITE)
def update_ref(call, name):
    ref, (sha,) = _existing(call, name), call.required("sha")
    if not call.body.get("force") and not call.repo.store.contains(sha, ref):
        raise Refusal(422, "Update is not a fast forward")
    _move(call, ref, sha)
    return _ref(call.repo, ref, sha)


@route("DELETE", "~/git/refs/<path:name>", _WRITE)
def delete_ref(call, name):
    _move(call, _existing(call, name), None)
    return 204, None


def _existing(call, name):
    if f"refs/{name}" not in call.repo.store.refs("refs"):
        raise Refusal(422, "Reference does not exist")
    return f"refs/{name}"


def _move(call, ref, sha):
    repo = call.repo
    if sha and repo.store.resolve(sha) != sha:
        raise Refusal(422, "Object does not exist")
    if ref.startswith("refs/heads/") and repo.is_protected(ref.removeprefix("refs/heads/")):
        raise Refusal(422, f"Protected branch update failed for {ref}.")
    repo.move_ref(ref, sha, call.login)


def _ref(repo, ref, sha):
    kind = repo.store("cat-file", "-t", sha) if ref.startswith("refs/tags/") else "commit"
    return {
        "ref": ref,
        "node_id": accounts.node_id("Ref", ref),
        "url": f"{repo.url}/git/{quote(ref)}",
        "object": {"type": kind, "sha": sha, "url": f"{repo.url}/git/{kind}s/{sha}"},
    }


def _side(call, name):
    owner, _, revision = name.rpartition(":")
    repo = call.github.repository(f"{owner}/{call.repo.name}") if owner else call.repo
    sha = repo.store.resolve(revision)
    if sha is None:
        raise not_found()
    return sha


def _entry(repo, ref, kind, sha, size, path):
    place = f"{quote(ref)}/{quote(path)}"
    links = {
        "self": f"{repo.url}/contents/{quote(path)}?ref={quote(ref)}",
        "git": f"{repo.url}/git/{kind}s/{sha}",
        "html": f"{repo.html_url}/{kind}/{place}",
    }
    return {
        "type": "dir" if kind == "tree" else "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": sha,
        "size": size,
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": f"{repo.html_url}/raw/{place}" if kind == "blob" else None,
        "_links": links,
    }
