"""Sheriff's real processes, started on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

BIN = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=900):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.1)
    return found


def settings(github, folder, config):
    """The environment of a Sheriff whose config.yaml and data are in `folder`."""
    (folder / "config.yaml").write_text(config)
    own = ("GITHUB_", "SHERIFF_", "DATABASE_URL")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)} | {
        "GITHUB_APP_ID": str(github.app_id),
        "GITHUB_PRIVATE_KEY": github.private_key,
        "GITHUB_WEBHOOK_SECRET": github.webhook_secret,
        "GITHUB_API_URL": github.api_url,
        "SHERIFF_CONFIG": str(folder / "config.yaml"),
        "SHERIFF_DATA": str(folder / "data"),
    }


@contextmanager
def running(command, env, folder):
    """Its output goes to sheriff.log, and is shown if anything goes wrong."""
    log = folder / "sheriff.log"
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, env=env, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    except BaseException:
        print(log.read_text(), file=sys.stderr)
        raise
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def serving(github, command, env, folder):
    """A web process, to which the local GitHub sends its webhooks."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    local = {"PORT": str(port), "GUNICORN_CMD_ARGS": f"--bind 127.0.0.1:{port}"}

    def is_up():
        assert process.poll() is None, "The server exited."
        with suppress(requests.RequestException):
            return requests.get(f"{url}/healthz/web", timeout=30).ok

    with running(command, env | local, folder) as process:
        wait_for(is_up, "the server")
        github.webhook_url = f"{url}/webhook"
        try:
            yield process
        finally:
            github.settle()
            github.webhook_url = None
