"""Clone, fetch and push: GitHub's checks in front of the real `git http-backend`."""

import functools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from werkzeug.wrappers import Response

from tests.fake_github import git
from tests.fake_github.api import Exchange
from tests.fake_github.refusals import Refusal

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
_listings = {}


def install_hook(folder):
    command = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("push_rules.py"))])
    hook = folder / "proc-receive"
    hook.write_text(f"#!/bin/sh\nexec {command}\n")
    hook.chmod(0o755)


def serve(github, request):
    exchange = Exchange(request.method, request.path, request.args.to_dict())
    data = request.get_data()
    try:
        with github.faults.around(request.method, request.path):
            response = _answer(github, request, data, exchange)
    except Refusal as refusal:
        challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'} if refusal.status == 401 else {}
        response = Response(refusal.body["message"], refusal.status, challenge)
    exchange.status = response.status_code
    github.git_requests.append(exchange)
    return response


def _answer(github, request, data, exchange):
    name, action = PATH.fullmatch(request.path).groups()
    pushing = "git-receive-pack" in (action, request.args.get("service"))
    caller = _identify(github, request)
    exchange.login = caller.login
    repo = github.repositories.get(name.lower())
    _authorise(caller, repo, pushing)
    if action == "git-receive-pack":
        with repo.acting(wait=False):
            output = _backend(repo, action, request, data, _rules(repo, caller))
            repo.announce_pushes(caller.login)
    elif action == "info/refs" or b"command=ls-refs" in data:
        output = _listing(repo, action, request, data)
    else:
        output = _backend(repo, action, request, data, {})
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(body, headers.pop("Status", 200), headers)


def _listing(repo, action, request, data):
    """Every fetch asks what git can do and which refs it has. Neither changes often."""
    protocol = request.headers.get("Git-Protocol")
    # Version 2 greets a fetch with capabilities alone, and lists the refs only when asked.
    has_refs = (protocol, request.args.get("service")) != ("version=2", "git-upload-pack")

    def state():
        files = ((repo.git_dir / name).read_bytes() for name in ("config", "HEAD"))
        return *files, *(repo.store.refs("refs").items() if has_refs else ())

    key = request.method, action, request.query_string, protocol, data, (before := state())
    if not (output := _listings.get(key)):
        output = _backend(repo, action, request, data, {})
        if state() == before and not output.startswith(b"Status"):
            _listings[key] = output
    return output


def _identify(github, request):
    scheme = request.headers.get("Authorization", "basic").split(" ")[0]
    try:
        if scheme.lower() == "basic":  # unlike the API, git takes no bearer token
            return github.tokens.identify(request)
    except Refusal:
        pass
    message = (
        "Invalid username or token. Password authentication is not supported for Git operations."
    )
    raise Refusal(401, message)


def _authorise(caller, repo, pushing):
    if caller.login is None and (pushing or repo is None or repo.private):
        raise Refusal(401, "Authentication required.")
    if repo is None or not caller.sees(repo):
        raise Refusal(404, "Repository not found.")
    if not caller.may(repo, "contents", "write" if pushing else "read"):
        if repo.private:
            raise Refusal(403, "Write access to repository not granted.")
        raise Refusal(403, f"Permission to {repo.full_name}.git denied to {caller.login}.")


def _rules(repo, caller):
    """The environment that turns on push_rules.py, if it has anything to refuse."""
    workflows = caller.may(repo, "workflows", "write")
    if workflows and not (repo.protected or repo.signed_only or repo.push_faults):
        return {}
    rules = {
        "protected": sorted(repo.protected),
        "workflows": workflows,
        "signed_only": sorted(repo.signed_only),
        "signed": sorted(repo.signed),
        "fault": repo.push_faults.pop(0) if repo.push_faults else None,
    }
    return {
        "PUSH_RULES": json.dumps(rules),
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(repo.github.folder),
        "GIT_CONFIG_KEY_1": "receive.procReceiveRefs",
        "GIT_CONFIG_VALUE_1": "refs/heads",
    }


def _backend(repo, action, request, data, extra):
    cgi = {
        "GIT_PROJECT_ROOT": str(repo.git_dir.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{repo.git_dir.name}/{action}",
        "QUERY_STRING": request.query_string.decode(),
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.content_type or "",
        "CONTENT_LENGTH": str(len(data)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    env = git.environment() | cgi | extra
    return subprocess.run([_program()], input=data, env=env, capture_output=True).stdout


@functools.cache
def _program():
    """What `git http-backend` would go on to start."""
    folder = subprocess.check_output(["git", "--exec-path"], env=git.environment(), text=True)
    return Path(folder.strip(), "git-http-backend")
