"""Get all that needs the job's token, before any of the project's code runs."""

from __future__ import annotations

import os
import shutil
import subprocess
import urllib.request
from base64 import b64encode

from .session import RemoteSession


def fetch(session: RemoteSession) -> None:
    token, repo = os.environ["GITHUB_TOKEN"], os.environ["GITHUB_REPOSITORY"]
    # A lasting runner can't remove what an earlier job's container left here as root.
    if session.folder.exists():
        subprocess.run(["chmod", "-R", "u+w", str(session.folder)], check=False)
        shutil.rmtree(session.folder)
    session.folder.mkdir()
    _fetch_commits(session, f"{os.environ['GITHUB_SERVER_URL']}/{repo}", token)
    for commit, artifact in session.orders.artifacts.items():
        url = f"{os.environ['GITHUB_API_URL']}/repos/{repo}/actions/artifacts/{artifact}/zip"
        request = urllib.request.Request(url)
        request.add_unredirected_header("Authorization", f"Bearer {token}")  # not for the storage
        partial = session.folder / "download"
        try:
            with urllib.request.urlopen(request, timeout=60) as answer, partial.open("wb") as file:
                shutil.copyfileobj(answer, file)
        except OSError as error:
            print(f"{commit[:7]} will be built, as CI's build can't be downloaded: {error}")
        else:
            partial.replace(session.build_of(commit))


def _fetch_commits(session: RemoteSession, url: str, token: str) -> None:
    sha1 = {**os.environ, "GIT_DEFAULT_HASH": "sha1"}  # an old git has no option for it
    subprocess.run(["git", "init", "--quiet", "--bare", str(session.clone)], check=True, env=sha1)
    session.git(["remote", "add", "origin", url], b"", {})  # submodules may be relative to it
    basic = b64encode(f"x-access-token:{token}".encode()).decode()
    header = f"--config-env=http.{url}.extraHeader=SHERIFF_HEADER"  # so that no file holds it
    commits = (*session.orders.commits, *session.orders.further_commits)
    depth = () if session.orders.merge_into else ("--depth=1",)  # a merge needs their history
    arguments = ("fetch", "--quiet", "--no-tags", *depth, "origin", *commits)
    session.git([header, *arguments], b"", {"SHERIFF_HEADER": f"Authorization: Basic {basic}"})
