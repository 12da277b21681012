"""The few published actions that a workflow may use here."""

import base64
import fnmatch
import glob
import io
import os
import re
import sys
import zipfile
from pathlib import Path


class StepFailed(Exception):
    pass


def _checkout(runner, given):
    """A real fetch over HTTP with the job's token: shallow, unless `fetch-depth` says otherwise."""
    folder = runner.workspace / given.get("path", "")
    folder.mkdir(parents=True, exist_ok=True)
    url = f"{runner.github.web_url}/{given.get('repository') or runner.repo.full_name}"
    ref, depth = given.get("ref") or runner.job.run.head_sha, int(given.get("fetch-depth", 1))
    secret = base64.b64encode(f"x-access-token:{given.get('token', runner.token)}".encode())
    header = f"http.{runner.github.web_url}/.extraheader"
    options = [f"--depth={depth}"] if depth else []
    options += [f"--filter={given['filter']}"] if given.get("filter") else []
    history = [] if depth else ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"]

    def git(*arguments):
        runner.spawn(["git", *arguments], folder)

    git("init", "--quiet", "--template=", "--initial-branch=main")
    git("config", "remote.origin.url", url)
    git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    git("config", header, f"AUTHORIZATION: basic {secret.decode()}")
    git("fetch", "--quiet", "--no-tags", *options, "--", "origin", ref, *history)
    git("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")
    if given.get("persist-credentials") == "false":
        git("config", "--unset", header)


def _upload_artifact(runner, given):
    run, name = runner.job.run, given.get("name") or "artifact"
    if re.search(r'[":<>|*?\r\n\\/]', name):
        raise StepFailed(f"The artifact name is not valid: {name}")
    files = _matching_files(runner.workspace, given)
    if not files:
        message = f"No files were found with the provided path: {given['path']}."
        if given.get("if-no-files-found") == "error":
            raise StepFailed(message)
        runner.say(f"##[warning]{message}")
        return
    if given.get("overwrite") == "true":
        run.artifacts = [each for each in run.artifacts if each.name != name]
    if any(each.name == name and each.attempt is run.latest for each in run.artifacts):
        raise StepFailed("(409) Conflict: an artifact with this name already exists on the run")
    if given.get("archive") == "false":
        ((name, content),) = files.items()
        run.add_artifact(name, content)
    else:
        run.add_artifact(name, files)


def _matching_files(workspace, given):
    """Contents by name, counted from the deepest folder that all the search paths share."""
    hidden = given.get("include-hidden-files") == "true"
    found, roots = set(), []
    for line in filter(None, map(str.strip, given["path"].splitlines())):
        pattern = os.path.normpath(workspace / line.removeprefix("!"))
        matches = {
            Path(match)
            for each in (pattern, f"{pattern}/**")
            for match in glob.glob(each, recursive=True, include_hidden=hidden)  # noqa: PTH207
        }
        if line.startswith("!"):
            found -= matches
        else:
            found |= set(filter(Path.is_file, matches))
            root = Path(re.sub(r"/[^/]*[*?\[].*", "", pattern))
            roots.append(root.parent if root.is_file() else root)
    root = os.path.commonpath(roots)
    return {str(file.relative_to(root)): file.read_bytes() for file in sorted(found)}


def _download_artifact(runner, given):
    name, artifacts = given.get("name"), _visible_artifacts(runner, given)
    pattern = glob.escape(name) if name else given.get("pattern") or "*"
    wanted = {
        a.name: a for a in artifacts if fnmatch.fnmatchcase(a.name, pattern) and not a.expired
    }
    if name and not wanted:
        raise StepFailed(f"Unable to download artifact(s): Artifact not found for name: {name}")
    is_flat = len(wanted) == 1 or given.get("merge-multiple") == "true"
    for artifact in wanted.values():
        folder = runner.workspace / given.get("path", "") / ("" if is_flat else artifact.name)
        with zipfile.ZipFile(io.BytesIO(artifact.data)) as archive:
            archive.extractall(folder)


def _visible_artifacts(runner, given):
    """Another run's artifacts need a token, with `actions: read`; without one `run-id` is ignored."""
    if not given.get("github-token"):
        return runner.job.run.artifacts
    if not runner.github.tokens.holder(given["github-token"]).may(runner.repo, "actions", "read"):
        raise StepFailed("Unable to download artifact(s): Resource not accessible by integration")
    wanted = given.get("run-id") or str(runner.job.run.id)
    return [each for run in runner.repo.runs if str(run.id) == wanted for each in run.artifacts]


def _setup_python(runner, given):
    return {"python-path": sys.executable}


def _create_app_token(runner, given):
    if given["private-key"] != runner.github.private_key:
        raise StepFailed("A JSON web token could not be decoded")
    asked = {k[11:].replace("-", "_"): v for k, v in given.items() if k.startswith("permission-")}
    permissions, repo = {"metadata": "read", **asked}, runner.repo
    return {"token": runner.github.tokens.for_installation(repo.installation, permissions, [repo])}


ACTIONS = {
    "actions/create-github-app-token": _create_app_token,
    "actions/setup-python": _setup_python,
    "actions/checkout": _checkout,
    "actions/download-artifact": _download_artifact,
    "actions/upload-artifact": _upload_artifact,
}
